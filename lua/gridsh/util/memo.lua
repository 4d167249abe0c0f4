-- A cache that is emptied when it is full, since a script may bring new keys without end.
local memo = {}

local CAPACITY = 256

---@return fun(key: string, make: function, ...: any): any get calls `make(...)` for a new key
function memo.new()
    local values, count = {}, 0
    return function(key, make, ...)
        if not values[key] then
            local value = make(...)
            if count == CAPACITY then
                values, count = {}, 0
            end
            values[key], count = value, count + 1
        end
        return values[key]
    end
end

return memo
