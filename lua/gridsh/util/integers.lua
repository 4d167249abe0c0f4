-- Rounding whole numbers up.
local integers = {}

---@param a integer
---@param b integer
---@return integer
function integers.divide_up(a, b)
    return (a - 1) // b + 1
end

---@param count integer
---@param limit integer? a power of two that the result does not exceed
---@return integer power the least power of two that is not below `count`
function integers.power_of_two(count, limit)
    local power = 1
    while power < math.min(count, limit or count) do
        power = 2 * power
    end
    return power
end

---@param a integer
---@param b integer
---@return integer factor the greatest
function integers.common_factor(a, b)
    return b == 0 and a or integers.common_factor(b, a % b)
end

return integers
