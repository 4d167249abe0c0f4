-- Calls of the tensor cores that a warp does not make together, alike, or on the right memory.
local every_way = require "every_way"
local t = require "harness"

local SOURCE = [[
#include <mma.h>
#include <cuda_pipeline.h>
using namespace nvcuda::wmma;
__global__ void product(float *c, const half *a, int multipliers, int storers, int step, int pad) {
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sums;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    fill_fragment(sums, 0.0f);
    load_matrix_sync(left, a + warp * 256 + lane * step, 16);
    load_matrix_sync(right, a, 16 + lane / 8 * pad);
    if (lane < multipliers) mma_sync(sums, left, right, sums);
    if (lane < storers) store_matrix_sync(c + warp * 256, sums, 16, mem_row_major);
}
__global__ void rows(unsigned *out, const half *a, int loaders, int way) {
    __shared__ __align__(16) half staged[64];
    for (int i = threadIdx.x; i < 64; i += 32) staged[i] = a[i];
    __syncthreads();
    const half *row = (way & 1 ? a : staged) + threadIdx.x % 8 * 8;
    unsigned word = 0, place = __cvta_generic_to_shared(row);
    if (way & 2) asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(word) : "l"(row));
    else if (threadIdx.x < loaders)
        asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(word) : "r"(place));
    if (way & 4) __syncthreads();
    out[threadIdx.x] = word;
}
__global__ void copy(float *out, const float *in, int pitch) {
    __shared__ __align__(16) float staged[32 * 8];
    unsigned place = __cvta_generic_to_shared(&staged[threadIdx.x * pitch]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(place), "l"(in) : "memory");
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = staged[threadIdx.x * pitch] + 1;
}]]

local module
local function kernels()
    every_way.needs_header("mma.h")
    if tonumber(gpu.device().capability) < 8 then
        t.skip("it needs compute capability 8.0")
    end
    module = module or gpu.module(SOURCE)
    return module
end

local function product(threads, ...)
    local c, a = gpu.empty { (threads + 31) // 32, 256 }, gpu.ones({ 40, 256 }, "f16")
    return kernels().product:check({ grid = 1, block = threads }, c, a, ...)
end

local function rows(...)
    local out, a = gpu.empty(32, "u32"), gpu.ones(64, "f16")
    return kernels().rows:check({ grid = 1, block = 32 }, out, a, ...)
end

local function copy(pitch)
    return kernels().copy:check({ grid = 1, block = 32 }, gpu.empty(32), gpu.ones(128), pitch)
end

local function assert_only(report, kind, line, cause, ...)
    local found, other = table.unpack(report.findings)
    assert(found and not other, report)
    t.equal({ found.kind, found.line, found.causes }, { kind, line, { cause } })
    t.contains((found.message:gsub("%s+", " ")), ...)
end

local DIVERGENCE = "barrier-divergence"

t.test("the right twins have no faults, and leave nothing unjudged", function()
    for _, report in ipairs { product(64, 32, 32, 0, 0), rows(32, 0), rows(32, 2), copy(8) } do
        -- Only the emulator can tell why a lane is missing from a mask.
        assert(report.ok and (#report.unjudged == 0 or not t.on_emulator()), report)
    end
end)

t.test("lanes that have exited are absent from a call", function()
    local report = product(64, 32, 1, 0, 0)
    assert_only(report, DIVERGENCE, 13, "part-of-warp", "store_matrix_sync", "1 of the 32 lanes")
    t.contains(report.unjudged[1], "faulty call")
    assert_only(rows(8, 0), DIVERGENCE, 23, "part-of-warp", "calls ldmatrix", "8 of the 32 lanes")
end)

t.test("lanes that go on to the next call are absent, and are no second finding", function()
    local later = "thread 16 of block 0 comes to store_matrix_sync on line 13"
    assert_only(product(64, 16, 32, 0, 0), DIVERGENCE, 12, "part-of-warp", "calls mma_sync", later)
end)

t.test("lanes that wait at a barrier are absent, and no mask is blamed", function()
    if not t.on_emulator() then
        t.skip("a GPU may hang")
    end
    assert_only(rows(8, 4), DIVERGENCE, 23, "part-of-warp", "calls ldmatrix")
end)

t.test("a block that ends in part of a warp is told so", function()
    assert_only(product(16, 32, 32, 0, 0), DIVERGENCE, 10, "short-warp", "has only 16 in")
    assert_only(product(40, 32, 32, 0, 0), DIVERGENCE, 10, "short-warp", "has only 8 in")
end)

t.test("lanes that pass different pointers or strides are found", function()
    assert_only(product(64, 32, 32, 256, 0), DIVERGENCE, 10, "tile-per-lane", "lane 1 of")
    assert_only(product(64, 32, 32, 0, 8), DIVERGENCE, 11, "stride-per-lane", "lane 8 of")
end)

t.test("ldmatrix on global memory is told that it needs shared memory", function()
    assert_only(rows(32, 1), "out-of-bounds", 23, "not-shared", "`a` (64 f16) as if it were shared")
    assert_only(rows(32, 3), "out-of-bounds", 21, "not-shared", "`a` (64 f16) as if it were shared")
    t.raises(function()
        local out, a = gpu.empty(32, "u32"), gpu.ones(64, "f16")
        kernels().rows:launch({ grid = 1, block = 32 }, out, a, 32, 1)
    end, "as if it were shared")
end)

t.test("what a misaligned copy leaves unwritten is no second finding", function()
    local report = copy(5)
    t.equal({ report.findings[1].kind, report.findings[2] }, { "misaligned" })
    t.contains(report.unjudged[1], "were skipped")
end)
