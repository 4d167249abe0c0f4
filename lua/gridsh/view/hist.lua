-- a:hist(): how an array's values are distributed.
local colour = require "gridsh.util.colour"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local make = require "gridsh.array.make"
local native = require "gridsh.native"
local stats = require "gridsh.view.stats"
local tracked = require "gridsh.array.tracked"
local words = require "gridsh.util.words"

local hist = {}

---@class gridsh.Histogram
---@field counts integer[] of the values from edges[i] up to edges[i + 1]; the last includes its end
---@field edges number[] one more than the counts; integers where each bin is of whole numbers
---@field below integer finite values under the first edge
---@field above integer finite values over the last edge
---@field nan integer
---@field inf integer
---@field unwritten integer

local DEFAULT_BINS, MAX_WHOLE_BINS, MAX_BINS = 10, 16, 4096
local EXTRA_COUNTS = { "below", "above", "nan", "inf" }
local LARGEST_EXACT = 1 << 52
local LONGEST_BAR, SHORTEST_BAR = 50, 10
local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

local function whole_labels(edges)
    local labels = {}
    for bin = 1, #edges - 1 do
        local first, last = edges[bin], edges[bin + 1] - 1
        labels[bin] = first == last and tostring(first) or ("%d to %d"):format(first, last)
    end
    return labels
end

local function interval_labels(edges)
    local magnitude = math.max(math.abs(edges[1]), math.abs(edges[#edges]))
    local step = edges[2] - edges[1]
    local digits = words.digits_for(magnitude, step, 3)
    local texts = {}
    for i, edge in ipairs(edges) do
        local is_rounded_zero = i > 1 and i < #edges and math.abs(edge) < step / 1000
        texts[i] = words.number(is_rounded_zero and 0 or edge, digits)
    end
    local width = format.widest(texts)
    local labels, template = {}, ("[%%%ds, %%%ds%%s"):format(width, width)
    for bin = 1, #edges - 1 do
        labels[bin] = template:format(texts[bin], texts[bin + 1], bin == #edges - 1 and "]" or ")")
    end
    return labels
end

---A bin that holds anything has a bar, however short.
local function bar(length)
    if not colour.enabled() then
        return ("#"):rep(math.ceil(length))
    end
    local eighths = math.ceil(8 * length)
    return colour.paint("cyan", ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8])
end

local function bar_lines(result)
    local is_whole = math.type(result.edges[1]) == "integer"
    local labels = is_whole and whole_labels(result.edges) or interval_labels(result.edges)
    local label_width, tallest = format.widest(labels), math.max(1, table.unpack(result.counts))
    local count_width = #format.count(tallest)
    local room = colour.screen_size() - label_width - count_width - 5
    local longest = math.max(math.min(room, LONGEST_BAR), SHORTEST_BAR)

    local lines, template = {}, ("%%%ds  %%%ds%%s"):format(label_width, count_width)
    for bin, count in ipairs(result.counts) do
        local drawn = count > 0 and " " .. bar(longest * count / tallest) or ""
        lines[bin] = template:format(labels[bin], format.count(count), drawn)
    end
    return lines
end

local Histogram = {}

function Histogram.__tostring(result)
    local lines = result.counts[1] and bar_lines(result) or { "no finite values" }
    local others = words.counts {
        { result.below, "below the range" },
        { result.above, "above the range" },
        { result.nan, "NaN" },
        { result.inf, "infinite" },
        { result.unwritten, "never written" },
    }
    if others then
        table.insert(lines, "left out: " .. others)
    end
    return table.concat(lines, "\n")
end

---@param from gridsh.Tracked
---@param edges number[] evenly spaced
---@return gridsh.Histogram
function hist.count(from, edges)
    local a, bins = from.array, #edges - 1
    local slots = bins + #EXTRA_COUNTS
    local totals <close> = make.zeros(slots, "u64")
    local bounds <close> = native.from_table(edges, "f64")
    local real = dtype.promote(a.dtype, "f32")
    local geometry, arguments = tracked.scan(from)
    geometry.shared = dtype.size[real] * #edges + 4 * slots
    lists.append(arguments, { bounds, bins })
    local kernel = ("hist<%s, %s>"):format(real, a.dtype)
    library.run("support/hist", kernel, geometry, totals, table.unpack(arguments))

    local result = { counts = native.to_table(totals), edges = edges, unwritten = a.size }
    for _, count in ipairs(result.counts) do
        result.unwritten = result.unwritten - count
    end
    for i = #EXTRA_COUNTS, 1, -1 do
        result[EXTRA_COUNTS[i]] = table.remove(result.counts)
    end
    return setmetatable(result, Histogram)
end

local function even_edges(low, high, bins)
    low, high = low + 0.0, high + 0.0
    if low == high then
        low, high = low - 0.5, high + 0.5
    end
    -- The ends are halved first, because high - low may overflow.
    local half_step, edges = (high / 2 - low / 2) / bins, { low }
    for i = 1, bins - 1 do
        edges[i + 1] = math.max(low, math.min(2 * (low / 2 + i * half_step), high))
    end
    edges[bins + 1] = high
    return edges
end

---Each bin spans equally many whole numbers, since uneven bins would show false peaks.
local function whole_edges(low, high)
    local step = integers.divide_up(high - low + 1, MAX_WHOLE_BINS)
    local edges = {}
    for edge = low, high + step, step do
        table.insert(edges, edge)
    end
    return edges
end

local function without_bins(found)
    local result = { counts = {}, edges = {}, below = 0, above = 0 }
    result.nan, result.inf, result.unwritten = found.nan, found.inf, found.unwritten
    return setmetatable(result, Histogram)
end

---@param a gridsh.Array
---@param options {bins: integer?, range: number[]?}?
---@return gridsh.Histogram
function hist.of(a, options)
    expect.self(a, "hist")
    if type(options) == "number" then
        errors.refuse("hist: name the option, as in a:hist{bins = %s}", options)
    end
    options = expect.options(options, { "bins", "range" }, "hist")
    local bins = options.bins ~= nil and expect.integer(options.bins, "hist: bins", 1, MAX_BINS)
    local from = tracked.of(a)
    if options.range ~= nil then
        local low, high = expect.range(options.range, "hist")
        return hist.count(from, even_edges(low, high, bins or DEFAULT_BINS))
    end

    local found = stats.measure(from)
    if found.count == 0 then
        return without_bins(found)
    end
    local is_exact = found.min > -LARGEST_EXACT and found.max < LARGEST_EXACT
    if not bins and not dtype.is_float(a.dtype) and is_exact then
        return hist.count(from, whole_edges(found.min, found.max))
    end
    return hist.count(from, even_edges(found.min, found.max, bins or DEFAULT_BINS))
end

return hist
