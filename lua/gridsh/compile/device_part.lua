-- Compiling a program's device code alone. Host functions and variables go first; after that, the
-- compiler's errors tell what else has to, until it succeeds or finds fault with device code.
local c_types = require "gridsh.cxx.types"
local draft = require "gridsh.compile.draft"
local format = require "gridsh.format"
local log = require "gridsh.compile.log"
local survey = require "gridsh.compile.survey"

local device_part = {}

local MOST_NAMED = 8

---@class gridsh.DevicePart
---@field draft gridsh.Draft
---@field wanted string? the one kernel that is
---@field headers string[] that were left out
---@field names string[] of the program's own declarations that were
local Part = {}
Part.__index = Part

local function label_of(item)
    local first = item.tokens[1]
    return item.names[1] or (first.kind == "directive" and "#" .. first.text) or nil
end

local function leave_out(self, file, item)
    local header = draft.included(item)
    if not self.draft:strike(file, item) then
        return false
    elseif header then
        table.insert(self.headers, header)
    elseif file == self.draft.main then
        table.insert(self.names, label_of(item))
    end
    return true
end

local function runs_on_device(self, item, seen)
    seen = seen or {}
    for name in pairs(item.uses) do
        local macro = not seen[name] and self.draft.macros[name]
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
    local line_at = survey.line_finder(file.text)
    for _, member in ipairs(self.draft:members(item)) do
        local list = member.tokens
        local is_there = line_at(list[1].from) <= line and line <= line_at(list[#list].to)
        if is_there and member.kind == "host" and member.params then
            return self.draft:strike(file, member)
        end
    end
    return false
end

local function is_needed(self, item)
    if item.kind == "kernel" and item.names[1] and self.wanted then
        return self.wanted:find("%f[%w_]" .. item.names[1] .. "%f[^%w_]") ~= nil
    end
    return runs_on_device(self, item)
end

local function leave_out_at(self, place)
    local file = self.draft.files[place.file]
    for _, item in ipairs(file and file.declarations or {}) do
        local is_there = item.first_line <= place.line and place.line <= item.last_line
        if is_there and item.kind ~= "frame" and item.kind ~= "macro" then
            if item.kind == "type" and leave_out_method(self, file, item, place.line) then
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
    for _, file in ipairs(self.draft.in_order) do
        for _, item in ipairs(file.declarations) do
            local name = (draft.included(item) or ""):sub(2, -2)
            local folder = name:match("^[%w_]+/")
            local is_it = path:sub(-#name - 1) == "/" .. name
                or (folder and path:find("/" .. folder))
            if name ~= "" and is_it and not file.headers[item] and leave_out(self, file, item) then
                return true
            end
        end
    end
    return false
end

local function leave_out_cause(self, diagnostic)
    if self.draft.files[diagnostic.file] then
        return leave_out_at(self, diagnostic)
    end
    for _, cause in ipairs(diagnostic.causes) do
        if self.draft.files[cause.file] then
            return leave_out_at(self, cause)
        end
    end
    return leave_out_header(self, diagnostic.file)
end

---`const char *title` is not itself constant, as the variables that device code may read are.
local function is_hosts(self, item)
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
    local self = setmetatable({ headers = {}, names = {}, wanted = recipe.name }, Part)
    self.draft = draft.new(recipe.source_name, recipe.source)
    for _, file in ipairs(self.draft.in_order) do
        for _, item in ipairs(file.declarations) do
            if is_hosts(self, item) then
                leave_out(self, file, item)
            end
        end
    end
    return self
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
        local unit, failure = attempt(self.draft:text(), compiler, instances)
        if not self:leave_out_causes(failure) then
            return unit, failure
        end
    end
end

local function declared_names(self)
    local is_declared = { ["true"] = true, ["false"] = true }
    for _, file in ipairs(self.draft.in_order) do
        for _, item in ipairs(file.declarations) do
            for _, name in ipairs(file.struck[item.tokens[1]] and {} or item.names) do
                is_declared[name] = true
            end
        end
    end
    return is_declared
end

---With the host code go the launches that made the templates' instances. These are those of them
---that need no name from the host code.
---@return string[]
function Part:launched_instances()
    local instances, is_taken, is_declared = {}, {}, declared_names(self)
    for _, launch in ipairs(survey.launches(self.draft.main.text)) do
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
        distinct[#distinct + 1] = not seen[item] and item or nil
        seen[item] = true
    end
    if #distinct > MOST_NAMED then
        local rest = ("%d more"):format(#distinct - MOST_NAMED + 1)
        distinct = table.move(distinct, 1, MOST_NAMED - 1, 1, {})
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
