-- Masks of wrong elements: u8 arrays of 0 and 1 without padding, counted and searched on the device.
local diff = require "gridsh.verify.diff"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local make = require "gridsh.array.make"
local native = require "gridsh.native"
local reduce = require "gridsh.array.reduce"

local mask = {}

---For drawing a mask with picture.categories.
mask.LEGEND = {
    [0] = { label = "agree", rgb = { 70, 80, 95 }, char = "." },
    [1] = { label = "differ", rgb = { 255, 80, 60 }, char = "#" },
}

local FILE = "support/mask"
local PARTS = { file = FILE, layout = "i8i8i8" }
local MOST_CHUNKS, SHORTEST_CHUNK = 4096, 64

---@param actual gridsh.Array
---@param expected gridsh.Array of the same shape
---@param allowed gridsh.Tolerance
---@param extents integer[]? the shape to give the mask; by default that of the arrays
---@return gridsh.Array marks
function mask.of(actual, expected, allowed, extents)
    local marks = make.zeros(extents or actual.shape, "u8")
    diff.within(actual, expected, allowed, marks)
    return marks
end

---The marked elements in row-major order, to be picked by their rank.
---@class gridsh.Census
---@field count integer
---@field private marks gridsh.Array
---@field private lag integer
---@field private from integer
---@field private chunk integer
---@field private before integer[] by chunk: the count in those before it
local Census = {}
Census.__index = Census

---@param marks gridsh.Array
---@param lag integer? counts instead the elements that differ from the one this far before them
---@param from integer? the first element to look at
---@param to integer? the one after the last
---@return gridsh.Census
function mask.census(marks, lag, from, to)
    lag, from, to = lag or 0, from or 0, to or marks.size
    local chunk = math.max(integers.divide_up(to - from, MOST_CHUNKS), SHORTEST_CHUNK)
    local chunks = integers.divide_up(to - from, chunk)
    local counts <close> = native.allocate({ chunks }, "u64")
    library.run(FILE, "count_chunks", library.along_x(chunks), counts, marks, lag, from, to, chunk)
    local self = { marks = marks, lag = lag, from = from, chunk = chunk, before = {}, count = 0 }
    for i, count in ipairs(native.to_table(counts)) do
        self.before[i], self.count = self.count, self.count + count
    end
    return setmetatable(self, Census)
end

---@param ranks integer[] from 0 up to `count`, and at least one
---@return integer[] indices
function Census:pick(ranks)
    local starts, skips = {}, {}
    for i, rank in ipairs(ranks) do
        assert(rank >= 0 and rank < self.count)
        local low, high = 1, #self.before
        while low < high do
            local middle = (low + high + 1) // 2
            if self.before[middle] <= rank then
                low = middle
            else
                high = middle - 1
            end
        end
        starts[i], skips[i] = self.from + (low - 1) * self.chunk, rank - self.before[low]
    end
    local places <close> = native.from_table(starts, "u64")
    local to_skip <close> = native.from_table(skips, "u64")
    local launch = library.along_x(#ranks)
    library.run(FILE, "find_marked", launch, places, to_skip, #ranks, self.marks, self.lag)
    return native.to_table(places)
end

---@param marks gridsh.Array of several axes
---@param axis integer from 1
---@return gridsh.Array totals the marks at each index of the axis
function mask.totals(marks, axis)
    local extents, longest = marks.shape, nil
    for other, extent in ipairs(extents) do
        if other ~= axis and (not longest or extent > extents[longest]) then
            longest = other -- which leaves the fewest sums to hold
        end
    end
    local sums = marks:sum({ axis = longest - 1 })
    ---@cast sums gridsh.Array
    if #extents == 2 then
        return sums
    end
    local _ <close> = sums
    return mask.totals(sums, longest < axis and axis - 1 or axis)
end

---@param totals gridsh.Array as mask.totals gives them
---@param least integer
---@return gridsh.Array marks
function mask.at_least(totals, least)
    local marks = native.allocate(totals.shape, "u8")
    local launch = library.along_x(totals.size)
    library.run(FILE, "mark_at_least", launch, marks, totals, totals.size, least)
    return marks
end

---Counts the marks in parts of each plane.
---@param marks gridsh.Array of several axes
---@param rows gridsh.Array a mask of its rows
---@param columns gridsh.Array
---@return integer above the diagonal
---@return integer diagonal
---@return integer elsewhere in none of `rows` and `columns`
function mask.parts(marks, rows, columns)
    local width, height = library.rows(marks)
    local arguments = { marks, width, height, marks.height, marks.channels }
    lists.append(arguments, { rows, columns })
    local launch = reduce.geometry(width, height)
    local above, diagonal, elsewhere =
        reduce.summarise(PARTS, "count_parts", launch, table.unpack(arguments))
    return above, diagonal, elsewhere
end

return mask
