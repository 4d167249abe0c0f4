-- The globals that typed macros and constants set. Only those that an entry bears on are worked out.
local constants = require "gridsh.cxx.constants"
local globals = require "gridsh.shell.globals"
local lists = require "gridsh.util.lists"
local selection = require "gridsh.shell.cuda.selection"
local typed_code = require "gridsh.shell.cuda.typed_code"

local numbers = {}

---@type gridsh.Known
local known = { macros = {}, constants = {} }

---@type table<string, number>
local exported = {}

local function names_of(definitions)
    local names = {}
    for _, definition in ipairs(definitions) do
        lists.append(names, definition.names)
    end
    return names
end

local function has_condition(definition)
    return lists.any(definition.tokens, function(token)
        return token.nesting
    end)
end

---@return string[] names whose values may have changed
---@return boolean is_in_sequence whether the entry only carries on from what is known
local function affected_names(code, addition)
    local names = lists.append(names_of(addition.definitions), names_of(addition.replaced))
    local is_in_sequence = not lists.any(addition.definitions, has_condition)
    local is_seen = {}
    for _, section in ipairs(addition.sections) do
        is_seen[section] = true
    end
    for _, name in ipairs(names) do
        for _, dependent in ipairs(is_seen[name] and {} or code:find("dependents", name)) do
            if not is_seen[dependent.section] then
                is_seen[dependent.section], is_in_sequence = true, false
                lists.append(names, names_of(typed_code.definitions { dependent.section }))
            end
        end
        is_seen[name] = true
    end
    return names, is_in_sequence
end

local function work_out_afresh(code, names)
    local wanted = {}
    for _, name in ipairs(names) do
        for _, definition in ipairs(code:find("named", name)) do
            if definition.value or definition.kind == "macro" or definition.kind == "undef" then
                table.insert(wanted, definition)
            end
        end
    end
    return constants.values(selection.definitions(selection.of(code, wanted)))
end

local function carry_on(addition)
    for _, name in ipairs(names_of(addition.replaced)) do
        known.macros[name], known.constants[name] = nil, nil
    end
    return constants.values(addition.definitions, nil, known)
end

---@param code gridsh.TypedCode
---@param addition gridsh.Addition the latest
function numbers.export(code, addition)
    local names, is_in_sequence = affected_names(code, addition)
    local values, found
    if is_in_sequence then
        values, found = carry_on(addition)
    else
        values, found = work_out_afresh(code, names)
    end
    local is_new = {}
    for _, name in ipairs(names_of(addition.definitions)) do
        is_new[name] = true
    end
    for _, name in ipairs(names) do
        known.macros[name], known.constants[name] = found.macros[name], found.constants[name]
        local value, old = values[name], exported[name]
        local is_stale = value == nil and globals.get(name) == old
        local is_changed = value ~= nil and (is_new[name] or value ~= old)
        if (is_stale or is_changed) and not globals.is_reserved(name) then
            rawset(_G, name, value)
        end
        exported[name] = value
    end
end

---@param name string
---@return boolean
function numbers.has(name)
    return exported[name] ~= nil
end

return numbers
