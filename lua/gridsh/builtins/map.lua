-- gpu.map: one fused kernel from a C expression over arrays and numbers.
local broadcast = require "gridsh.builtins.broadcast"
local dtype = require "gridsh.util.dtype"
local elementwise = require "gridsh.builtins.elementwise"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local map_source = require "gridsh.builtins.map_source"
local lists = require "gridsh.util.lists"
local memo = require "gridsh.util.memo"
local native = require "gridsh.native"
local patterns = require "gridsh.util.patterns"
local shape = require "gridsh.util.shape"

local map = {}

local plans = memo.new()

local function promote(so_far, element_type)
    return so_far and dtype.promote(so_far, element_type) or element_type
end

---The inputs, sorted by name, and then the counters x and y if the expression uses them.
local function read_operands(expression, inputs)
    local operands = {}
    for _, name in ipairs(lists.sorted_keys(inputs)) do
        if not name:find("^[%a_][%w_]*$") then
            errors.refuse("gpu.map: an input cannot be named %q in C", name)
        end
        table.insert(operands, elementwise.operand(name, inputs[name]))
    end
    for _, name in ipairs { "x", "y" } do
        if inputs[name] == nil and expression:find(patterns.word(name)) then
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
    if target then
        table.insert(shapes, "out is " .. shape.format(target))
    end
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

---Gives all floats the widest float type in use, and all integers their common type, so that C's
---conversions give the results that NumPy's would.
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
    local own = map_source.result_type(expression, operands)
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

---Checks the inputs, and returns their part of the key of a plan.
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
