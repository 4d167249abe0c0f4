-- The values of a source's numeric macros and constants.
local c_types = require "gridsh.cxx.c_types"
local expression = require "gridsh.cxx.expression"
local lists = require "gridsh.util.lists"
local preprocessor = require "gridsh.cxx.preprocessor"
local tables = require "gridsh.util.tables"

local constants = {}

local function constant_value(definition, macros, values)
    local value, words = expression.evaluate(definition.value, macros, values), definition.words
    if not value or words.auto then
        return value
    end
    return (words.float or words.double) and value + 0.0 or c_types.truncate(value)
end

---What the source so far has defined. A macro's `number` may stand in for its text.
---@class gridsh.Known
---@field macros table<string, {value: gridsh.CudaToken[]?, number: number?}|false>
---@field constants table<string, number>

---Whether no operator around the macro's name can split its text, as `* 2` would split `1 + 2`.
local function is_one_term(list, macros)
    local named = macros[list[1].text]
    return (list[1].span or 0) == #list - 1 and (not named or named.number ~= nil)
end

local function macro_value(name, macros, values)
    local list = macros[name].value
    local value = list and expression.evaluate(list, macros, values)
    if value and is_one_term(list, macros) then
        macros[name] = { value = list, number = value } -- which keeps a long chain of macros cheap
    end
    return value
end

---@param definitions gridsh.Definition[] in the order of the source
---@param defines table? which win over the source's own
---@param earlier gridsh.Known? from source that came before. An #if does not see it
---@return table<string, number> values of the names that `definitions` and `defines` have
---@return gridsh.Known
function constants.values(definitions, defines, earlier)
    local given, compiled = preprocessor.macros_of(defines), preprocessor.run(definitions, defines)
    ---@type table<string, any>
    local macros = setmetatable(tables.merged(given), { __index = earlier and earlier.macros })
    local fixed = setmetatable({}, { __index = earlier and earlier.constants })
    local names, values = lists.sorted_keys(given), {}
    for _, written in ipairs(definitions) do
        local definition = compiled[written] or {}
        local kind, name = definition.kind, (definition.names or {})[1]
        if kind == "macro" or kind == "undef" then
            macros[name] = kind == "macro" and (given[name] or definition)
            table.insert(names, name)
        elseif kind == "variable" and definition.value and definition.scope == "" then
            fixed[name] = constant_value(definition, macros, fixed)
            table.insert(names, name)
        end
    end
    for _, name in ipairs(names) do
        values[name] = macros[name] and macro_value(name, macros, fixed) or fixed[name]
    end
    return values, { macros = macros, constants = fixed }
end

return constants
