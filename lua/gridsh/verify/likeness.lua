-- Whether a wrong array is its answer transposed, shifted, scaled or offset.
local evidence = require "gridsh.verify.likeness.evidence"
local lists = require "gridsh.util.lists"
local mask = require "gridsh.verify.mask"
local moves = require "gridsh.verify.likeness.moves"
local changes = require "gridsh.verify.likeness.changes"

local likeness = {}

---@class gridsh.Likeness
---@field id "transposed"|"shifted"|"scaled"|"offset"
---@field how string such as "times 2"
---@field text string "the output is the reference", and `how`
---@field rows integer? transposed: of the matrix in the answer, as is `cols`
---@field cols integer?
---@field by integer[]? shifted: for each axis, how far the values have moved to higher indices
---@field is_rotated boolean? shifted: what falls off one edge comes back at the other
---@field factor number? scaled
---@field amount number? offset

---@param actual gridsh.Array
---@param expected gridsh.Array of the same shape
---@param allowed gridsh.Tolerance
---@param marks gridsh.Array? from mask.of, if it is at hand. Its shape is the one to think in.
---@return gridsh.Likeness? found nil unless exactly one accounts for the wrong elements
function likeness.find(actual, expected, allowed, marks)
    local own_marks <close> = not marks and mask.of(actual, expected, allowed) or nil
    marks = assert(marks or own_marks)
    local held <close> = evidence.new(actual, expected, allowed, marks)
    if not held then
        return nil
    end
    local fits = lists.append(changes.fitting(held), moves.transposed(held, marks.shape))
    lists.append(fits, moves.shifted(held, marks.shape))
    if #fits ~= 1 then
        return nil
    end
    fits[1].text = "the output is the reference " .. fits[1].how
    return fits[1]
end

return likeness
