-- a:hist(): how an array's values are distributed.
local colour = require "gridsh.util.colour"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local memo = require "gridsh.util.memo"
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
-- As in the kernel.
local EXTRA_SLOTS, LANES, BY_VALUE_BYTES = 4, 32, 256 * 32 * 4
-- Four blocks with tables of the first size share a multiprocessor. Any card allows the second.
local GOOD_TABLE_BYTES, MAX_TABLE_BYTES = 36 << 10, 48 << 10
local LARGEST_EXACT = 1 << 52
local LONGEST_BAR, SHORTEST_BAR = 50, 10
local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

local plans = memo.new()
-- Whether the last histogram ran to its end, and so left zeros in the totals.
local are_totals_clear = false
-- Host memory where a kernel leaves the totals. A download takes as long as reading 20 MB does on a
-- large GPU.
local reply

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

local Histogram = { result_type = "hist" }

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

---@class gridsh.Bins
---@field low number
---@field high number
---@field count integer
---@field half_step number halved, because high - low may overflow
---@field step integer? if each bin is of whole numbers

---@param low number
---@param high number
---@param count integer
---@return gridsh.Bins
function hist.even_bins(low, high, count)
    low, high = low + 0.0, high + 0.0
    if low == high then
        low, high = low - 0.5, high + 0.5
    end
    return { low = low, high = high, count = count, half_step = (high / 2 - low / 2) / count }
end

---Each bin spans equally many whole numbers, since uneven bins would show false peaks.
local function whole_bins(low, high)
    local step = integers.divide_up(high - low + 1, MAX_WHOLE_BINS)
    local count = integers.divide_up(high - low + 1, step)
    return { low = low, high = low + count * step, count = count, half_step = step / 2, step = step }
end

---The kernel works out the same.
local function edges_of(bins)
    local low, high, edges = bins.low, bins.high, { bins.low }
    for i = 1, bins.count - 1 do
        edges[i + 1] = bins.step and low + i * bins.step
            or math.max(low, math.min(2 * (low / 2 + i * bins.half_step), high))
    end
    edges[bins.count + 1] = high
    return edges
end

local function plan_for(element_type, count)
    local real = dtype.promote(element_type, "f32")
    local counts, bounds = 4 * (count + EXTRA_SLOTS), dtype.size[real] * (count + 1)
    local plan, copies = { has_bounds = false, shared = counts }, 1
    if dtype.size[element_type] == 1 then
        plan.shared = BY_VALUE_BYTES
    elseif counts + bounds <= MAX_TABLE_BYTES then
        copies = integers.power_of_two(GOOD_TABLE_BYTES // (counts + bounds) // 2 + 1, LANES)
        plan.has_bounds, plan.shared = true, copies * (counts + bounds)
    end
    plan.kernel = ("hist<%s, %s, %d>"):format(real, element_type, copies)
    return plan
end

local function start_counting(from, bins, totals)
    local element_type = from.array.dtype
    local plan = plans(element_type .. " " .. bins.count, plan_for, element_type, bins.count)
    local function run(geometry, ...)
        geometry = { grid = geometry.grid, block = geometry.block, shared = plan.shared }
        library.run("support/hist", plan.kernel, geometry, totals, ...)
    end
    run(tracked.scan(from, bins.low, bins.high, bins.half_step, bins.count, plan.has_bounds))
end

---@param from gridsh.Tracked
---@param bins gridsh.Bins
---@return gridsh.Histogram
function hist.count(from, bins)
    local totals = library.scratch("hist", "u64", MAX_BINS + EXTRA_SLOTS)
    if not are_totals_clear then
        native.fill_bytes(totals, 0)
    end
    are_totals_clear = false
    start_counting(from, bins, totals)
    local slots = bins.count + EXTRA_SLOTS
    reply = reply or native.allocate_mapped({ MAX_BINS + EXTRA_SLOTS }, "u64")
    library.run("support/hist", "move_totals<u64>", library.along_x(slots), reply, totals, slots)

    -- Whatever needs no counts is done while the device works.
    local result = { edges = edges_of(bins) }
    local size, layout = from.array.size, ("j"):rep(bins.count)
    local bytes = native.read_mapped(reply, 8 * slots)
    are_totals_clear = true

    local counts = { layout:unpack(bytes, 9) }
    result.below = ("j"):unpack(bytes)
    result.above, result.nan, result.inf = ("jjj"):unpack(bytes, table.remove(counts))
    local counted = result.below + result.above + result.nan + result.inf
    for i = 1, bins.count do
        counted = counted + counts[i]
    end
    result.counts, result.unwritten = counts, size - counted
    return setmetatable(result, Histogram)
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
        return hist.count(from, hist.even_bins(low, high, bins or DEFAULT_BINS))
    end

    local found = stats.measure(from)
    if found.count == 0 then
        return without_bins(found)
    end
    local is_exact = found.min > -LARGEST_EXACT and found.max < LARGEST_EXACT
    if not bins and not dtype.is_float(a.dtype) and is_exact then
        return hist.count(from, whole_bins(found.min, found.max))
    end
    return hist.count(from, hist.even_bins(found.min, found.max, bins or DEFAULT_BINS))
end

return hist
