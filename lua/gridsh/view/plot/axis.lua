-- An axis of a plot: its ends, its ticks, and where along it a value lies.
local axis = {}

---What the data and the options ask of an axis.
---@class gridsh.Extent
---@field is_log boolean
---@field low number
---@field high number
---@field is_whole boolean all values are whole numbers
---@field is_binary boolean all values are powers of two
---@field range number[]? the ends, if the user gave them
---@field label string?

---@class gridsh.PlotAxis
---@field place fun(value: number): number from 0 at the low end to 1 at the high end
---@field ticks {place: number, text: string}[]
---@field minor number[] the places of unlabelled ticks

local SLACK, LARGEST, SMALLEST = 1e-9, 1.7976931348623157e308, 1e-300
-- Values that are closer than this share of their size count as one.
local RESOLUTION = 1e-13
local DECIMAL_SUFFIXES, BINARY_SUFFIXES = { "k", "M", "G", "T" }, { "Ki", "Mi", "Gi", "Ti" }

---@param is_log boolean
---@return gridsh.Extent
function axis.new_extent(is_log)
    return {
        is_log = is_log,
        low = math.huge,
        high = -math.huge,
        is_whole = true,
        is_binary = true,
    }
end

---@param extent gridsh.Extent
---@param value number finite, and above 0 on a log axis
function axis.include(extent, value)
    extent.low, extent.high = math.min(extent.low, value), math.max(extent.high, value)
    extent.is_whole = extent.is_whole and value % 1 == 0
    if extent.is_binary then
        local whole = math.tointeger(value)
        extent.is_binary = whole ~= nil and whole > 0 and whole & (whole - 1) == 0
    end
end

local function exponent_of(value)
    return math.floor(math.log(math.abs(value), 10) + SLACK)
end

local function trimmed(value, decimals)
    local text = ("%%.%df"):format(math.max(decimals, 0)):format(value)
    return text:find("%.") and text:gsub("%.?0*$", "") or text
end

---@param unit number the size of the last digit that matters
---@param largest number of the axis, so that all its labels are written alike
local function decimal_text(value, unit, largest)
    if value == 0 then
        return "0"
    end
    local exponent, last = exponent_of(value), exponent_of(unit)
    local group = exponent // 3
    if largest >= 1e4 and DECIMAL_SUFFIXES[group] and 3 * group - last <= 2 then
        return trimmed(value / 1000 ^ group, 3 * group - last) .. DECIMAL_SUFFIXES[group]
    elseif exponent >= -4 and exponent < 15 then
        return trimmed(value, -last)
    end
    local digits, power = ("%%.%de")
        :format(math.max(exponent - last, 0))
        :format(value)
        :match("(.*)e(.*)")
    return ("%se%d"):format(trimmed(tonumber(digits), exponent - last), tonumber(power))
end

local function binary_text(exponent)
    local suffix = BINARY_SUFFIXES[exponent // 10]
    if exponent < 10 or suffix then
        return ("%d%s"):format(1 << exponent % 10, suffix or "")
    end
    return "2^" .. exponent
end

---The least of 1, 2, 5, 10, 20, ... and 0.5, 0.2, ... that reaches `least`.
local function round_step(least)
    local power = 10.0 ^ exponent_of(math.max(least, SMALLEST / 1e20))
    for _, multiple in ipairs { 1, 2, 5 } do
        if multiple * power >= least * (1 - SLACK) then
            return multiple * power
        end
    end
    return 10 * power
end

---The whole numbers from `low` to `high`; with `extends`, also the next beyond each.
local function whole_span(low, high, extends)
    if extends then
        return math.floor(low + SLACK), math.ceil(high - SLACK)
    end
    return math.ceil(low - SLACK), math.floor(high + SLACK)
end

local function linear_ticks(low, high, most, extends, is_whole)
    local step = round_step(high / most - low / most)
    step = is_whole and math.max(step, 1) or step
    local first, last = whole_span(low / step, high / step, extends)
    local ticks, largest = {}, math.max(math.abs(low), math.abs(high))
    for multiple = first, last do
        local value = multiple * step
        if math.abs(value) < math.huge then
            table.insert(ticks, { value = value, text = decimal_text(value, step, largest) })
        end
    end
    return ticks
end

local function power_ticks(base, low, high, most, extends)
    local from, to = math.log(low, base), math.log(high, base)
    local stride = math.max(math.ceil((to - from) / most), 1)
    stride = stride > 3 and math.tointeger(round_step(stride)) or stride
    local first, last = whole_span(from / stride, to / stride, extends and stride == 1)
    local ticks = {}
    for exponent = first * stride, last * stride, stride do
        local value = base ^ exponent
        if value > 0 and value < math.huge then
            local text = base == 2 and binary_text(exponent) or decimal_text(value, value, high)
            table.insert(ticks, { value = value, text = text })
        end
    end
    return ticks
end

---Each of `multiples` times each power of ten, from `low` to `high`.
local function within_decades(multiples, low, high)
    local values = {}
    for exponent = exponent_of(low), exponent_of(high) do
        for _, multiple in ipairs(multiples) do
            local value = multiple * 10.0 ^ exponent
            if value >= low * (1 - SLACK) and value / (1 + SLACK) <= high then
                table.insert(values, value)
            end
        end
    end
    return values
end

local function log_ticks(extent, low, high, most, extends)
    if extent.is_binary and low >= 1 and high >= 4 * low then
        return power_ticks(2, low, high, most, extends)
    elseif high < 8 * low then
        return linear_ticks(low, high, most, false, extent.is_whole)
    end
    local values = within_decades({ 1, 2, 5 }, low, high)
    if #values > most + 1 and high >= 100 * low then
        return power_ticks(10, low, high, most, extends)
    end
    local ticks = {}
    for i, value in ipairs(values) do
        ticks[i] = { value = value, text = decimal_text(value, value, high) }
    end
    return ticks
end

---The low and high ends of the axis. If all the values are equal, they get room on both sides.
local function ends_of(extent)
    local low, high = table.unpack(extent.range or { extent.low, extent.high })
    local size = math.max(math.abs(low + 0.0), math.abs(high + 0.0))
    if high - (low + 0.0) > math.max(size * RESOLUTION, SMALLEST) then
        return low + 0.0, high + 0.0
    elseif extent.is_log then
        return low / 2 > 0 and low / 2 or low, math.min(high * 2.0, LARGEST)
    end
    local room = size > SMALLEST and size / 10 or 1
    room = extent.is_whole and math.max(room, 1) or room
    return math.max(low - room, -LARGEST), math.min(high + room, LARGEST)
end

---A linear axis measures halved values, because the distance between its ends may overflow.
local function half(value)
    return value / 2
end

---@param extent gridsh.Extent
---@param most integer about how many intervals there is room for
---@param ends_on_ticks boolean whether it may be stretched to the next tick at each end
---@return gridsh.PlotAxis
function axis.fit(extent, most, ends_on_ticks)
    local low, high = ends_of(extent)
    local extends = ends_on_ticks and not extent.range
    local ticks = extent.is_log and log_ticks(extent, low, high, most, extends)
        or linear_ticks(low, high, most, extends, extent.is_whole and not extent.range)
    if #ticks < 2 and most < 20 then
        return axis.fit(extent, most + 1, ends_on_ticks)
    end
    for _, tick in ipairs(ticks) do
        low, high = math.min(low, tick.value), math.max(high, tick.value)
    end

    local measure = extent.is_log and math.log or half
    local start, length = measure(low), measure(high) - measure(low)
    local fitted = { ticks = ticks, minor = {} }
    function fitted.place(value)
        return (measure(value) - start) / length
    end
    for _, tick in ipairs(ticks) do
        tick.place = fitted.place(tick.value)
    end
    if extent.is_log and not extent.is_binary and high <= low * 10.0 ^ most then
        for i, value in ipairs(within_decades({ 2, 3, 4, 5, 6, 7, 8, 9 }, low, high)) do
            fitted.minor[i] = fitted.place(value)
        end
    end
    return fitted
end

return axis
