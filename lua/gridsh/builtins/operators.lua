-- + - * / ^ on arrays. Each is one gpu.map kernel, with NumPy's types.
local broadcast = require "gridsh.builtins.broadcast"
local dtype = require "gridsh.util.dtype"
local elementwise = require "gridsh.builtins.elementwise"
local errors = require "gridsh.util.errors"
local memo = require "gridsh.util.memo"
local native = require "gridsh.native"

local operators = {}

local plans = memo.new()

-- By exponent. pow() is many times slower than these expressions, and is not exact.
local POWERS = { [-1] = "1 / a", [0.5] = "sqrt(a)", [1] = "a", [2] = "a * a" }

local function result_shape(operator, a, b)
    if not (a.array and b.array) then
        return (a.array or b.array).shape
    end
    return broadcast.shapes(a.array.shape, b.array.shape)
        or errors.refuse(
            "the shapes on either side of %s, %s and %s, do not fit: from the last axis "
                .. "backwards, extents must be equal or 1",
            operator,
            a.array.shape,
            b.array.shape
        )
end

---A Lua number takes the array's type, unless it is a float and the array's elements are not.
local function result_type(operator, a, b)
    local promoted = dtype.promote((a.array or b.array).dtype, (b.array or a.array).dtype)
    local needs_float = operator == "/" or math.type(a.number or b.number or 0) == "float"
    return needs_float and not dtype.is_float(promoted) and "f64" or promoted
end

local function check_range(operator, number, element_type)
    if not pcall(native.encode, element_type, number) then
        errors.refuse(
            "%s: %d is outside the range of %s; convert the array with astype, or write %d.0",
            operator,
            number,
            element_type,
            number
        )
    end
end

local function expression_for(operator, exponent, element_type)
    if operator ~= "^" then
        return ("a %s b"):format(operator)
    elseif dtype.is_float(element_type) then
        return POWERS[exponent] or "pow(a, b)"
    elseif exponent and exponent < 0 then
        errors.refuse("^: integers have no negative powers; write %d.0 for floats", exponent)
    end
    return "integer_power(a, b)"
end

local function plan(expression, operator, a, b, element_type)
    local out = { shape = result_shape(operator, a, b), dtype = element_type }
    return elementwise.plan(expression, { a, b }, out)
end

---@param operator "+"|"-"|"*"|"/"|"^"
---@param left any an array or a number
---@param right any
---@return gridsh.Array
function operators.apply(operator, left, right)
    local layouts = elementwise.layout(left, "the left side of " .. operator)
        .. ","
        .. elementwise.layout(right, "the right side of " .. operator)
    local a, b = elementwise.operand("a", left), elementwise.operand("b", right)
    local element_type, number = result_type(operator, a, b), a.number or b.number
    local working_type = elementwise.working_type(element_type)
    if number and dtype.is_float(element_type) then
        working_type = elementwise.number_type(number + 0.0, working_type)
    elseif number then
        check_range(operator, number, element_type)
    end
    a.type, b.type = working_type, working_type

    local expression = expression_for(operator, b.number, element_type)
    local planned = plans(layouts .. expression, plan, expression, operator, a, b, element_type)
    return elementwise.run(planned, { a = left, b = right })
end

return operators
