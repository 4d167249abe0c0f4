-- The inputs of a test. Each array is made by running a line of Lua, so the line that the user is
-- given to paste cannot make anything else.
local diff = require "gridsh.verify.diff"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local literal = require "gridsh.check.sweep.literal"
local make = require "gridsh.array.make"
local random = require "gridsh.array.random"
local shape = require "gridsh.util.shape"
local tolerance = require "gridsh.verify.tolerance"

local fillings = {}

---The first is the plainest.
fillings.NAMES = {
    "uniform",
    "mixed",
    "negative",
    "tied",
    "large",
    "rising",
    "zero",
    "large negative",
    "falling",
}

local SCOPE = { gpu = { rand = random.rand, full = make.full, arange = make.arange } }

-- Past these, exp overflows or gives 0, while sums and products of a few inputs stay finite.
local LARGE = { f16 = { 12, 16 }, bf16 = { 112, 200 }, f32 = { 110, 200 }, f64 = { 760, 1000 } }

---Where the values of a filling lie: from `low` up to, but without, `high`.
---@class gridsh.Spread
---@field low number
---@field high number
---@field is_whole boolean? floats too are whole numbers, whose sums cancel with no rounding

---@return gridsh.Spread
local function float_spread(name, element_type)
    local least, most = table.unpack(LARGE[element_type])
    local spreads = {
        mixed = { low = -9, high = 10, is_whole = true },
        negative = { low = -1, high = 0 },
        tied = { low = 1, high = 3, is_whole = true },
        large = { low = least, high = most },
        zero = { low = 0, high = 1, is_whole = true },
        ["large negative"] = { low = -most, high = -least },
    }
    return spreads[name] or { low = 0, high = 1 }
end

local function integer_limits(element_type)
    local bits = math.min(8 * dtype.size[element_type], 62)
    if dtype.is_signed(element_type) then
        return -(1 << bits - 1), 1 << bits - 1
    end
    return 0, 1 << bits
end

---Wide integers stay small enough for a sum of thousands to fit.
---@return gridsh.Spread
local function integer_spread(name, element_type)
    local least, most = integer_limits(element_type)
    local top = math.min(most, 1024)
    local spreads = {
        mixed = { low = math.max(least, -9), high = 10 },
        negative = least < 0 and { low = -100, high = 0 },
        tied = { low = 1, high = 3 },
        large = { low = top // 2, high = top },
        zero = { low = 0, high = 1 },
        ["large negative"] = least < 0 and { low = -top, high = -top // 2 },
    }
    return spreads[name] or { low = 1, high = most <= 256 and most or 100 }
end

---A filling that does not fit into the user's range takes the like part of that range.
---@return gridsh.Spread
local function confine(spread, name, low, high, element_type)
    local is_float = dtype.is_float(element_type)
    local is_extreme = name:find("large") ~= nil
    if name == "uniform" or name == "rising" or name == "falling" then
        return { low = low, high = high }
    elseif spread.low >= low and spread.high <= high and not is_extreme then
        return spread
    end
    local part = is_float and (high - low) / 4 or math.max((high - low) // 4, 1)
    local spacing = is_float and math.max(-low, high) * 2.0 ^ (2 - dtype.digits[element_type]) or 0
    if name == "mixed" or part < spacing then
        return { low = low, high = high }
    elseif name == "large" then
        return { low = high - part, high = high }
    elseif name == "zero" or name == "tied" then
        local first = math.ceil(low)
        local stop = math.min(first + (name == "tied" and 2 or 1), math.ceil(high))
        return first < stop and { low = first, high = stop, is_whole = true }
            or { low = low, high = high }
    end
    return { low = low, high = low + part }
end

local function read_range(options, element_type)
    local check = dtype.is_float(element_type) and expect.finite or expect.integer
    if options.high == nil then
        errors.refuse("input: give `high` as well as `low`; the values are in [low, high)")
    end
    local low, high = check(options.low or 0, "input: low"), check(options.high, "input: high")
    if low >= high then
        errors.refuse("input: no %s lies in [%s, %s)", element_type, low, high)
    end
    return low, high
end

local function ramp(name, extents, element_type, spread)
    local size, low, high = shape.size(extents), spread.low, spread.high
    local is_float = dtype.is_float(element_type)
    local step = is_float and (high - low) / (size + 1) or (high - 1 - low) / math.max(size - 1, 1)
    local first = is_float and low + step or low + 0.25 -- the fraction is cut off
    if name == "falling" then
        first, step = first + step * (size - 1), -step
    end
    if not is_float and low < 0 then -- cutting rounds towards 0, and must not reach `high`
        first = first - 0.5
    end
    local text = '(gpu.arange(%s, "f64") * %s + %s):astype("%s")'
    return text:format(literal.of(extents), literal.of(step), literal.of(first), element_type)
end

local function spell(name, extents, element_type, spread, options)
    local pitched = options.pitched and ", pitched = true" or ""
    local is_float = dtype.is_float(element_type)
    local is_whole = spread.is_whole or not is_float
    -- A narrow float could round a ramp's end out of a range that the user has given.
    local may_ramp = not options.pitched and not (options.high and dtype.size[element_type] == 2)
    if (name == "rising" or name == "falling") and may_ramp then
        return ramp(name, extents, element_type, spread)
    end
    local is_converted = is_float and is_whole
    local text = ('gpu.rand(%s, "%s", {seed = %d, low = %s, high = %s%s})'):format(
        literal.of(extents),
        is_converted and "i64" or element_type,
        options.seed,
        literal.of(spread.low),
        literal.of(spread.high),
        pitched
    )
    if is_whole and spread.high - spread.low == 1 then
        local rest = options.pitched and ", {pitched = true}" or ""
        return ('gpu.full(%s, %d, "%s"%s)'):format(
            literal.of(extents),
            spread.low,
            element_type,
            rest
        )
    end
    return is_converted and ('%s:astype("%s")'):format(text, element_type) or text
end

local function follow(recipe)
    return assert(load("return " .. recipe, "=input", "t", SCOPE))()
end

---A launch function may change an array after `input` has made it.
---@param recipe string
---@param a gridsh.Array
---@return boolean
function fillings.still_makes(recipe, a)
    local fresh <close> = follow(recipe)
    return diff.within(a, fresh, tolerance.EXACT).count == 0
end

---The function `input` of one run.
---@param name string the filling
---@param seed integer
---@param recipes table<gridsh.Array, string> gets the Lua that makes each array
---@return fun(extents: integer|integer[], element_type: string?, options: table?): gridsh.Array
function fillings.maker(name, seed, recipes)
    return function(extents, element_type, options)
        element_type, options =
            make.type_and_options("input", element_type, options, { "low", "high" })
        extents = shape.check(extents, "input")
        local is_float = dtype.is_float(element_type)
        local spread = (is_float and float_spread or integer_spread)(name, element_type)
        if options.low ~= nil or options.high ~= nil then
            local low, high = read_range(options, element_type)
            spread = confine(spread, name, low, high, element_type)
        end
        seed = seed + 1
        local settings = { seed = seed, pitched = options.pitched, high = options.high }
        local recipe = spell(name, extents, element_type, spread, settings)
        local a = follow(recipe)
        recipes[a] = recipe
        return a
    end
end

return fillings
