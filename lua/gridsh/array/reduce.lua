-- Sums, extremes and means, of a whole array or along one axis, on the device.
local along_axis = require "gridsh.array.along_axis"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local memo = require "gridsh.util.memo"
local native = require "gridsh.native"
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
-- Of the Gathering and the Reply in gridsh_reduce.cuh.
local HEADER_BYTES, MAX_TOTAL_BYTES = 8, 80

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

---@class gridsh.Summary a struct that store_grid_total() in gridsh_reduce.cuh can merge
---@field file string under kernels/, without its extension
---@field layout string as for string.unpack

-- `is_clean` is false after a launch that did not run to its end, and so left counts in the arrays.
local gathering, reply, is_clean

local function prepare_to_gather()
    local bytes = HEADER_BYTES + MAX_BLOCKS * MAX_TOTAL_BYTES
    gathering = gathering or library.scratch("gathering", "u8", bytes)
    reply = reply or native.allocate_mapped({ HEADER_BYTES + MAX_TOTAL_BYTES }, "u8")
    native.fill_bytes(gathering, 0)
    native.fill_bytes(reply, 0)
    native.sync()
end

---Runs a kernel that ends in store_grid_total(), and returns the fields of its total.
---@param summary gridsh.Summary
---@param kernel string
---@param geometry gridsh.Geometry
---@param ... any the kernel's arguments after the first two
---@return any ...
function reduce.summarise(summary, kernel, geometry, ...)
    local bytes = summary.layout:packsize()
    assert(geometry.grid[1] * geometry.grid[2] <= MAX_BLOCKS and bytes <= MAX_TOTAL_BYTES)
    if not is_clean then
        prepare_to_gather()
    end
    is_clean = false
    library.run(summary.file, kernel, geometry, reply, gathering, ...)
    local total = native.take_reply(reply, bytes)
    is_clean = true
    return summary.layout:unpack(total)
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
        local total = not is_float and dtype.size[element_type] < 4 and "i64" or "f64"
        return { op = "Sum", total = total, result = result, divides = true }
    end
    local total = dtype.size[element_type] >= 4 and element_type or is_float and "f32" or "i32"
    return { op = method == "min" and "Min" or "Max", total = total, result = element_type }
end

local function plan_whole(method, a)
    local reduction = reduction_for(method, a.dtype)
    local width, height = library.longest_rows(a)
    return {
        total = reduction.total,
        divisor = reduction.divides and a.size,
        pitch = a.pitch,
        width = width,
        height = height,
        geometry = reduce.pack_geometry(a.dtype, width, height),
        kernel = ("reduce<%s, %s, %s>"):format(reduction.op, reduction.total, a.dtype),
    }
end

-- The bits of a total of any type.
local ONE_NUMBER = { file = FILE, layout = "i8" }

local function reduce_whole(method, a)
    -- The plan is cached, because the device is idle for as long as planning takes.
    local plan = plans(method .. library.layout(a), plan_whole, method, a)
    local bits = reduce.summarise(
        ONE_NUMBER,
        plan.kernel,
        plan.geometry,
        a,
        plan.pitch,
        plan.width,
        plan.height
    )
    local total = native.decode(plan.total, bits)
    return plan.divisor and total / plan.divisor or total
end

---@param method string
---@param a gridsh.Array
---@param options any
---@return integer? position in the shape, from 1
function reduce.check_axis(method, a, options)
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
    local axis = reduce.check_axis(method, a, options)
    if axis and #a.shape > 1 then
        return along_axis.reduce(a, reduction_for(method, a.dtype), axis)
    end
    return reduce_whole(method, a)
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
