-- All the CUDA typed so far. Its definitions are indexed by name, so that an entry costs the same
-- however many came before it.
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"

local typed_code = {}

---Where some source came from, as messages name it.
---@class gridsh.Origin
---@field name string
---@field lines string[] by their numbers

---A section of an entry, with its place among all that has been typed.
---@class gridsh.TypedSection: gridsh.SourceSection
---@field definitions gridsh.TypedDefinition[]
---@field text string all that was entered with it, which `from` and `to` index
---@field origin gridsh.Origin
---@field line integer
---@field serial integer counts sections as they are entered
---@field place integer the serial of the earliest section that it stands in for
---@field entry integer the serial of the first section that was entered with it
---@field is_program boolean? whether it came as part of a whole program

---@class gridsh.TypedDefinition: gridsh.Definition
---@field section gridsh.TypedSection
---@field position integer in its section
---@field is_replaced boolean?

---Each index has a set of definitions under a name.
---@alias gridsh.IndexName
---| "named" # those that declare the name
---| "providers" # those that code with the name in it needs
---| "replaceable" # those that another with the name, or the key, takes the place of
---| "dependents" # the numbers and #if lines that have the name in them
---| "of_kind" # those whose kind has the name

---@class gridsh.TypedCode
---@field indexes table<gridsh.IndexName, table<string, table<gridsh.TypedDefinition, true>>>
---@field macros table<string, gridsh.Definition>
---@field entered integer how many sections there have been, with those that were wholly replaced
---@field latest_kernel integer the serial of the latest section with a kernel
local TypedCode = {}
TypedCode.__index = TypedCode

---What an entry did to the typed code. Closing an addition takes it back, unless it `is_kept`.
---@class gridsh.Addition
---@field sections gridsh.TypedSection[]
---@field definitions gridsh.TypedDefinition[] those of the sections, but for host code
---@field replaced gridsh.TypedDefinition[]
---@field is_kept boolean?
---@field overwritten {owner: table, key: any, value: any}[]
local Addition = {}
Addition.__index = Addition

local REPLACES = set_of "kernel function prototype type variable macro setting"
typed_code.PROVIDES = set_of "function prototype type variable macro undef frame"

---@return gridsh.TypedCode
function typed_code.empty()
    local indexes = { named = {}, providers = {}, replaceable = {}, dependents = {}, of_kind = {} }
    local fields = { indexes = indexes, macros = {}, entered = 0, latest_kernel = 0 }
    return setmetatable(fields, TypedCode)
end

---@param definitions gridsh.TypedDefinition[]
---@return gridsh.TypedDefinition[] definitions sorted into the order in which they were typed
function typed_code.in_order(definitions)
    table.sort(definitions, function(a, b)
        if a.section == b.section then
            return a.position < b.position
        end
        return a.section.serial < b.section.serial
    end)
    return definitions
end

---@param sections gridsh.TypedSection[]
---@return gridsh.TypedDefinition[] those that are in force
function typed_code.definitions(sections)
    local list = {}
    for _, section in ipairs(sections) do
        for _, definition in ipairs(section.definitions) do
            if not definition.is_replaced and definition.kind ~= "host" then
                table.insert(list, definition)
            end
        end
    end
    return list
end

---@param index gridsh.IndexName
---@param name string?
---@return gridsh.TypedDefinition[] in the order in which they were typed
function TypedCode:find(index, name)
    local list = {}
    for definition in pairs(self.indexes[index][name] or {}) do
        table.insert(list, definition)
    end
    return typed_code.in_order(list)
end

---@param name string
---@param kind gridsh.DefinitionKind
---@return gridsh.TypedDefinition[]
function TypedCode:named(name, kind)
    return lists.filter(self:find("named", name), function(definition)
        return definition.kind == kind
    end)
end

---@param name string?
---@return boolean
function TypedCode:declares(name)
    return next(self.indexes.named[name] or {}) ~= nil
end

---@return string[] sorted
function TypedCode:names()
    return lists.filter(lists.sorted_keys(self.indexes.named), function(name)
        return self:declares(name)
    end)
end

local function overwrite(addition, owner, key, value)
    table.insert(addition.overwritten, { owner = owner, key = key, value = owner[key] })
    owner[key] = value
end

function Addition:undo()
    while self.overwritten[1] do
        local old = table.remove(self.overwritten)
        old.owner[old.key] = old.value
    end
end

function Addition:__close()
    if not self.is_kept then
        self:undo()
    end
end

---What a definition must share with another to replace it.
local function identities(definition)
    local names = definition.key and { definition.key } or definition.names
    return lists.map(REPLACES[definition.kind] and names or {}, function(name)
        return definition.scope .. " " .. name
    end)
end

local function names_depended_on(definition)
    local is_evaluated = definition.value or definition.kind == "frame"
    return lists.filter(is_evaluated and lists.sorted_keys(definition.uses) or {}, function(name)
        return name ~= definition.names[1]
    end)
end

---@param is_there true? nil takes the definition out of the indexes
local function set_indexed(self, addition, definition, is_there)
    for index, names in pairs {
        named = definition.names,
        providers = typed_code.PROVIDES[definition.kind]
                and (definition.serves or definition.names)
            or {},
        replaceable = identities(definition),
        dependents = names_depended_on(definition),
        of_kind = { definition.kind },
    } do
        for _, name in ipairs(names) do
            self.indexes[index][name] = self.indexes[index][name] or {}
            overwrite(addition, self.indexes[index][name], definition, is_there)
        end
    end
end

---Functions of one name are overloads if they come together. Once a kernel has followed the old
---one, other parameters are more likely a correction.
local function is_overload(self, new, old)
    local are_functions = new.kind == "function" and old.kind == "function"
    return are_functions
        and new.parameter_types ~= old.parameter_types
        and old.section.serial > self.latest_kernel
end

local function replace(self, addition, new, old)
    overwrite(addition, old, "is_replaced", true)
    set_indexed(self, addition, old, nil)
    table.insert(addition.replaced, old)
    if self.macros[old.names[1]] == old then
        overwrite(addition, self.macros, old.names[1], nil)
    end
    if new.kind ~= "kernel" and old.kind ~= "kernel" then
        new.section.place = math.min(new.section.place, old.section.place)
    end
end

local function replace_namesakes(self, addition, new)
    for _, identity in ipairs(identities(new)) do
        for _, old in ipairs(self:find("replaceable", identity)) do
            if old.section.entry ~= new.section.entry and not is_overload(self, new, old) then
                replace(self, addition, new, old)
            end
        end
    end
end

---A macro that an #undef has ended is never replaced, since the code between the two needs it.
local function end_macro(self, addition, name)
    local open = self.indexes.replaceable[" " .. name]
    for definition in pairs(open or {}) do
        if definition.kind == "macro" then
            overwrite(addition, open, definition, nil)
        end
    end
    overwrite(addition, self.macros, name, nil)
end

---@param sections gridsh.SourceSection[] from outline.read
---@param text string
---@param origin gridsh.Origin
---@param first_line integer
---@return gridsh.Addition addition which has changed nothing yet
function TypedCode:prepare(sections, text, origin, first_line)
    local line, counted_to = first_line, 0
    for i, section in ipairs(sections) do
        ---@cast section gridsh.TypedSection
        section.text, section.origin = text, origin
        line = line + select(2, text:sub(counted_to + 1, section.from):gsub("\n", ""))
        section.line, counted_to = line, section.from
        section.serial, section.entry = self.entered + i, self.entered + 1
        for position, definition in ipairs(section.definitions) do
            definition.section, definition.position = section, position
        end
    end
    self.entered = self.entered + #sections
    return setmetatable({ sections = sections, overwritten = {} }, Addition)
end

---@param addition gridsh.Addition
function TypedCode:add(addition)
    local latest_kernel = self.latest_kernel
    addition.definitions, addition.replaced = typed_code.definitions(addition.sections), {}
    for _, section in ipairs(addition.sections) do
        section.place = section.serial
    end
    for _, definition in ipairs(addition.definitions) do
        replace_namesakes(self, addition, definition)
        set_indexed(self, addition, definition, true)
        if definition.kind == "macro" then
            overwrite(addition, self.macros, definition.names[1], definition)
        elseif definition.kind == "undef" then
            end_macro(self, addition, definition.names[1])
        elseif definition.kind == "kernel" then
            latest_kernel = definition.section.serial
        end
    end
    overwrite(addition, self, "latest_kernel", latest_kernel)
end

return typed_code
