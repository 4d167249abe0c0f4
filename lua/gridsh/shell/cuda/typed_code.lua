-- All the CUDA typed so far, and the source that a kernel needs of it. A library never changes:
-- adding to one makes another, so an entry that does not compile is simply not adopted.
local set_of = require "gridsh.set_of"

local library = {}

---Where some source came from, as messages name it.
---@class gridsh.Origin
---@field name string
---@field lines string[] by their numbers

---@class gridsh.Passage
---@field text string all that was entered with it, which `from` and `to` index
---@field origin gridsh.Origin
---@field line integer
---@field serial integer counts passages as they are entered
---@field place integer the serial of the earliest passage that it stands in for
---@field entry integer the serial of the first that was entered with it

---@class gridsh.Library
---@field passages gridsh.Passage[]
---@field entered integer how many there have been, with those that were wholly replaced
---@field replaced table<gridsh.Definition, boolean>
---@field latest_kernel integer the serial of the latest passage with a kernel
local Library = {}
Library.__index = Library

local EARLIER = "earlier input"

local REPLACES = set_of "kernel function prototype type variable macro setting"
local PROVIDES = set_of "function prototype type variable macro undef frame"

---@return gridsh.Library
function library.empty()
    local replaced = setmetatable({}, { __mode = "k" })
    local fields = { passages = {}, entered = 0, replaced = replaced, latest_kernel = 0 }
    return setmetatable(fields, Library)
end

---Visits each definition that is in force, with its passage.
---@param passages gridsh.Passage[]? by default all
---@return fun(): gridsh.Definition, gridsh.Passage
function Library:definitions(passages)
    local list, index, position = passages or self.passages, 1, 0
    return function()
        while list[index] do
            position = position + 1
            local definition = list[index].definitions[position]
            if not definition then
                index, position = index + 1, 0
            elseif not self.replaced[definition] and definition.kind ~= "host" then
                return definition, list[index]
            end
        end ---@diagnostic disable-line: missing-return
    end
end

---@return table<string, gridsh.Definition>
function Library:macros()
    local macros = {}
    for definition in self:definitions() do
        if definition.kind == "macro" or definition.kind == "undef" then
            macros[definition.names[1]] = definition.kind == "macro" and definition or nil
        end
    end
    return macros
end

---@param definition gridsh.Definition
---@param name string
---@return boolean
function library.declares(definition, name)
    for _, own in ipairs(definition.names) do
        if own == name then
            return true
        end
    end
    return false
end

local function have_one_name(new, old)
    if new.key or old.key or new.scope ~= old.scope then
        return new.key == old.key and new.scope == old.scope
    end
    for _, name in ipairs(new.names) do
        if library.declares(old, name) then
            return true
        end
    end
    return false
end

---Functions of one name are overloads if they come together. Once a kernel has followed the old
---one, other parameters are more likely a correction.
function Library:is_overload(new, old, old_passage)
    local are_functions = new.kind == "function" and old.kind == "function"
    return are_functions and new.params ~= old.params and old_passage.serial > self.latest_kernel
end

---What #undef has ended stays, for the code between the two.
local function ended_macros(self)
    local ended, open = {}, {}
    for definition in self:definitions() do
        local name = definition.names[1]
        if definition.kind == "macro" then
            open[name] = open[name] or {}
            table.insert(open[name], definition)
        elseif definition.kind == "undef" then
            for _, macro in ipairs(open[name] or {}) do
                ended[macro] = true
            end
        end
    end
    return ended
end

local function replace_namesakes(self, grown, passage, ended)
    for _, new in ipairs(passage.definitions) do
        for old, old_passage in self:definitions() do
            local is_open = REPLACES[old.kind] and not ended[old] and not grown.replaced[old]
            local is_namesake = REPLACES[new.kind] and is_open and have_one_name(new, old)
            if is_namesake and not self:is_overload(new, old, old_passage) then
                grown.replaced[old] = true
                if new.kind ~= "kernel" and old.kind ~= "kernel" then
                    passage.place = math.min(passage.place, old_passage.place)
                end
            end
        end
    end
end

---Without this, a long session would hold every version of every kernel.
local function drop_replaced_passages(self)
    local kept = {}
    for _, passage in ipairs(self.passages) do
        local is_in_force = #passage.definitions == 0
        for _, definition in ipairs(passage.definitions) do
            is_in_force = is_in_force or not self.replaced[definition]
        end
        kept[#kept + 1] = is_in_force and passage or nil
    end
    self.passages = kept
end

---@param passages gridsh.Passage[] from outline.read
---@param text string
---@param origin gridsh.Origin
---@param first_line integer
---@return gridsh.Library
function Library:with(passages, text, origin, first_line)
    local grown, ended = library.empty(), ended_macros(self)
    table.move(self.passages, 1, #self.passages, 1, grown.passages)
    for definition in pairs(self.replaced) do
        grown.replaced[definition] = true
    end
    grown.entered = self.entered + #passages
    local line, counted_to = first_line, 0
    for i, passage in ipairs(passages) do
        table.insert(grown.passages, passage)
        passage.text, passage.origin = text, origin
        line = line + select(2, text:sub(counted_to + 1, passage.from):gsub("\n", ""))
        passage.line, counted_to = line, passage.from
        passage.serial, passage.place = self.entered + i, self.entered + i
        passage.entry = self.entered + 1
        replace_namesakes(self, grown, passage, ended)
    end
    drop_replaced_passages(grown)
    for definition, passage in grown:definitions() do
        if definition.kind == "kernel" then
            grown.latest_kernel = passage.serial
        end
    end
    return grown
end

---The part of a library that one compilation needs.
---@class gridsh.Selection
---@field passages gridsh.Passage[] in an order that compiles
---@field chosen table<gridsh.Definition, boolean> the definitions to compile
---@field tests table<string, boolean> the names that its #if lines ask about

local function index_by_name(self)
    local index = {}
    for definition, passage in self:definitions() do
        for _, name in
            ipairs(PROVIDES[definition.kind] and (definition.serves or definition.names) or {})
        do
            index[name] = index[name] or {}
            table.insert(index[name], { definition = definition, passage = passage })
        end
    end
    return index
end

---Whether `provider` has to come before `user`, which names it.
local function must_precede(provider, user, is_tested)
    local definition, passage = provider.definition, provider.passage
    if definition.kind == "undef" or definition.serves then
        return false
    elseif passage.entry == user.entry then
        return passage.serial < user.serial
    end
    return passage.place < user.serial or (is_tested and definition.kind == "macro")
end

---A new definition takes the place of the one it replaced, and brings forward what it needs.
local function arrange(self, passages, chosen, index)
    local is_one_entry = true
    for _, passage in ipairs(passages) do
        is_one_entry = is_one_entry and passage.entry == passages[1].entry
    end
    table.sort(passages, function(a, b)
        if is_one_entry or a.place == b.place then
            return a.serial < b.serial
        end
        return a.place < b.place
    end)

    local arranged, is_visited, settings = {}, {}, {}
    for definition, passage in self:definitions(passages) do
        settings[#settings + 1] = definition.kind == "setting" and passage or nil
    end
    local visit
    local function visit_providers(definition, passage)
        for name in pairs(definition.uses) do
            for _, provider in ipairs(index[name] or {}) do
                if must_precede(provider, passage, definition.tests[name]) then
                    visit(provider.passage)
                end
            end
        end
    end
    function visit(passage)
        if is_visited[passage] then
            return
        end
        is_visited[passage] = true
        for _, setting in ipairs(settings) do
            if setting.serial < passage.serial then
                visit(setting)
            end
        end
        for definition in self:definitions({ passage }) do
            if chosen[definition] then
                visit_providers(definition, passage)
            end
        end
        table.insert(arranged, passage)
    end
    for _, passage in ipairs(passages) do
        visit(passage)
    end
    return arranged
end

---@param is_wanted fun(definition: gridsh.Definition, passage: gridsh.Passage): boolean?
---@param also_named string? more source, whose names are needed too
---@return gridsh.Selection
function Library:select(is_wanted, also_named)
    local index, passages, chosen, tests, is_listed = index_by_name(self), {}, {}, {}, {}
    local choose
    local function choose_providers(name)
        for _, provider in ipairs(index[name] or {}) do
            choose(provider.definition, provider.passage)
        end
    end
    function choose(definition, passage)
        if chosen[definition] then
            return
        end
        chosen[definition] = true
        if not is_listed[passage] then
            is_listed[passage] = true
            table.insert(passages, passage)
        end
        for other in self:definitions({ passage }) do
            if PROVIDES[other.kind] then
                choose(other, passage)
            end
        end
        for name in pairs(definition.uses) do
            tests[name] = tests[name] or definition.tests[name]
            choose_providers(name)
        end
    end

    for definition, passage in self:definitions() do
        if definition.kind == "setting" or is_wanted(definition, passage) then
            choose(definition, passage)
        end
    end
    for name in (also_named or ""):gmatch("[%a_][%w_]*") do
        choose_providers(name)
    end
    return { passages = arrange(self, passages, chosen, index), chosen = chosen, tests = tests }
end

---The passage with blanks in place of the definitions that are left out, so that lines stay put.
---@param passage gridsh.Passage
---@param is_kept fun(definition: gridsh.Definition): boolean?
---@return string
function library.text_of(passage, is_kept)
    local pieces, from = {}, passage.from
    for _, definition in ipairs(passage.definitions) do
        if not is_kept(definition) then
            local first, last = definition.tokens[1].from, definition.tokens[#definition.tokens].to
            table.insert(pieces, passage.text:sub(from, first - 1))
            table.insert(pieces, (passage.text:sub(first, last):gsub("[^\n]", "")))
            from = last + 1
        end
    end
    table.insert(pieces, passage.text:sub(from, passage.to))
    return table.concat(pieces)
end

---Lines from `origin` keep their numbers and its name. Those from elsewhere get another name, so
---that a fault inside an earlier helper is reported at the line that calls it.
---@param selection gridsh.Selection
---@param origin gridsh.Origin
---@return string
function library.source_of(selection, origin)
    local pieces, current, line = {}, origin, 1
    for _, passage in ipairs(selection.passages) do
        if passage.origin == current and passage.line >= line then
            table.insert(pieces, ("\n"):rep(passage.line - line))
        else
            local is_namesake = passage.origin ~= origin and passage.origin.name == origin.name
            local name = is_namesake and EARLIER or passage.origin.name
            table.insert(
                pieces,
                ('#line %d "%s"\n'):format(passage.line, (name:gsub('[\\"]', "\\%0")))
            )
        end
        local text = library.text_of(passage, function(definition)
            return selection.chosen[definition]
        end) .. "\n"
        table.insert(pieces, text)
        current, line = passage.origin, passage.line + select(2, text:gsub("\n", ""))
    end
    return table.concat(pieces)
end

---Leaves out what is said of earlier input, and of definitions that later kernels may yet use.
---@param warnings string? the compiler's
---@return string?
function Library:fresh_warnings(warnings)
    local is_defined, kept = {}, {}
    for definition in self:definitions() do
        for _, name in ipairs(definition.names) do
            is_defined[name] = true
        end
    end
    for message in ((warnings or "") .. "\n\n"):gmatch("(%S.-)\n\n") do
        local unused = message:match('"([%w_]+)[^"\n]*" was declared but never referenced')
        if not (is_defined[unused] or message:find("^Remark:") or message:find("^" .. EARLIER)) then
            table.insert(kept, message)
        end
    end
    return #kept > 0 and table.concat(kept, "\n") or nil
end

return library
