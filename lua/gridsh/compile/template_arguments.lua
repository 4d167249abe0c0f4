-- A define that has the name of one of a kernel's template parameters sets that parameter.
local template_arguments = {}

---The items of a list in angle brackets, split at its outermost commas.
local function items_of(list)
    local function hide_commas(nested)
        return (nested:gsub(",", "\0"))
    end
    local items = {}
    for item in list:sub(2, -2):gsub("%b<>", hide_commas):gsub("%b()", hide_commas):gmatch("[^,]+") do
        table.insert(items, (item:match("^%s*(.-)%s*$"):gsub("\0", ",")))
    end
    return items
end

local function parameter_names(kernel)
    for head, declaration in kernel.recipe.source:gmatch("template%s*(%b<>)([^;{]*)") do
        if declaration:find("%f[%w_]" .. kernel.base_name .. "%s*%(") then
            local names = items_of(head)
            for i, item in ipairs(names) do
                names[i] = item:gsub("%s*=.*", ""):match("[%w_]*$")
            end
            return names
        end
    end
    return {}
end

---@param kernel gridsh.Kernel
---@param defines table
---@return {name: string?, defines: table} changes to its recipe
function template_arguments.apply(kernel, defines)
    local stem, list = kernel.name:match("^(.-)(%b<>)$")
    local changes = { defines = {} }
    for name, value in pairs(defines) do
        changes.defines[name] = value
    end
    local arguments = list and items_of(list) or {}
    for position, name in ipairs(list and parameter_names(kernel) or {}) do
        local value = defines[name]
        if value ~= nil and arguments[position] then
            arguments[position] =
                tostring(type(value) == "number" and math.tointeger(value) or value)
            changes.name = ("%s<%s>"):format(stem, table.concat(arguments, ", "))
            changes.defines[name] = nil
        end
    end
    return changes
end

return template_arguments
