-- Compiling a program's device code alone. Host functions and variables go first; after that, the
-- compiler's errors tell what else has to, until it succeeds or finds fault with device code.
local c_types = require "gridsh.cxx.c_types"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local log = require "gridsh.compile.log"
local patterns = require "gridsh.util.patterns"
local survey = require "gridsh.cxx.survey"
local tokens = require "gridsh.cxx.tokens"
local trimmable = require "gridsh.compile.trimmable"

local device_part = {}

local MOST_NAMED = 8

---@class gridsh.DevicePart
---@field source gridsh.Trimmable
---@field wanted string? the name of the only kernel to keep, if the others may be left out
---@field headers string[] the headers that were left out
---@field names string[] the program's own declarations that were left out
---@field omitted table<string, true> the tokens of each declaration that was left out, as one text
local Part = {}
Part.__index = Part

local function leave_out(self, file, item)
    local first = item.tokens[1]
    if not self.source:strike(file, item) then
        return false
    end
    self.omitted[tokens.spelling(item.tokens)] = true
    if item.header then
        table.insert(self.headers, item.header)
    elseif file == self.source.main and (item.names[1] or first.kind == "directive") then
        table.insert(self.names, item.names[1] or first.text)
    end
    return true
end

local function runs_on_device(self, item, seen)
    seen = seen or {}
    for name in pairs(item.uses) do
        local macro = not seen[name] and self.source.macros[name]
        seen[name] = true
        local is_space = name == "__global__" or name == "__device__" or name == "__constant__"
        if is_space or (macro and runs_on_device(self, macro, seen)) then
            return true
        end
    end
    return false
end

---A struct that the device uses may still have methods for the host.
local function leave_out_method(self, file, item, line)
    for _, member in ipairs(self.source:members(item)) do
        local list = member.tokens
        local is_there = list[1].line <= line and line <= list[#list].line
        if is_there and member.kind == "host" and member.parameters then
            return self.source:strike(file, member)
        end
    end
    return false
end

local function is_needed(self, item)
    if item.kind == "kernel" and item.names[1] and self.wanted then
        return self.wanted:find(patterns.word(item.names[1])) ~= nil
    end
    return runs_on_device(self, item)
end

local function leave_out_at(self, place)
    local file = self.source.files[place.file]
    for _, item in ipairs(file and file.declarations or {}) do
        local is_there = survey.is_at(item, file.path, place)
        if is_there and item.kind ~= "frame" and item.kind ~= "macro" then
            if
                item.kind == "type"
                and leave_out_method(self, file, item, place.line - item.line_shift)
            then
                return true
            elseif not is_needed(self, item) and leave_out(self, file, item) then
                return true
            end
        end
    end
    return false
end

---NVRTC does not say how it came to a header, so the #include is found by the header's name.
local function leave_out_header(self, path)
    for _, file in ipairs(self.source.in_order) do
        for _, item in ipairs(file.declarations) do
            local name = (item.header or ""):sub(2, -2)
            local folder = name:match("^[%w_]+/")
            local is_named = path:sub(-#name - 1) == "/" .. name
                or (folder and path:find("/" .. folder))
            if
                name ~= ""
                and is_named
                and not file.headers[item]
                and leave_out(self, file, item)
            then
                return true
            end
        end
    end
    return false
end

local function leave_out_cause(self, diagnostic)
    if self.source.files[diagnostic.file] then
        return leave_out_at(self, diagnostic)
    end
    for _, cause in ipairs(diagnostic.causes) do
        if self.source.files[cause.file] then
            return leave_out_at(self, cause)
        end
    end
    return leave_out_header(self, diagnostic.file)
end

---Device code may read a constant, but the pointer in `const char *title` is not one.
local function is_host_code(self, item)
    if item.kind == "variable" and not item.uses.constexpr and not runs_on_device(self, item) then
        for _, token in ipairs(item.tokens) do
            if token.text == "*" or token.text == "=" then
                return token.text == "*"
            end
        end
    end
    return item.kind == "host" and item.tokens[1].kind ~= "directive"
end

---@param recipe gridsh.Recipe
---@return gridsh.DevicePart
function device_part.of(recipe)
    local self =
        setmetatable({ headers = {}, names = {}, omitted = {}, wanted = recipe.name }, Part)
    self.source = trimmable.new(recipe.source_name, recipe.source)
    for _, file in ipairs(self.source.in_order) do
        for _, item in ipairs(file.declarations) do
            if is_host_code(self, item) then
                leave_out(self, file, item)
            end
        end
    end
    return self
end

---Leaves out #include lines without listing them among the omissions.
---@param has_stand_in fun(header: string): boolean
function Part:replace_headers(has_stand_in)
    for _, file in ipairs(self.source.in_order) do
        for _, item in ipairs(file.declarations) do
            if item.header and has_stand_in(item.header) then
                self.source:strike(file, item)
            end
        end
    end
end

local function is_wanted_kernel(self, item)
    return item.kind == "kernel" and self.wanted and is_needed(self, item)
end

---Leaves out what another compilation of the same source did without.
---@param omitted table<string, true>
function Part:leave_out_again(omitted)
    for _, file in ipairs(self.source.in_order) do
        for _, item in ipairs(file.declarations) do
            if omitted[tokens.spelling(item.tokens)] and not is_wanted_kernel(self, item) then
                leave_out(self, file, item)
            end
        end
    end
end

---Leaves out the declaration at a place, unless it is the kernel that was asked for.
---@param place {file: string, line: integer}
---@return boolean whether it was left out just now
function Part:leave_out_device_code(place)
    local file = self.source.files[place.file]
    local item = lists.find(file and file.declarations or {}, function(each)
        return survey.is_at(each, file.path, place) and each.kind ~= "frame"
    end)
    return item ~= nil and not is_wanted_kernel(self, item) and leave_out(self, file, item)
end

---@param failure gridsh.Error?
---@return boolean whether anything more was left out
function Part:leave_out_causes(failure)
    local has_shrunk = false
    for _, diagnostic in ipairs(failure and log.errors(failure.message) or {}) do
        has_shrunk = leave_out_cause(self, diagnostic) or has_shrunk
    end
    return has_shrunk
end

---@param attempt gridsh.Attempt
---@param compiler string
---@param instances string[]?
---@return gridsh.Unit? unit
---@return gridsh.Error? failure
function Part:compile(attempt, compiler, instances)
    while true do
        local unit, failure = attempt(self.source:text(), compiler, instances)
        if not self:leave_out_causes(failure) then
            return unit, failure
        end
    end
end

local function declared_names(self)
    local is_declared = { ["true"] = true, ["false"] = true }
    for _, file in ipairs(self.source.in_order) do
        for _, item in ipairs(file.declarations) do
            for _, name in ipairs(file.struck[item.tokens[1]] and {} or item.names) do
                is_declared[name] = true
            end
        end
    end
    return is_declared
end

---The template instances that the host code launches, and that have to be asked for once it is
---left out. An instance whose arguments name something in the host code is not among them.
---@return string[]
function Part:launched_instances()
    local instances, is_taken, is_declared = {}, {}, declared_names(self)
    for _, launch in ipairs(survey.launches(self.source.main.text)) do
        local instance = launch.kernel or ""
        local is_sound = instance:find(">$") and not is_taken[instance]
        for name in instance:gmatch("%f[%w_][%a_][%w_]*") do
            is_sound = is_sound and (is_declared[name] or c_types.is_type_word(name))
        end
        if is_sound then
            is_taken[instance] = true
            table.insert(instances, instance)
        end
    end
    return instances
end

local function some_of(list)
    local distinct, seen = {}, {}
    for _, item in ipairs(list) do
        if not seen[item] then
            table.insert(distinct, item)
        end
        seen[item] = true
    end
    if #distinct > MOST_NAMED then
        local rest = ("%d more"):format(#distinct - MOST_NAMED + 1)
        distinct = lists.slice(distinct, 1, MOST_NAMED - 1)
        table.insert(distinct, rest)
    end
    return format.list(distinct)
end

---@return string? what has been left out, if anything
function Part:omissions()
    local parts = {}
    if #self.headers > 0 then
        table.insert(parts, "#include " .. some_of(self.headers))
    end
    if #self.names > 0 then
        table.insert(parts, some_of(self.names))
    end
    return parts[1] and table.concat(parts, "; ")
end

return device_part
