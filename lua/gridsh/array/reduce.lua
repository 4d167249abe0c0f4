-- Whole arrays reduced to a number, on the device.
local dtype = require "gridsh.dtype"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local library = require "gridsh.library"
local native = require "gridsh.native"
local shape = require "gridsh.shape"

local reduce = {}

---@class gridsh.Array
local Array = native.array_methods

-- Enough blocks to fill a large GPU, and enough work in each to pay for combining its threads.
local MAX_BLOCKS, ELEMENTS_A_THREAD = 2048, 16

local function strided_geometry(width, height)
    local block = library.cover(width, height).block
    local wanted = math.min(library.divide_up(width * height, block[1] * block[2] * ELEMENTS_A_THREAD), MAX_BLOCKS)
    local rows = math.min(library.divide_up(height, block[2]), wanted)
    local columns = math.min(library.divide_up(width, block[1]), wanted // rows)
    return { grid = { columns, rows, 1 }, block = block }
end

local run_reduce

---Runs a kernel of kernels/array/reduce.cu, and combines its partial results with `op`.
local function run(op, total_type, kernel, width, height, ...)
    local geometry = strided_geometry(width, height)
    local partials <close> = native.allocate({ geometry.grid[1] * geometry.grid[2] }, total_type)
    library.run("array/reduce", kernel, geometry, partials, ...)
    if partials.size > 1 then
        return run_reduce(op, partials, total_type)
    end
    return partials:get(0)
end

function run_reduce(op, a, total_type)
    local width, height = library.longest_rows(a)
    local kernel = ("reduce<%s, %s, %s>"):format(op, total_type, a.dtype)
    return run(op, total_type, kernel, width, height, a, a.pitch, width, height, op == "Sum")
end

local function reduce_whole(method, op, a, options, total_type)
    expect.self(a, method)
    expect.options(options, {}, method)
    if dtype.is_float(a.dtype) then
        total_type = "f64"
    end
    return run_reduce(op, a, total_type or (dtype.is_signed(a.dtype) and "i64" or "u64"))
end

---Floats add up in f64, and integers in 64 bits.
---@param options table?
---@return number
function Array:sum(options)
    return reduce_whole("sum", "Sum", self, options)
end

---@param options table?
---@return number NaN if there is one
function Array:min(options)
    return reduce_whole("min", "Min", self, options)
end

---@param options table?
---@return number NaN if there is one
function Array:max(options)
    return reduce_whole("max", "Max", self, options)
end

---@param options table?
---@return number
function Array:mean(options)
    return reduce_whole("mean", "Sum", self, options, "f64") / self.size
end

---Whether |a - b| <= atol + rtol * |b| everywhere. NaN never passes.
---@param a gridsh.Array
---@param b gridsh.Array
---@param options {rtol: number?, atol: number?}?
---@return boolean
function reduce.allclose(a, b, options)
    expect.array(a, "gpu.allclose: the first argument")
    expect.array(b, "gpu.allclose: the second argument")
    options = expect.options(options, { "rtol", "atol" }, "gpu.allclose")
    local rtol = expect.finite(options.rtol or 1e-5, "gpu.allclose: rtol", 0)
    local atol = expect.finite(options.atol or 1e-8, "gpu.allclose: atol", 0)
    if not shape.equal(a.shape, b.shape) then
        errors.refuse("gpu.allclose: the shapes differ: %s and %s", a.shape, b.shape)
    end
    local width, height = library.longest_rows(a, b)
    local kernel = ("count_far<%s, %s>"):format(a.dtype, b.dtype)
    return run("Sum", "u64", kernel, width, height, a, a.pitch, b, b.pitch, width, height, rtol, atol) == 0
end

return reduce
