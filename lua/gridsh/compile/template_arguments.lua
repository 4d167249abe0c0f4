-- A define that has the name of one of a kernel's template parameters sets that parameter.
local c_types = require "gridsh.cxx.c_types"
local declaration = require "gridsh.cxx.declaration"
local lists = require "gridsh.util.lists"
local tables = require "gridsh.util.tables"
local tokens = require "gridsh.cxx.tokens"

local template_arguments = {}

---Debug information does not name a template's parameters, so an #if has to be followed here.
local function template_parameters(kernel, defines)
    local found = declaration.find_function(kernel.recipe.source, kernel.base_name)
    if found then
        return found.template_parameters
    end
    local survey = require "gridsh.cxx.survey"
    local recipe = tables.merged(kernel.recipe, { defines = defines })
    for _, template in ipairs(survey.templates(survey.all_declarations(recipe))) do
        if template.names[1] == kernel.base_name then
            return template.template_parameters
        end
    end
end

---@param value any a number, a boolean, C++, or an element type such as "f16"
---@return string
function template_arguments.text(value)
    return c_types.of_dtype[value]
        or tostring(type(value) == "number" and math.tointeger(value) or value)
end

---@param name string such as "k<float, 16>"
---@return string[] arguments
---@return string? head the name up to its <
local function arguments_of(name)
    local list, arguments = tokens.of_source(name), {}
    if list[#list].text ~= ">" or not list[#list].span then
        return arguments
    end
    local opener = tokens.first_of(list, #list)
    for i, item in ipairs(tokens.split(lists.slice(list, opener + 1, #list - 1))) do
        arguments[i] = item[1] and name:sub(item[1].from, item[#item].to) or ""
    end
    return arguments, name:sub(1, list[opener].to)
end

---@param text string one argument, or several with commas
---@return string[]
function template_arguments.split(text)
    local arguments = arguments_of("k<" .. text .. ">")
    return arguments[1] and arguments or { text }
end

---Arguments that were left to their defaults stay so, since a default may follow another argument.
---@param kernel gridsh.Kernel
---@param defines table
---@return {name: string?, defines: table} changes to its recipe
function template_arguments.apply(kernel, defines)
    local changes = { defines = tables.merged(defines) }
    local arguments, head = arguments_of(kernel.name)
    local asked_for, was_named = arguments_of(kernel.recipe.name or kernel.name)
    local count = was_named and #asked_for or #arguments
    for position, parameter in ipairs(head and template_parameters(kernel, defines) or {}) do
        local value = defines[parameter.name]
        if value ~= nil and arguments[position] then
            arguments[position], count = template_arguments.text(value), math.max(count, position)
            changes.name = head
                .. table.concat(arguments, ", ", 1, math.min(count, #arguments))
                .. ">"
            changes.defines[parameter.name] = nil
        end
    end
    return changes
end

return template_arguments
