-- The ways in which a thread may learn that an asynchronous copy has landed.
local every_way = require "every_way"
local t = require "harness"

-- With `is_late`, each kernel has its wait after whatever should have followed it.
local SOURCE = [[
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>
#define COPY(to, from) (__pipeline_memcpy_async(&(to), &(from), 4), __pipeline_commit())
#define AROUND(sync) if (!is_late) __pipeline_wait_prior(0); sync; __pipeline_wait_prior(0)
#define KERNEL(name) __global__ void name(float *out, const float *in, bool is_late)
#define BEGIN __shared__ __align__(16) float s[64]; int i = threadIdx.x
KERNEL(in_warp) {
    BEGIN;
    for (int round = 0; round < 2; round++) {
        COPY(s[i], in[i]);
        AROUND(__syncwarp());
        out[i] = s[i ^ 1];
        __syncthreads();
    }
}
KERNEL(across_warps) {
    BEGIN;
    COPY(s[i], in[i]);
    AROUND(__syncthreads());
    __syncwarp();
    out[i] = s[63 - i];
}
KERNEL(in_half_warp) {
    BEGIN;
    COPY(s[i], in[i]);
    AROUND(__syncwarp(0xffff << (i & 16)));
    out[i] = s[i ^ 1];
}
KERNEL(named) {
    BEGIN;
    COPY(s[i], in[i]);
    AROUND(asm volatile("bar.sync 1, 64;" ::: "memory"));
    out[i] = s[63 - i];
}
KERNEL(twice) {
    BEGIN;
    COPY(s[i], in[63 - i]);
    AROUND(COPY(s[i], in[i]));
    out[i] = s[i];
}
KERNEL(flagged) {
    BEGIN;
    __shared__ int flags[64];
    flags[i] = 0;
    __syncthreads();
    COPY(s[i], in[i]);
    AROUND((__threadfence_block(), atomicExch(&flags[i], 1)));
    while (!atomicAdd(&flags[63 - i], 0)) {}
    __threadfence_block();
    out[i] = s[63 - i];
}
KERNEL(flag_beside_barrier) {
    BEGIN;
    __shared__ int taken;
    if (i == 0) taken = 0;
    COPY(s[i], in[i]);
    AROUND(__syncthreads());
    if (atomicAdd(&taken, 1) < 64) out[i] = s[63 - i];
}
KERNEL(short_copy) {
    BEGIN;
    if (i % 4 == 0) {
        __pipeline_memcpy_async(&s[i], &in[i], 16, 6);
        __pipeline_commit();
    }
    AROUND(__syncthreads());
    out[i] = s[i];
}
KERNEL(by_mbarrier) {
    BEGIN;
    __shared__ __mbarrier_t barrier;
    if (i == 0) __mbarrier_init(&barrier, 64);
    __syncthreads();
    __pipeline_memcpy_async(&s[i], &in[i], 4);
    __pipeline_arrive_on(&barrier);
    __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!is_late && !__mbarrier_test_wait(&barrier, token)) {}
    out[i] = s[63 - i];
}]]

local module

local function check(name, is_late)
    if not module then
        every_way.needs_header("cuda_pipeline.h")
        if tonumber(gpu.device().capability) < 8 then
            t.skip("it needs compute capability 8.0")
        end
        module = gpu.module(SOURCE)
    end
    return module[name]:check({ grid = 1, block = 64 }, gpu.empty(64), gpu.ones(64), is_late)
end

local function has_missing_wait(report)
    for _, found in ipairs(report.findings) do
        if found.kind == "missing-wait" then
            return true
        end
    end
    return false
end

local DOUBT = "whether an asynchronous copy has landed before its use on line"

for _, name in ipairs { "in_warp", "across_warps", "twice", "short_copy" } do
    t.test(name .. ": a late wait is found, and a timely one passes", function()
        local timely, late = check(name, false), check(name, true)
        every_way.no_findings(timely)
        t.lacks(table.concat(timely.unjudged), "asynchronous")
        assert(has_missing_wait(late), tostring(late))
    end)
end

for _, name in ipairs { "in_half_warp", "named" } do
    t.test(name .. ": a late wait is found, and a timely one is not judged", function()
        local timely, late = check(name, false), check(name, true)
        every_way.no_findings(timely)
        t.contains(table.concat(timely.unjudged), DOUBT)
        assert(has_missing_wait(late), tostring(late))
    end)
end

for name, is_judged in pairs { flagged = false, flag_beside_barrier = true } do
    t.test(name .. ": with flags, a late wait is either found or noted", function()
        local timely, late = check(name, false), check(name, true)
        every_way.no_findings(timely)
        t.equal(not table.concat(timely.unjudged):find(DOUBT), is_judged)
        assert(has_missing_wait(late) or table.concat(late.unjudged):find(DOUBT), tostring(late))
    end)
end

t.test("waits through an mbarrier are not judged", function()
    for _, is_late in ipairs { false, true } do
        local report = check("by_mbarrier", is_late)
        every_way.no_findings(report)
        t.contains(table.concat(report.unjudged), "whether asynchronous copies are waited for")
    end
end)
