-- The ways to look at arrays and compare them. Each loads on first use, to keep start-up quick.
local native = require "gridsh.native"
local progress = require "gridsh.progress"

local look = {}

---@class gridsh.Array
local Array = native.array_methods

function native.array_metatable.__tostring(a)
    return require("gridsh.array.print").text(a)
end

---The extremes, mean and standard deviation of the finite elements, and counts of the others.
---@param options table? there are none
---@return gridsh.Stats
function Array:stats(options)
    return require("gridsh.look.stats").of(self, options)
end

---@param options {bins: integer?, range: number[]?}?
---@return gridsh.Histogram
function Array:hist(options)
    return require("gridsh.look.hist").of(self, options)
end

local function render(a, options)
    local _ <close> = progress.start("show")
    return require("gridsh.look.show").render(a, options)
end

---Draws the array in the terminal.
---@param options gridsh.ShowOptions?
function Array:show(options)
    print(render(self, options))
end

---Whether |a - b| <= atol + rtol * |b| everywhere. NaN never passes.
---@param a gridsh.Array
---@param b gridsh.Array
---@param options {rtol: number?, atol: number?}?
---@return boolean
function look.allclose(a, b, options)
    return require("gridsh.look.diff").allclose(a, b, options)
end

---How many elements fail the test of `allclose`, the first, the worst, and where they lie.
---@param a gridsh.Array
---@param b gridsh.Array
---@param options {rtol: number?, atol: number?, picture: boolean?}?
---@return gridsh.Diff
function look.diff(a, b, options)
    return require("gridsh.look.diff").of(a, b, options)
end

return look
