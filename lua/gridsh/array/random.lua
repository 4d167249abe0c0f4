-- Random arrays. Each call gives new values, but the sequence is the same in every run and on every
-- device.
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local make = require "gridsh.array.make"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"

local random = {}

-- Automatic seeds start far from the small ones that people choose.
local last_seed = math.mininteger

local function seed_for(owner, options)
    if options.seed ~= nil then
        return expect.integer(options.seed, owner .. ": seed")
    end
    last_seed = last_seed + 1
    return last_seed
end

---Until the result is closed, arrays with no seed of their own follow from this one.
---@param seed integer below 2^32
---@return table
function random.seed_automatically(seed)
    local before = last_seed
    last_seed = math.mininteger // 2 + (seed << 24)
    return setmetatable({}, {
        __close = function()
            last_seed = before
        end,
    })
end

---The least value of a float type that is not below `low`.
local function first_at_least(element_type, low)
    local bits, nearest = native.encode(element_type, low)
    if nearest >= low then
        return nearest
    end
    return (native.decode(element_type, low > 0 and bits + 1 or bits - 1))
end

local function float_arguments(element_type, options)
    local low = expect.finite(options.low or 0, "gpu.rand: low")
    local high = expect.finite(options.high or 1, "gpu.rand: high")
    local lowest = first_at_least(element_type, low)
    if lowest >= high then
        errors.refuse("gpu.rand: no %s lies in [%s, %s)", element_type, low, high)
    end
    return { low, high, lowest, dtype.digits[element_type] }
end

local function integer_arguments(element_type, options)
    local bits = 8 * dtype.size[element_type] - (dtype.is_signed(element_type) and 1 or 0)
    local low = expect.integer(options.low or 0, "gpu.rand: low")
    native.encode(element_type, low) -- raises an error if the type cannot hold it
    if options.high == nil then
        return { low, (1 << bits) - low } -- wraps as the kernel's unsigned span does
    end
    local high = expect.integer(options.high, "gpu.rand: high")
    if high <= low then
        errors.refuse("gpu.rand: no %s lies in [%s, %s)", element_type, low, high)
    end
    native.encode(element_type, high - 1)
    return { low, high - low }
end

---Uniform in [low, high): by default [0, 1) for floats, and every non-negative value for integers.
---@param extents integer|integer[]
---@param element_type string?
---@param options {seed: integer?, low: number?, high: number?, pitched: boolean?}?
---@return gridsh.Array
function random.rand(extents, element_type, options)
    element_type, options =
        make.type_and_options("gpu.rand", element_type, options, { "seed", "low", "high" })
    local is_float = dtype.is_float(element_type)
    local arguments = (is_float and float_arguments or integer_arguments)(element_type, options)
    local a = native.allocate(shape.check(extents, "gpu.rand"), element_type, options.pitched)
    local kernel = is_float and "random_floats" or "random_integers"
    return make.generate(a, kernel, seed_for("gpu.rand", options), table.unpack(arguments))
end

---Normal, with mean 0 and standard deviation 1.
---@param extents integer|integer[]
---@param element_type string?
---@param options {seed: integer?, pitched: boolean?}?
---@return gridsh.Array
function random.randn(extents, element_type, options)
    element_type, options = make.type_and_options("gpu.randn", element_type, options, { "seed" })
    if not dtype.is_float(element_type) then
        errors.refuse("gpu.randn: the type must be a float, not %s", element_type)
    end
    local a = native.allocate(shape.check(extents, "gpu.randn"), element_type, options.pitched)
    return make.generate(a, "random_normal", seed_for("gpu.randn", options))
end

return random
