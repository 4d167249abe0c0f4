-- The `expect` of a configuration: what the outputs should hold, by parameter name.
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local native = require "gridsh.native"
local shape = require "gridsh.shape"

local expected = {}

---@class gridsh.Expectation
---@field param integer?
---@field name string
---@field array gridsh.Array the argument
---@field reference gridsh.Array
---@field is_skipped boolean?
---@field own_nans integer? elements in which the reference does not match itself
---@field scale number? the magnitude that `atol` is a share of, once that is known

local function number_of(plan, name)
    local names = {}
    for number, param in ipairs(plan.kernel.params) do
        if native.pointee(plan.arguments[number]) then
            if param.name == name then
                return number
            end
            table.insert(names, param.name)
        end
    end
    local problem =
        "expect goes by parameter name, as in {%s = reference}, and %s has no array named %s. It has %s"
    errors.refuse(
        problem,
        names[1] or "out",
        plan.kernel.name,
        name,
        names[1] and format.list(names) or "none"
    )
end

---@param plan gridsh.Plan
---@return gridsh.Expectation[] in the order of the parameters
function expected.list(plan)
    local list = {}
    for name, reference in pairs(expect.type(plan.config.expect or {}, "table", "expect")) do
        local number = number_of(plan, name)
        local a = assert(native.pointee(plan.arguments[number]))
        expect.array(reference, "expect: " .. name)
        if not shape.equal(a.shape, reference.shape) then
            errors.refuse(
                "expect: `%s` is %s, but its reference is %s",
                name,
                a.shape,
                reference.shape
            )
        end
        reference = reference == a and a:copy() or reference
        table.insert(list, { param = number, name = name, array = a, reference = reference })
    end
    table.sort(list, function(a, b)
        return a.param < b.param
    end)
    return list
end

-- Sums in another order differ by about this much of the largest value.
local TOLERANCES = { f16 = 1e-2, bf16 = 5e-2, f32 = 1e-4, f64 = 1e-10 }
-- A largest value above this, and far from the rest, stands for "none" as FLT_MAX or 1e9 often do.
local LEAST_MARKER, MARKER_GAP = 1e9, 1e3

local function largest_magnitude(a)
    local stats = a:stats()
    local largest = math.max(math.abs(stats.min or 0), math.abs(stats.max or 0))
    return largest < math.huge and largest or 0
end

local function scale_of(reference)
    local largest = largest_magnitude(reference)
    if largest < LEAST_MARKER then
        return largest
    end
    local inputs = { a = reference, top = largest }
    local rest <close> = require("gridsh.builtins.map").map("fabs(a) < top ? a : 0", inputs)
    local next_largest = largest_magnitude(rest)
    return next_largest * MARKER_GAP < largest and next_largest or largest
end

---How an output differs from its reference, within the configuration's `rtol` and `atol`.
---@param expectation gridsh.Expectation
---@param config gridsh.Config
---@return gridsh.Diff
function expected.compare(expectation, config)
    local a, reference = expectation.array, expectation.reference
    local usual = math.max(TOLERANCES[a.dtype] or 0, TOLERANCES[reference.dtype] or 0)
    if usual > 0 and config.atol == nil and not expectation.scale then
        expectation.scale = scale_of(reference)
    end
    local atol = config.atol or usual / 10 * (expectation.scale or 0)
    return require("gridsh.look.diff").of(
        a,
        reference,
        { rtol = config.rtol or usual, atol = atol, picture = false }
    )
end

return expected
