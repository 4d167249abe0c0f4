-- Sums, extremes and means, of a whole array or along one axis, on the device.
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local memo = require "gridsh.util.memo"
local native = require "gridsh.native"
local region = require "gridsh.array.region"
local shape = require "gridsh.util.shape"

local reduce = {}

---@class (partial) gridsh.Array
local Array = native.array_methods

local plans = memo.new()

local FILE = "support/reduce"
local THREADS, PACK_BYTES = library.THREADS, library.PACK_BYTES
-- Enough blocks to fill a large GPU, and enough work in each to pay for merging its threads.
local MAX_BLOCKS, LOADS_A_THREAD = 1024, 8
-- With 16 bytes a load, one wave of blocks keeps memory busy.
local MAX_PACK_BLOCKS = 512
-- Along an axis there are many short blocks, so that a half-empty last wave of them costs little.
local MAX_AXIS_BLOCKS = 4096
local AXIS_BATCH = 16 -- as in the kernel
local ONE_BLOCK = { grid = { 1, 1, 1 }, block = { THREADS, 1, 1 } }

---A launch whose threads stride over `width` by `height` loads.
---@param width integer
---@param height integer
---@param max_blocks integer?
---@return gridsh.Geometry
function reduce.geometry(width, height, max_blocks)
    local block = library.cover(width, height).block
    local wanted = integers.divide_up(width * height, THREADS * LOADS_A_THREAD)
    wanted = math.min(wanted, max_blocks or MAX_BLOCKS)
    local rows = math.min(integers.divide_up(height, block[2]), wanted)
    local columns = math.min(integers.divide_up(width, block[1]), wanted // rows)
    return { grid = { columns, rows, 1 }, block = block }
end

---As `geometry`, for a kernel that loads 16 bytes of elements at a time.
---@param element_type string
---@param width integer
---@param height integer
---@return gridsh.Geometry
function reduce.pack_geometry(element_type, width, height)
    local packs = integers.divide_up(width * dtype.size[element_type], PACK_BYTES)
    return reduce.geometry(packs, height, MAX_PACK_BLOCKS)
end

---@class gridsh.Summary a struct that merge_partials() in gridsh_reduce.cuh can merge
---@field file string under kernels/, without its extension
---@field struct string
---@field layout string as for string.unpack

---Runs a kernel that leaves a struct for each block, and returns the fields of their merge.
---@param summary gridsh.Summary
---@param kernel string
---@param geometry gridsh.Geometry
---@param ... any the kernel's arguments after the first
---@return any ...
function reduce.summarise(summary, kernel, geometry, ...)
    local blocks, bytes = geometry.grid[1] * geometry.grid[2], summary.layout:packsize()
    local partials = library.scratch("partials", "u8", blocks * bytes)
    library.run(summary.file, kernel, geometry, partials, ...)
    if blocks > 1 then
        local merge = ("merge_partials<%s>"):format(summary.struct)
        library.run(summary.file, merge, ONE_BLOCK, partials, blocks)
    end
    return summary.layout:unpack(native.read_bytes(partials, bytes))
end

---The 64-bit type that holds every value of another.
---@param element_type string
---@return "f64"|"i64"|"u64"
function reduce.widest(element_type)
    if dtype.is_float(element_type) then
        return "f64"
    end
    return dtype.is_signed(element_type) and "i64" or "u64"
end

---@class gridsh.Reduction
---@field op string a struct of kernels/support/reduce.cu
---@field total string the type it works in
---@field result string the type of an array of results
---@field divides boolean? by the number of elements, for a mean

---@return gridsh.Reduction
local function reduction_for(method, element_type)
    local is_float, widest = dtype.is_float(element_type), reduce.widest(element_type)
    if method == "sum" then
        return { op = "Sum", total = widest, result = is_float and element_type or widest }
    elseif method == "mean" then
        local result = is_float and element_type or "f64"
        return { op = "Sum", total = "f64", result = result, divides = true }
    end
    local total = dtype.size[element_type] >= 4 and element_type or is_float and "f32" or "i32"
    return { op = method == "min" and "Min" or "Max", total = total, result = element_type }
end

local function plan_whole(a, reduction)
    local width, height = library.longest_rows(a)
    local geometry = reduce.pack_geometry(a.dtype, width, height)
    local function kernel_for(element_type)
        return ("reduce<%s, %s, %s>"):format(reduction.op, reduction.total, element_type)
    end
    return {
        width = width,
        height = height,
        geometry = geometry,
        blocks = geometry.grid[1] * geometry.grid[2],
        first = kernel_for(a.dtype),
        second = kernel_for(reduction.total),
    }
end

local function reduce_whole(a, reduction)
    -- The plan is cached, because the device is idle for as long as planning takes.
    local plan =
        plans(reduction.op .. reduction.total .. library.layout(a), plan_whole, a, reduction)
    local partials = library.scratch("partials", reduction.total, plan.blocks)
    library.run(FILE, plan.first, plan.geometry, partials, a, a.pitch, plan.width, plan.height)
    if plan.blocks > 1 then
        library.run(FILE, plan.second, ONE_BLOCK, partials, partials, 0, plan.blocks, 1)
    end
    local total = native.decode(reduction.total, native.read(partials, 0))
    return reduction.divides and total / a.size or total
end

---The arguments that reduce_axis in kernels/support/reduce.cu describes. This empties `box`.
local function plan_axis(box, axis)
    local inner = shape.size(lists.slice(box.extents, axis + 1, #box.extents))
    local plan = { extents = {}, strides = {} }
    plan.length, plan.stride = table.remove(box.extents, axis), table.remove(box.strides, axis)
    for i = 1, 3 do
        plan.extents[i] = table.remove(box.extents) or 1
        plan.strides[i] = table.remove(box.strides) or 0
    end
    plan.results = shape.size(plan.extents)
    plan.across = integers.power_of_two(inner, THREADS)
    plan.lanes = integers.power_of_two(plan.length // AXIS_BATCH, THREADS // plan.across)
    plan.blocks = integers.divide_up(plan.results * plan.lanes, THREADS)
    return plan
end

local function run_axis(out, a, reduction, plan, parts, divisor)
    local types = table.concat({ out.dtype, reduction.total, a.dtype }, ", ")
    library.run(
        FILE,
        ("reduce_axis<%s, %s>"):format(reduction.op, types),
        { grid = { plan.blocks, parts, 1 }, block = ONE_BLOCK.block },
        out,
        a,
        plan.extents,
        plan.strides,
        plan.length,
        plan.stride,
        plan.across,
        plan.lanes,
        divisor
    )
end

local function reduce_axis(a, reduction, axis)
    local extents = a.shape
    local length = table.remove(extents, axis)
    local divisor = reduction.divides and length or 1
    local out = native.allocate(extents, reduction.result)

    -- Few results along a long axis would leave most of a GPU idle, so the axis is cut into parts.
    local plan = plan_axis(region.whole(a), axis)
    local parts = math.min(MAX_AXIS_BLOCKS // plan.blocks, length // (plan.lanes * AXIS_BATCH * 4))
    if parts <= 1 then
        run_axis(out, a, reduction, plan, 1, divisor)
        return out
    end
    local partials = library.scratch("partials", reduction.total, parts * plan.results)
    run_axis(partials, a, reduction, plan, parts, 1)
    local rows_of_partials = region.whole(partials, { parts, plan.results })
    run_axis(out, partials, reduction, plan_axis(rows_of_partials, 1), 1, divisor)
    return out
end

---@return integer? position in the shape, from 1
local function check_axis(method, a, options)
    if type(options) == "number" then
        errors.refuse("%s: name the axis, as in a:%s{axis = %s}", method, method, options)
    end
    local axis = expect.options(options, { "axis" }, method).axis
    if axis == nil then
        return nil
    end
    local rank = #a.shape
    axis = expect.integer(axis, method .. ": axis")
    if axis < -rank or axis >= rank then
        local axes = rank == 1 and "only axis 0" or ("axes 0 to %d"):format(rank - 1)
        errors.refuse("%s: there is no axis %d; %s has %s", method, axis, shape.describe(a), axes)
    end
    return axis % rank + 1
end

local function run_method(method, a, options)
    expect.self(a, method)
    local axis = check_axis(method, a, options)
    local reduction = reduction_for(method, a.dtype)
    if axis and #a.shape > 1 then
        return reduce_axis(a, reduction, axis)
    end
    return reduce_whole(a, reduction)
end

---Floats add up in f64, and integers in 64 bits.
---@param options {axis: integer?}?
---@return number|gridsh.Array
function Array:sum(options)
    return run_method("sum", self, options)
end

---@param options {axis: integer?}?
---@return number|gridsh.Array least NaN if there is one
function Array:min(options)
    return run_method("min", self, options)
end

---@param options {axis: integer?}?
---@return number|gridsh.Array greatest NaN if there is one
function Array:max(options)
    return run_method("max", self, options)
end

---@param options {axis: integer?}?
---@return number|gridsh.Array
function Array:mean(options)
    return run_method("mean", self, options)
end

return reduce
