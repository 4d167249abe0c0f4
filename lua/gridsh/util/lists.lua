-- What Lua's table library lacks for lists.
local lists = {}

---@generic T
---@param list T[]
---@param more T[]
---@return T[] list with `more` at its end
function lists.append(list, more)
    return table.move(more, 1, #more, #list + 1, list)
end

---@generic T
---@param list T[]
---@param first integer
---@param last integer
---@return T[] copy
function lists.slice(list, first, last)
    return table.move(list, first, last, 1, {})
end

---@generic K
---@param map table<K, any>
---@return K[]
function lists.sorted_keys(map)
    local keys = {}
    for key in pairs(map) do
        table.insert(keys, key)
    end
    table.sort(keys)
    return keys
end

return lists
