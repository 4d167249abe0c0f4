-- a:stats(): the extremes, mean and spread of an array.
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local native = require "gridsh.native"
local reduce = require "gridsh.array.reduce"
local tracked = require "gridsh.array.tracked"
local words = require "gridsh.util.words"

local stats = {}

---@class gridsh.Stats
---@field min number this and the next three are NaN if no element is finite
---@field max number
---@field mean number
---@field std number the root of the mean squared distance from the mean
---@field count integer the finite elements, which those four describe
---@field nan integer
---@field inf integer of either sign
---@field negative_inf integer how many of `inf` are negative
---@field unwritten integer

local NAN = math.abs(0 / 0)
-- Beyond these magnitudes squares leave the range of f64, so the elements are scaled first.
local LARGEST_SAFE, SMALLEST_SAFE, RESCALE = 2.0 ^ 450, 2.0 ^ -450, 2.0 ^ 600

local Stats = {}

function Stats.__tostring(result)
    local others = words.counts {
        { result.nan, "NaN" },
        { result.inf, "infinite" },
        { result.unwritten, "never written" },
    }
    if result.count == 0 then
        return "no finite values: " .. others
    end
    local spread = result.max + 0.0 - result.min
    local digits = words.digits_for(result.mean, spread, 6)
    local summary = ("min %s   max %s   mean %s   std %s"):format(
        words.number(result.min, digits),
        words.number(result.max, digits),
        words.number(result.mean, digits),
        words.number(result.std)
    )
    if not others then
        local elements = format.counted(result.count, "element")
        return ("%s\nover %s; no NaN or infinity"):format(summary, elements)
    end
    local finite = format.counted(result.count, "finite element")
    return ("%s\nover %s; left out: %s"):format(summary, finite, others)
end

local function measure_scaled(from, scale)
    local a = from.array
    local wide = reduce.widest(a.dtype)
    local summary = {
        file = "support/stats",
        struct = ("Moments<%s>"):format(wide),
        layout = "i8i8i8i8 i8i8 ddd",
    }
    local geometry, arguments = tracked.scan(from)
    table.insert(arguments, scale)
    local kernel = ("stats<%s, %s>"):format(wide, a.dtype)
    local count, nan, positive_inf, negative_inf, lowest, highest, mean, mean_error, squares =
        reduce.summarise(summary, kernel, geometry, table.unpack(arguments))

    local result = { min = NAN, max = NAN, mean = NAN, std = NAN, count = count, nan = nan }
    result.inf, result.negative_inf = positive_inf + negative_inf, negative_inf
    result.unwritten = a.size - count - nan - result.inf
    if count > 0 then
        result.min = native.decode(wide, lowest)
        result.max = native.decode(wide, highest)
        result.mean = (mean + mean_error) / scale
        result.std = math.sqrt(squares / count) / scale
    end
    return setmetatable(result, Stats)
end

---@param from gridsh.Tracked
---@return gridsh.Stats
function stats.measure(from)
    local result = measure_scaled(from, 1)
    local magnitude = math.max(math.abs(result.min + 0.0), math.abs(result.max + 0.0))
    if magnitude > LARGEST_SAFE then
        return measure_scaled(from, 1 / RESCALE)
    elseif magnitude > 0 and magnitude < SMALLEST_SAFE then
        return measure_scaled(from, RESCALE)
    end
    return result
end

---@param a gridsh.Array
---@param options table?
---@return gridsh.Stats
function stats.of(a, options)
    expect.self(a, "stats")
    expect.options(options, {}, "stats")
    return stats.measure(tracked.of(a))
end

return stats
