-- Whether a wrong array is its answer with every value changed alike: scaled, or offset.
-- Each probe allows a range of factors or amounts, and the plainest number in all of them is tested.
local dtype = require "gridsh.util.dtype"
local lists = require "gridsh.util.lists"
local words = require "gridsh.util.words"

local changes = {}

-- A change, and the spread of the values, must be this many times what the test lets pass.
local CLEAR = 4
local MOST_TESTS, LARGEST_EXACT, HAIR = 4, 2 ^ 53, 1e-6
local SIMPLE_PRODUCT, LARGEST_TERM = 1000, 1 << 24

-- How the magnitude before rounding may differ from an integer, in the output and in the answer.
local EXACT, CUT, NEAREST, EITHER = { 0, 0 }, { 0, 1 }, { -0.5, 0.5 }, { -1, 1 }
local ROUNDINGS = {
    { CUT, EXACT },
    { NEAREST, EXACT },
    { CUT, CUT },
    { NEAREST, NEAREST },
    { EITHER, EXACT }, -- last, since its wider range may hold a simpler ratio than the true one
}

---The relative error of a few roundings to the narrower of the two types.
local function precision(held)
    local digits = math.min(
        dtype.digits[held.actual.dtype] or dtype.digits.f64,
        dtype.digits[held.expected.dtype] or dtype.digits.f64
    )
    return 2.0 ^ (2 - digits)
end

---@return number? low nil if the ranges have nothing in common
---@return number? high
local function common_range(probes, range_of)
    local low, high = -math.huge, math.huge
    for _, probe in ipairs(probes) do
        local from, to = range_of(probe)
        if from then
            low, high = math.max(low, math.min(from, to)), math.min(high, math.max(from, to))
        end
    end
    if low <= high and high - low < math.huge then
        return low, high
    end
end

---Narrows a range to what the probes show, since a tolerance is mostly far wider than the noise.
local function as_seen(probes, low, high, range_of)
    local least, greatest = math.huge, -math.huge
    for _, probe in ipairs(probes) do
        local from, to = range_of(probe)
        if from then
            least, greatest = math.min(least, from, to), math.max(greatest, from, to)
        end
    end
    if least > high or greatest < low then
        return low, high
    end
    return math.max(low, least), math.min(high, greatest)
end

local function shortest_decimal(low, high)
    for digits = 1, 17 do
        local number = tonumber(("%." .. digits .. "g"):format((low + high) / 2)) or low
        if number >= low and number <= high then
            return math.tointeger(number) or number, digits
        end
    end
    return low, 17
end

---The fraction with the smallest terms in a positive range, by continued fractions.
local function simplest_ratio(low, high)
    local top, bottom, top_before, bottom_before = 1, 0, 0, 1
    while low < LARGEST_TERM and math.max(top, bottom) < LARGEST_TERM do
        local is_last = math.ceil(low) <= high
        local whole = is_last and math.ceil(low) or math.floor(low)
        top, top_before = whole * top + top_before, top
        bottom, bottom_before = whole * bottom + bottom_before, bottom
        if is_last then
            return top, bottom
        end
        low, high = 1 / (high - whole), 1 / (low - whole)
    end
end

---@return number factor
---@return string name "2", "1/3", "1.41421"
local function plainest_factor(low, high)
    if high < 0 then
        local factor, name = plainest_factor(-high, -low)
        return -factor, "-" .. name
    end
    local top, bottom = simplest_ratio(low, high)
    if top and bottom == 1 then
        return top, tostring(top)
    elseif top then
        -- Some 1/n or (n - 1)/n lies in any range that is wider than the gaps between them.
        local is_singled_out = CLEAR * bottom * bottom * (high - low) < 1
        local is_of_a_count = is_singled_out and (top == 1 or math.abs(top - bottom) == 1)
        if top * bottom <= SIMPLE_PRODUCT or is_of_a_count then
            return top / bottom, ("%d/%d"):format(top, bottom)
        end
    end
    local factor, digits = shortest_decimal(low, high)
    return factor, words.number(factor, digits)
end

---A guess, with the likeness that it would show.
local function scaling(factor, name, remark)
    local how = ("times %s%s"):format(name, remark)
    return { factor = factor, likeness = { id = "scaled", factor = factor, how = how } }
end

local function is_clear_factor(low, high)
    local width = high - low
    return low * high > 0 and math.abs((low + high) / 2 - 1) > CLEAR * width / 2
end

local function guess_factor(held, probes)
    local noise = precision(held)
    local rtol, atol = math.max(held.allowed.rtol, noise), held.allowed.atol
    local function ratios(relative, absolute)
        return function(probe)
            local slack = absolute + relative * math.abs(probe.expected)
            if math.abs(probe.expected) > slack then
                return probe.got / (probe.expected - slack), probe.got / (probe.expected + slack)
            end
        end
    end
    local low, high = common_range(probes, ratios(rtol, atol))
    if not (low and is_clear_factor(low, high)) then
        return nil
    end
    local factor, name = plainest_factor(as_seen(probes, low, high, ratios(noise, 0)))
    local guess = scaling(factor, name, "")
    guess.rtol, guess.atol = rtol, atol
    return guess
end

local function rounded_ratios(of_got, of_expected, sign)
    return function(probe)
        local got, expected = math.abs(probe.got), math.abs(probe.expected)
        if expected + of_expected[1] > 0 then
            got = probe.got * probe.expected * sign < 0 and -got or got
            return sign * (got + of_got[1] - HAIR) / (expected + of_expected[2]),
                sign * (got + of_got[2] + HAIR) / (expected + of_expected[1])
        end
    end
end

---Rounding leaves different amounts over. The same amount everywhere was added.
local function leaves_one_amount(probes, factor)
    local first = probes[1].got - factor * probes[1].expected
    return lists.all(probes, function(probe)
        return math.abs(probe.got - factor * probe.expected - first) < HAIR
    end)
end

local function guess_rounded_factor(held, probes)
    local product = 0
    for _, probe in ipairs(probes) do
        product = product + probe.got * probe.expected
    end
    local sign = product < 0 and -1 or 1
    for _, rounding in ipairs(ROUNDINGS) do
        local is_answer_rounded = rounding[2] ~= EXACT
        local low, high = common_range(probes, rounded_ratios(rounding[1], rounding[2], sign))
        local applies = not (is_answer_rounded and dtype.is_float(held.expected.dtype))
        if applies and low and is_clear_factor(low, high) then
            local factor, name = plainest_factor(low, high)
            local slack = math.max(1, is_answer_rounded and math.abs(factor) or 0) + HAIR
            local is_clear = lists.any(probes, function(probe)
                return math.abs(probe.got - probe.expected) > CLEAR * slack
            end)
            if is_clear and not leaves_one_amount(probes, factor) then
                local guess = scaling(factor, name, ", to within rounding")
                guess.rtol, guess.atol = 0, slack / math.abs(factor)
                return guess
            end
        end
    end
end

local function guess_amount(held, probes)
    local noise = precision(held)
    local is_whole = not (dtype.is_float(held.actual.dtype) or dtype.is_float(held.expected.dtype))
    noise = is_whole and 0 or noise
    local rtol, atol = math.max(held.allowed.rtol, noise), held.allowed.atol
    local function amounts(relative, absolute)
        return function(probe)
            local amount = probe.got - probe.expected
            local slack = absolute + relative * math.abs(probe.expected) + noise * math.abs(amount)
            return amount - slack, amount + slack
        end
    end
    local low, high = common_range(probes, amounts(rtol, atol))
    if not low or math.abs(low + high) <= CLEAR * (high - low) then
        return nil
    end
    local amount, digits = shortest_decimal(as_seen(probes, low, high, amounts(noise, 0)))
    local how = ("%s %s"):format(
        amount > 0 and "plus" or "minus",
        words.number(math.abs(amount), digits)
    )
    local likeness = { id = "offset", amount = amount, how = how }
    atol = atol + noise * math.abs(amount)
    return { amount = amount, rtol = rtol, atol = atol, likeness = likeness }
end

---Values that hardly vary fit a factor and an amount alike, and so show neither.
local function is_telling(held, guess, outcome)
    local factor, amount = math.abs(guess.factor or 1), guess.amount or 0
    local largest = math.max(math.abs(outcome.least - amount), math.abs(outcome.greatest - amount))
    local has_lost_digits = not dtype.is_float(held.actual.dtype)
        and largest + math.abs(amount) > LARGEST_EXACT
    return outcome.mended >= held.fewest
        and outcome.greatest - outcome.least > CLEAR * (guess.atol * factor + guess.rtol * largest)
        and not has_lost_digits
end

local function is_finite(probe)
    return math.abs(probe.got) < math.huge and math.abs(probe.expected) < math.huge
end

---An element that refutes a guess joins the probes, and so narrows the next guess.
local function fit(held, probes, core, make_guess)
    probes = lists.filter(probes, is_finite)
    for _ = 1, MOST_TESTS do
        local guess = probes[1] and make_guess(held, probes)
        if not guess then
            return nil
        end
        guess.axes = core
        local outcome = held:test(guess)
        if outcome.core_misses == 0 then
            return is_telling(held, guess, outcome) and guess.likeness or nil
        end
        local refuting = held:read({ outcome.last_core_miss })[1]
        if
            not is_finite(refuting) or lists.contains(lists.pluck(probes, "index"), refuting.index)
        then
            return nil
        end
        table.insert(probes, refuting)
    end
end

local function is_in_core(core, index)
    for axis, at in ipairs(words.indices(lists.pluck(core, "extent"), index)) do
        if at < core[axis].low or at >= core[axis].high then
            return false
        end
    end
    return true
end

---@param held gridsh.LikenessEvidence
---@param axes gridsh.GuessAxis[]? only their core has to fit; by default every element does
---@return gridsh.Likeness[] fits
function changes.fitting(held, axes)
    local core = axes
        and lists.map(axes, function(axis)
            return { extent = axis.extent, low = axis.low, high = axis.high }
        end)
    local probes = lists.filter(held.probes, function(probe)
        return not core or is_in_core(core, probe.index)
    end)
    local scaled = fit(held, probes, core, guess_factor)
    if not scaled and not dtype.is_float(held.actual.dtype) then
        scaled = fit(held, probes, core, guess_rounded_factor)
    end
    return lists.append({ scaled }, { (fit(held, probes, core, guess_amount)) })
end

return changes
