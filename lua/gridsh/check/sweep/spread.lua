-- Where sizes are 1 or equal, as in a failure that has been shrunk, different mistakes give the same
-- addresses. These are the nearest sizes at which a cause can be told.
local lists = require "gridsh.util.lists"
local ranges = require "gridsh.check.sweep.ranges"
local tables = require "gridsh.util.tables"

local spread = {}

-- With a gap of 1, one size in the place of another would pass for an index that is off by one.
local LEAST, GAP = 3, 2

---@param order gridsh.SizeRange[] by rising size
---@return gridsh.Sizes? nil if no size has moved
local function raised(sizes, order)
    local moved, least = {}, LEAST
    for _, range in ipairs(order) do
        local place = range:place_of(least - 1) + 1
        if sizes[range.name] < least and place <= range.count then
            moved[range.name] = range:at(place)
        end
        least = math.max(least, (moved[range.name] or sizes[range.name]) + GAP)
    end
    return next(moved) and tables.merged(sizes, moved) or nil
end

---Sizes keep their order, since a fault may need one to pass another. Equal ones go either way.
---@param sizes gridsh.Sizes
---@param all gridsh.SizeRange[]
---@return gridsh.Sizes[] candidates none if there is one size, or if the sizes are apart already
function spread.candidates(sizes, all)
    local order = lists.filter(all, function(range)
        return range.count > 1
    end)
    local candidates = {}
    for _, is_by_name in ipairs(order[2] and { true, false } or {}) do
        table.sort(order, function(a, b)
            if sizes[a.name] ~= sizes[b.name] then
                return sizes[a.name] < sizes[b.name]
            end
            return a ~= b and (a.name < b.name) == is_by_name
        end)
        candidates[#candidates + 1] = raised(sizes, order)
    end
    if candidates[2] and ranges.describe(candidates[2]) == ranges.describe(candidates[1]) then
        candidates[2] = nil
    end
    return candidates
end

return spread
