-- What Lua's table library lacks for tables with keys.
local tables = {}

---@param base table
---@param changes table?
---@return table copy of `base`, with the fields of `changes` set in it
function tables.merged(base, changes)
    local merged = {}
    for _, source in ipairs { base, changes } do
        for key, value in pairs(source) do
            merged[key] = value
        end
    end
    return merged
end

return tables
