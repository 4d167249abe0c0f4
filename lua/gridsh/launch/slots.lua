-- The arrays of a launch, numbered as the runtime wants them. Each parameter has a slot. The inner
-- arrays, whose addresses are inside structs, lists or variables, have the slots after those.
local native = require "gridsh.native"

local slots = {}

---The records of written elements, by parameter, and the inner arrays with their own.
---@class gridsh.Maps: {[integer]: gridsh.Array}
---@field inner {array: gridsh.Array, map: gridsh.Array?, is_output: boolean}[]?

---@return table<gridsh.Array, boolean> is_writable for each array, by any way that it is reached
local function writable_by_array(plan)
    local is_writable = {}
    for i, param in ipairs(plan.kernel.params) do
        local a = native.pointee(plan.arguments[i])
        if a then
            is_writable[a] = is_writable[a] or param.writable
        end
    end
    for _, each in ipairs(plan.reached) do
        is_writable[each.array] = is_writable[each.array] or each.writable
    end
    return is_writable
end

---@param plan gridsh.Plan
---@return gridsh.Reached[] inner each array once, by a way that can write it if there is one
function slots.inner(plan)
    local inner, place_of = {}, {}
    for i = 1, plan.reached[1] and #plan.kernel.params or 0 do
        place_of[native.pointee(plan.arguments[i]) or i] = 0
    end
    for _, each in ipairs(plan.reached) do
        local place = place_of[each.array] or #inner + 1
        place_of[each.array] = place
        if place > 0 and (not inner[place] or each.writable and not inner[place].writable) then
            inner[place] = each
        end
    end
    return inner
end

---@param plan gridsh.Plan
---@param map_of fun(a: gridsh.Array, is_writable: boolean): gridsh.Array? called once for each array
---@return gridsh.Maps
function slots.maps(plan, map_of)
    local by_array, maps = {}, { inner = {} }
    for a, is_writable in pairs(writable_by_array(plan)) do
        by_array[a] = map_of(a, is_writable)
    end
    for i in ipairs(plan.kernel.params) do
        maps[i] = by_array[native.pointee(plan.arguments[i])]
    end
    for i, each in ipairs(slots.inner(plan)) do
        local is_output = each.writable and not each.is_in_variable
        maps.inner[i] = { array = each.array, map = by_array[each.array], is_output = is_output }
    end
    return maps
end

return slots
