-- The functions and types of preprocessed C or C++. It has compiled, so it is well formed.
local declaration = require "gridsh.cxx.declaration"
local outline = require "gridsh.cxx.outline"
local tokens = require "gridsh.cxx.tokens"

local c_outline = {}

---The line markers say which files are the system's.
local function without_system_headers(preprocessed)
    local kept, is_system, is_skipping = {}, {}, false
    for line in preprocessed:gmatch("[^\n]+") do
        local file, flags = line:match('^# %d+ "(.*)"(.*)')
        if file then
            is_system[file] = is_system[file] or flags:find("1 3") ~= nil
            is_skipping = is_system[file]
        elseif not is_skipping and not line:find("^%s*#") then
            table.insert(kept, line)
        end
    end
    return table.concat(kept, "\n")
end

---@param preprocessed string
---@return gridsh.Definition[] functions that have a body
---@return gridsh.Definition[] types each typedef, struct, union and enum
function c_outline.read(preprocessed)
    local list, functions, types = tokens.of_source(without_system_headers(preprocessed)), {}, {}
    local definition, last = declaration.read(list, 1, {})
    while definition do
        if definition.has_body then
            table.insert(functions, definition)
        elseif definition.is_only_type then
            table.insert(types, definition)
        end
        definition, last = declaration.read(list, last + 1, {})
    end
    return functions, types
end

local function is_free_function(definition)
    for at, token in ipairs(definition.tokens) do
        if token.text == definition.names[1] and definition.tokens[at + 1].text == "(" then
            return not definition.words.operator
                and at > 1
                and not definition.tokens[at - 1].text:find("^[:~]")
        end
    end
    return false
end

---As `c_outline.read`, for C++. Each definition has its `scope`. Methods and operators are left out.
---@param preprocessed string
---@return gridsh.Definition[] functions
---@return gridsh.Definition[] types and the constants that they may use
function c_outline.read_cxx(preprocessed)
    local functions, types = {}, {}
    for _, section in ipairs(outline.read(without_system_headers(preprocessed), {}) or {}) do
        for _, definition in ipairs(section.definitions) do
            if definition.has_body and is_free_function(definition) then
                table.insert(functions, definition)
            elseif definition.kind == "type" or definition.kind == "variable" then
                table.insert(types, definition)
            end
        end
    end
    return functions, types
end

return c_outline
