-- Running an expression for each element, for gpu.map and the operators. Planning takes longer
-- than a small launch, so both cache their plans under the `layout` of each input.
local broadcast = require "gridsh.builtins.broadcast"
local dtype = require "gridsh.util.dtype"
local expect = require "gridsh.util.expect"
local map_source = require "gridsh.builtins.map_source"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local written = require "gridsh.array.written"

local elementwise = {}

---@class gridsh.Operand
---@field name string in the expression
---@field type string? in the expression
---@field array gridsh.Array?
---@field number number? an operand with neither field is the counter `x` or `y`
---@field walker gridsh.Walker?

---@class gridsh.Elementwise a plan
---@field extents integer[] of the result
---@field dtype string
---@field kernel gridsh.LibraryKernel
---@field geometry gridsh.Geometry
---@field arguments any[] the kernel's, after `out`; a string stands for the input of that name

local LARGEST_F32 = 0x1.fffffep127

---@param name string
---@param value gridsh.Array|number
---@return gridsh.Operand operand without its type
function elementwise.operand(name, value)
    return { name = name, [type(value) == "number" and "number" or "array"] = value }
end

---The type in which arithmetic on an element type is done.
---@param element_type string
---@return string
function elementwise.working_type(element_type)
    return dtype.is_float(element_type) and dtype.size[element_type] < 4 and "f32" or element_type
end

---The type of a Lua number beside floats of the type `real`.
---@param number number
---@param real string
---@return string
function elementwise.number_type(number, real)
    if math.type(number) == "integer" then
        return number >= -(1 << 31) and number < 1 << 31 and "i32" or "i64"
    end
    local is_too_large = math.abs(number) > LARGEST_F32 and math.abs(number) < math.huge
    return is_too_large and "f64" or real
end

---Checks an input, and returns a key that holds everything about it that a plan depends on.
---@param value any
---@param what string
---@return string
function elementwise.layout(value, what)
    if type(value) == "number" then
        return elementwise.number_type(value, "f32")
    elseif not native.is_array(value) then
        expect.refuse(value, what, "an array or a number")
    end
    return library.layout(expect.array(value, what))
end

---@param expression string
---@param operands gridsh.Operand[] whose arrays broadcast to the shape of `out`
---@param out gridsh.Array|{shape: integer[], dtype: string} or the form of a new array
---@return gridsh.Elementwise
function elementwise.plan(expression, operands, out)
    local extents = out.shape
    local walkers = { broadcast.array_walker(out, #extents) }
    for _, operand in ipairs(operands) do
        if not operand.number then
            operand.walker = operand.array and broadcast.array_walker(operand.array, #extents)
                or broadcast.count_walker(operand.name, extents)
            table.insert(walkers, operand.walker)
        end
    end
    local walk = broadcast.plan(extents, walkers)

    ---@type any[]
    local arguments = { walkers[1].outer, walk.extents, walk.width }
    for _, operand in ipairs(operands) do
        if operand.array or operand.number then
            table.insert(arguments, operand.name)
        end
        if operand.walker then
            table.insert(arguments, operand.walker.outer)
        end
    end
    return {
        extents = extents,
        dtype = out.dtype,
        kernel = map_source.kernel(expression, operands, out.dtype, walk),
        geometry = library.cover(
            integers.divide_up(walk.width, walk.pack),
            integers.divide_up(shape.size(walk.extents), walk.rows)
        ),
        arguments = arguments,
    }
end

---@param plan gridsh.Elementwise
---@param inputs table<string, gridsh.Array|number>
---@param out gridsh.Array? allocated if it is left out
---@return gridsh.Array out
function elementwise.run(plan, inputs, out)
    out = out or native.allocate(plan.extents, plan.dtype)
    local arguments = {}
    for i, argument in ipairs(plan.arguments) do
        arguments[i] = type(argument) == "string" and inputs[argument] or argument
    end
    library.launch(plan.kernel, plan.geometry, out, table.unpack(arguments))
    written.complete(out)
    return out
end

return elementwise
