-- The files of PyTorch extensions, which load with a stand-in for PyTorch's headers.
local t = require "harness"
local typing = require "typing"

local CELL, POOLING = "tests/data/extensions/gated_cell.cu", "tests/data/extensions/pooling.cu"
local ONE_WARP = { grid = 1, block = 32 }

local modules = {}

local function module(path)
    modules[path] = modules[path] or gpu.module(path)
    return modules[path]
end

t.test("host code is left out, and kernels in an unnamed namespace run", function()
    local m = module(CELL)
    t.contains(m.left_out, "stand-in for PyTorch", "forward and PYBIND11_MODULE")
    t.lacks(m.left_out, "torch/extension.h")
    t.equal(next(m.variables), nil)
    local gates, before, after = gpu.rand { 3, 2, 40 }, gpu.rand { 3, 40 }, gpu.empty { 3, 40 }
    m.cell_forward(gates, before, after)
    for n = 0, 2 do
        for c = 0, 39 do
            local gated = gates:get(n, 1, c) / (1 + math.exp(-gates:get(n, 0, c)))
            t.near(after:get(n, c), before:get(n, c) + gated, 1e-6)
        end
    end
end)

t.test("scalar_t follows from an accessor's array, and acc_type is wider than a Half", function()
    local sums = gpu.empty(2, "f16")
    module(CELL).row_sums(gpu.ones({ 2, 3000 }, "f16"), sums) -- a sum in halves stops at 2048
    t.equal(sums:get(1), 3000)
end)

t.test("ATen's macros, limits and atomics", function()
    local m, out = module(POOLING), gpu.empty(40, "bf16")
    m.max_of_pairs:launch(ONE_WARP, 40, -gpu.arange(80, "bf16"), out)
    t.equal(out:get(39), -78)

    local totals, ones = gpu.zeros(2, "f16"), gpu.ones(3, "f16")
    m.scatter_add:launch(ONE_WARP, 3, ones, gpu.array({ 1, 0, 1 }, "i64"), totals)
    t.equal(totals:totable(), { 1, 2 })
    t.raises(function()
        m.scatter_add:launch(ONE_WARP, 3, ones, gpu.array({ 1, -1, 1 }, "i64"), totals)
    end, "assert(bins[i] >= 0)")
    local stray = m.scatter_add:check(ONE_WARP, 3, ones, gpu.array({ 1, 2, 1 }, "i64"), totals)
    t.contains(stray, "1 atomic past the end of `totals`", "gpuAtomicAdd(totals + bins[i], in[i]);")

    local means = gpu.empty(32)
    m.warp_mean:launch(ONE_WARP, gpu.arange(32), means)
    t.equal(means:get(5), 15.5)
end)

t.test("Half and BFloat16 are f16 and bf16, as pointers and as numbers", function()
    local narrow, out = module(POOLING).narrow, gpu.empty(32, "bf16")
    narrow:launch(ONE_WARP, gpu.arange(32, "f16"), out, 2)
    t.equal(out:get(3), 7)
    t.raises(function()
        narrow:launch(ONE_WARP, gpu.arange(32), out, 2)
    end, "c10::Half *in", "expected an array of f16")
end)

t.test("a Half mixes with other numbers, and is rounded unless one is a float", function()
    local k = gpu.kernel [[
        __global__ void k(const at::Half *in, float *out) {
            at::Half big = __ldg(in), one = 1, sum = big;
            at::Half partner = WARP_SHFL_XOR(at::Half(threadIdx.x), 5);
            if (threadIdx.x)
                return;
            sum += one;
            out[0] = big + 1, out[1] = big + 1.0f, out[2] = sum, out[3] = sqrt(big / 2) * 0.5;
            out[4] = (one < big) + (big == sum) + (big > 0) + (-big >= 0.5f);
            out[5] = partner;
            out[6] = std::numeric_limits<c10::Half>::lowest();
            out[7] = __half2float(__hmul(big, one)) + std::numeric_limits<std::int8_t>::min();
        }]]
    local out = gpu.zeros(8)
    k:launch(ONE_WARP, gpu.array({ 2048 }, "f16"), out)
    t.equal(out:totable(), { 2048, 2049, 2048, 16, 3, 5, -65504, 1920 })
    local unread = k:check(ONE_WARP, gpu.empty(1, "f16"), out).findings[1]
    t.equal({ unread.kind, unread.arg, unread.line }, { "uninitialized", "in", 2 })
end)

t.test("a file's own helpers, aliases and headers", function()
    t.write_file(
        t.path "common.h",
        [[
#include <torch/types.h>
#define CUDA_KERNEL_LOOP(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)
const int CUDA_NUM_THREADS = 7;
template <typename T, int N> using Rows = torch::PackedTensorAccessor32<T, N>;
__device__ void gpuAtomicAdd(long *address, long value) { *address = -value; }
]]
    )
    t.write_file(
        t.path "own.cu",
        [[
#include "common.h"
template <typename T> __global__ void k(Rows<T, 1> x) {
    CUDA_KERNEL_LOOP(i, x.size(0)) gpuAtomicAdd(&x[i], CUDA_NUM_THREADS);
}]]
    )
    local m, x = gpu.module(t.path "own.cu"), gpu.zeros(2, "i64")
    t.equal(m.left_out, nil)
    m.k:launch(ONE_WARP, x)
    t.equal(x:totable(), { -7, -7 })
end)

t.test("a kernel that needs more of PyTorch does not stop the others", function()
    local path = t.path "complex.cu"
    t.write_file(
        path,
        [[
#include <ATen/ATen.h>
__device__ float size_of(c10::complex<float> z) { return abs(z); }
__global__ void sizes(float *out) { out[0] = size_of({3, 4}); }
__global__ void plain(float *out) { out[0] = C10_WARP_SIZE; }
]]
    )
    local m, out = module(path), gpu.zeros(1)
    t.contains(m.left_out, "size_of and sizes", "has no c10::complex")
    m.plain(out)
    t.equal(out:get(0), 32)
    t.raises(function()
        gpu.kernel_file(path, { name = "sizes" })
    end, "has no c10::complex")
end)

t.test("a kernel in an unnamed namespace has one symbol in every process", function()
    local entries = [[
source = "namespace { template <class T> __global__ void k(T *out) { *out = 1; } }"
print(gpu.kernel(source, {name = "k<float>"}).symbol)
]]
    local first = typing.run(entries, "GRIDSH_CACHE_MIB=0")
    t.contains(first, "_GLOBAL__N_")
    t.equal(typing.run(entries, "GRIDSH_CACHE_MIB=0"), first)
end)

t.test("a kernel in a header's unnamed namespace can be checked", function()
    local header = t.path("unnamed.cuh")
    t.write_file(header, "namespace { __global__ void k(float *out) { *out = 1; } }")
    local entries = [[
k = gpu.kernel '#include "%s"'
print(k.symbol, k:check({grid = 1, block = 1}, gpu.empty(1)).ok)
]]
    local first = typing.run(entries:format(header), "GRIDSH_CACHE_MIB=0")
    t.contains(first, "_GLOBAL__N_", "true")
    t.equal(typing.run(entries:format(header), "GRIDSH_CACHE_MIB=0"), first)
end)

t.test("running an extension as a program points to load", function()
    if not (require("gridsh.native").toolkit() or {}).nvcc then
        t.skip "there is no nvcc"
    end
    t.raises(function()
        gpu.run(CELL)
    end, "is no whole program", "`load " .. CELL)
end)

t.test("a source's own namespace `at` is not PyTorch's", function()
    local k = gpu.kernel [[
        namespace at { struct Half { float value; }; }
        __global__ void k(float *out) { out[0] = sizeof(at::Half); }]]
    local out = gpu.zeros(1)
    k(out)
    t.equal(out:get(0), 4)
end)

t.test("at the prompt, a kernel may be typed, and a slip in PyTorch's names is an error", function()
    local output = typing.try [[
template <typename T> __global__ void fill(torch::PackedTensorAccessor32<T, 1> a) { a[threadIdx.x] = 5; }
a = gpu.zeros(3, "i32")
fill<<<1, 3>>>(a)
print("sum", a:sum())
__global__ void slip(float *a) { a[0] = at::ceil_dvi(3, 2); }
]]
    t.contains(output, "sum\t15", "has no at::ceil_dvi")
end)
