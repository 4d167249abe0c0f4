-- gpu.map: one fused kernel from a C expression over arrays and numbers.
local broadcast = require "gridsh.builtins.broadcast"
local dtype = require "gridsh.dtype"
local elementwise = require "gridsh.builtins.elementwise"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local formula = require "gridsh.builtins.formula"
local memo = require "gridsh.memo"
local native = require "gridsh.native"
local shape = require "gridsh.shape"

local map = {}

local plans = memo.new()

local function promote(so_far, element_type)
    return so_far and dtype.promote(so_far, element_type) or element_type
end

local function read_operand(name, value)
    if not name:find("^[%a_][%w_]*$") then
        errors.refuse("gpu.map: an input cannot be named %q in C", name)
    end
    return type(value) == "number" and { name = name, number = value }
        or { name = name, array = value }
end

---The inputs by name, and then the counts that the expression mentions.
local function read_operands(expression, inputs)
    local operands = {}
    for name, value in pairs(inputs) do
        table.insert(operands, read_operand(name, value))
    end
    table.sort(operands, function(a, b)
        return a.name < b.name
    end)
    for _, name in ipairs { "x", "y" } do
        if inputs[name] == nil and expression:find("%f[%w_]" .. name .. "%f[^%w_]") then
            table.insert(operands, { name = name, type = "i64" })
        end
    end
    return operands
end

local function refuse_shapes(operands, target)
    local shapes = {}
    for _, operand in ipairs(operands) do
        if operand.array then
            table.insert(shapes, ("%s is %s"):format(operand.name, operand.array.shape))
        end
    end
    shapes[#shapes + 1] = target and "out is " .. shape.format(target)
    errors.refuse(
        "gpu.map: %s. From the last axis backwards, each input's extents must be the result's or 1",
        format.list(shapes)
    )
end

local function result_shape(operands, target)
    local extents = target
    for _, operand in ipairs(operands) do
        if operand.array then
            extents = broadcast.shapes(extents or {}, operand.array.shape)
            if not extents or (target and not shape.equal(extents, target)) then
                refuse_shapes(operands, target)
            end
        end
    end
    if not extents then
        errors.refuse("gpu.map: no input is an array, so give an array or a shape as out")
    end
    return extents
end

---Floats all take the widest float type that is called for, and integers their common one, so that
---C's conversions come to what NumPy's would.
---@return string? promoted the type of all the arrays together
local function assign_types(operands, out)
    local promoted, integers
    for _, operand in ipairs(operands) do
        local own = operand.array and operand.array.dtype
        promoted = own and promote(promoted, own) or promoted
        integers = own and not dtype.is_float(own) and promote(integers, own) or integers
    end
    local real = promoted and dtype.is_float(promoted) and promoted or nil
    if out and dtype.is_float(out.dtype) then
        real = promote(real, out.dtype)
    end
    real = elementwise.working_type(real or (promoted and "f64" or "f32"))

    for _, operand in ipairs(operands) do
        if operand.array then
            operand.type = dtype.is_float(operand.array.dtype) and real or integers
        elseif operand.number then
            operand.type = elementwise.number_type(operand.number, real)
        end
    end
    return promoted
end

local function result_type(expression, operands, promoted)
    if promoted and dtype.is_float(promoted) then
        return promoted
    end
    local own = formula.result_type(expression, operands)
    if promoted and not dtype.is_float(own) then
        return promoted
    end
    return promoted and own or "f32"
end

local function plan(expression, inputs, given, extents)
    local operands = read_operands(expression, inputs)
    extents = result_shape(operands, given and given.shape or extents)
    local promoted = assign_types(operands, given)
    local out = given or { shape = extents, dtype = result_type(expression, operands, promoted) }
    return elementwise.plan(expression, operands, out)
end

---Checks the inputs, and describes them.
local function layouts_of(inputs)
    local parts = {}
    for name, value in pairs(inputs) do
        if type(name) ~= "string" then
            errors.refuse("gpu.map: each input needs a name, as in {a = a, b = 2.5}")
        end
        parts[#parts + 1] = name .. "=" .. elementwise.layout(value, "gpu.map: " .. name)
    end
    return table.concat(parts, ",")
end

---@param expression string C
---@param inputs table<string, gridsh.Array|number>?
---@param out (gridsh.Array|integer[]|integer)? an array, which may be an input, or a shape
---@return gridsh.Array
function map.map(expression, inputs, out)
    expect.type(expression, "string", "gpu.map: the expression")
    inputs = inputs or {}
    if type(inputs) ~= "table" then
        expect.refuse(inputs, "gpu.map: the inputs", "a table such as {a = a, b = 2.5}")
    end
    local given = native.is_array(out) and out --[[@as gridsh.Array]] or nil
    local extents = not given and out ~= nil and shape.check(out, "gpu.map: out") or nil
    local target = given and elementwise.layout(given, "gpu.map: out")
        or shape.format(extents or {})

    local key = layouts_of(inputs) .. ";" .. target .. ";" .. expression
    return elementwise.run(plans(key, plan, expression, inputs, given, extents), inputs, given)
end

return map
