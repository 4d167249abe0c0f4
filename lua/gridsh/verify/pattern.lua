-- What can be said of a wrong array from it and its answer alone, for diff, check and compare.
local diff = require "gridsh.verify.diff"
local errors = require "gridsh.util.errors"
local likeness = require "gridsh.verify.likeness"
local mask = require "gridsh.verify.mask"
local whereabouts = require "gridsh.verify.whereabouts"

local pattern = {}

local PICTURE_LINES = 12

---@class gridsh.Pattern
---@field marks gridsh.Array? the mask of the wrong elements, which closing the pattern frees
---@field likeness gridsh.Likeness?
---@field where string?
local Pattern = {}

function Pattern:__close()
    if self.marks then
        self.marks:free()
    end
end

---@param actual gridsh.Array
---@param expected gridsh.Array
---@param allowed gridsh.Tolerance
---@param hints {extents: integer[]?, block: integer[]?}? the shape of a flat array, and the block
---@return gridsh.Pattern found with fewer fields if memory runs out, as the mismatch still stands
function pattern.find(actual, expected, allowed, hints)
    local found = setmetatable({}, Pattern)
    hints = hints or {}
    local failure = errors.attempt({}, function()
        found.marks = mask.of(actual, expected, allowed, hints.extents)
        local count = found.marks:sum() --[[@as integer]]
        found.where = whereabouts.describe(found.marks, count, hints.block)
        found.likeness = likeness.find(actual, expected, allowed, found.marks)
    end)
    if failure and not (failure.kind == "device" and failure.message:find("^out of memory")) then
        error(failure, 0)
    end
    return found
end

---gpu.diff
---@param a gridsh.Array
---@param b gridsh.Array
---@param options {rtol: number?, atol: number?, picture: boolean?}?
---@return gridsh.Diff
function pattern.diff(a, b, options)
    local result, wants_picture = diff.of(a, b, options)
    if result.count < 2 then
        return result
    end
    local found <close> = pattern.find(a, b, { rtol = result.rtol, atol = result.atol })
    result.where, result.likeness = found.where, found.likeness
    if wants_picture and found.marks and result.count < a.size then
        local picture = require "gridsh.view.picture"
        result.picture = picture.categories(found.marks, mask.LEGEND, { rows = PICTURE_LINES })
    end
    return result
end

return pattern
