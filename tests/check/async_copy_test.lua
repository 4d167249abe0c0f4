-- cp.async: its accesses, and the waits that have to follow it.
local every_way = require "every_way"
local t = require "harness"

-- Each round, a thread fetches its element of the next tile, and adds up a neighbour's of this one.
local SOURCE = [[
#include <cuda_pipeline.h>
enum Fault { NONE, NO_WAIT, NO_COMMIT, WAIT_FOR_TOO_FEW, BARRIER_FIRST, NO_BARRIER };
__global__ void pipelined(float *out, const float *in, int rounds, int fault) {
    __shared__ float tiles[2][64];
    int i = threadIdx.x;
    float sum = 0;
    for (int round = -1; round < rounds; round++) {
        if (round + 1 < rounds)
            __pipeline_memcpy_async(&tiles[(round + 1) % 2][i], &in[64 * (round + 1) + i], 4);
        if (fault != NO_COMMIT) __pipeline_commit();
        if (round < 0) continue;
        if (fault == BARRIER_FIRST) __syncthreads();
        if (fault == WAIT_FOR_TOO_FEW) __pipeline_wait_prior(2);
        else if (fault != NO_WAIT) __pipeline_wait_prior(1);
        if (fault != BARRIER_FIRST && fault != NO_BARRIER) __syncthreads();
        sum += tiles[round % 2][63 - i];
        __syncthreads();
    }
    out[64 * blockIdx.x + i] = sum;
}]]

local kernel

local function pipelined()
    every_way.needs_header("cuda_pipeline.h")
    if tonumber(gpu.device().capability) < 8 then
        t.skip("it needs compute capability 8.0")
    end
    kernel = kernel or gpu.kernel(SOURCE)
    return kernel
end

local LAUNCH = { grid = 2, block = 64 }

local function check(fault)
    return pipelined():check(LAUNCH, gpu.empty(128), gpu.ones(256), 4, fault)
end

t.test("a pipeline of two stages has no findings, and nothing goes unjudged", function()
    local report = check(0)
    every_way.no_findings(report)
    t.equal(report.unjudged, {})
end)

for fault, name in ipairs {
    "no wait",
    "no commit",
    "a wait for too few",
    "a barrier before the wait",
} do
    t.test(name .. " is a missing wait", function()
        local findings = check(fault).findings
        local found = findings[#findings]
        -- Without a wait in time, a copy also meets the one from two rounds before.
        t.equal(#findings, name == "a barrier before the wait" and 1 or 2)
        t.equal(
            { findings[1].kind, found.kind, found.arg },
            { "missing-wait", "missing-wait", "tiles" }
        )
        t.equal({ found.line, found.other.line, found.count }, { 16, 9, 2 * 4 * 64 })
        t.equal({ found.thread[1], found.other.thread[1] }, { 0, 63 })
    end)
end

t.test("a wait with no barrier after it is a race", function()
    local kinds = {}
    for _, found in ipairs(check(5).findings) do
        kinds[found.kind] = true
    end
    t.equal(kinds.race, true)
end)

t.test("the guard sees a copy from past the end", function()
    local err = t.raises(function()
        pipelined():launch(LAUNCH, gpu.empty(128), gpu.ones(250), 4, 0)
    end, "past the end of `in`")
    t.equal(err.kind, "out-of-bounds")
end)

t.test("why and estimate follow the copies", function()
    local out, input = gpu.empty(128), gpu.ones(256)
    local story = pipelined():why({ grid = 2, block = 64, at = { out = 3 } }, out, input, 4, 0)
    t.equal(story.formula, "in[60] + in[124] + in[188] + in[252]")

    local function estimate(fault)
        return pipelined():estimate({ block = 64, grid = 1 }, out, gpu.ones(64 * 100), 100, fault)
    end
    local waiting, not_waiting = estimate(0), estimate(1)
    t.near(waiting.bytes, 4 * 64 * 101, 1024)
    assert(waiting.limits.latency > not_waiting.limits.latency)
end)
