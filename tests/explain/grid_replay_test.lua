-- Replays of launches whose blocks meet at grid.sync().
local every_way = require "every_way"
local t = require "harness"

local SOURCE = [[
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void mix(const float *x, float *a, float *b, int syncers) {
    __shared__ float s[32];
    int i = blockIdx.x * 32 + threadIdx.x, n = gridDim.x * 32;
    float own = x[i] + 1;
    s[threadIdx.x] = x[i] * 3;
    a[i] = 2 / x[i];
    if (blockIdx.x < syncers) cg::this_grid().sync();
    if (i != 70) b[i] = a[n - 1 - i] + own + s[threadIdx.x ^ 1];
}
__global__ void total(const int *x, int *sums) {
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank();
    sums[i] = x[i];
    for (int half = grid.size() / 2; half > 0; half /= 2) {
        grid.sync();
        if (i < half) sums[i] += sums[i + half];
    }
}
__device__ int descend(const int *x, int *box, int depth) {
    int own = x[blockIdx.x * 4 + depth];
    if (depth > 0) return own + descend(x, box, depth - 1);
    box[blockIdx.x] = own;
    cg::this_grid().sync();
    return box[(blockIdx.x + 1) % gridDim.x];
}
__global__ void nested(const int *x, int *box, int *out) {
    out[blockIdx.x] = descend(x, box, blockIdx.x);
}
__global__ void relay(const int *x, volatile int *box, int *out) {
    cg::this_grid().sync();
    if (blockIdx.x == 1) *box = *x + 1;
    else { while (!*box); *out = *box; }
}]]
local CONFIG = { grid = 4, block = 32 }

local compiled
local function kernels()
    every_way.needs_header "cooperative_groups.h"
    compiled = compiled or gpu.module(SOURCE)
    return compiled
end

local function with(key, value)
    return { grid = 4, block = 32, [key] = value }
end

local function arguments(syncers)
    return gpu.arange(128, "f32") + 1, gpu.zeros(128), gpu.zeros(128), syncers or 4
end

t.test("why follows a value through the barrier, and keeps each block's own apart", function()
    local why = kernels().mix:why(with("at", { b = 3 }), arguments())
    t.equal({ why.block[1], why.thread[1], why.line, why.is_reproduced }, { 0, 3, 10, true })
    t.equal(why.inputs, { x = { 2, 3, 124 } })
    t.contains(why, "2 / x[124]", "x[2]*3", "thread 28 of block 3")
end)

t.test("why names the thread that would have written an element", function()
    local why = kernels().mix:why(with("at", { b = 70 }), arguments())
    t.contains(why, "no thread", "thread 6 of block 2", "line 10")
end)

t.test("why follows a sum through many barriers", function()
    local x = gpu.arange(128, "i32")
    local why = kernels().total:why(with("at", { sums = 0 }), x, gpu.zeros(128, "i32"))
    t.equal({ why.replayed, why.inputs.x }, { x:sum(), x:totable() })
end)

t.test("blocks may wait at different depths of a recursion", function()
    local config = { grid = 4, block = 1, at = { out = 2 } }
    local x, box, out = gpu.arange(16, "i32"), gpu.zeros(4, "i32"), gpu.zeros(4, "i32")
    local why = kernels().nested:why(config, x, box, out)
    t.equal({ why.replayed, why.inputs.x }, { 9 + 10 + 12, { 9, 10, 12 } })
end)

t.test("a block may also wait for a later block's flag", function()
    local config, x = { grid = 2, block = 1, at = { out = 0 } }, gpu.array({ 6 }, "i32")
    local why = kernels().relay:why(config, x, gpu.zeros(1, "i32"), gpu.zeros(1, "i32"))
    t.equal({ why.replayed, why.inputs.x }, { 7, { 0 } })
end)

t.test("trace shows what a later block wrote before the barrier", function()
    local text = kernels().mix:trace(with("who", { block = 2, thread = 0 }), arguments())
    t.contains(text, "waits at the barrier", "reads a[63] = 0.03125")
    t.lacks(text, "gridsh_")
    text = kernels().mix:trace(with("who", { block = 1, thread = 31 }), arguments())
    t.contains(text, "reads a[64] = 0.0307")
end)

t.test("a block that never reaches the barrier is named", function()
    t.raises(function()
        kernels().mix:trace(with("who", { block = 0 }), arguments(3))
    end, "block (3,0,0) ends without reaching a grid.sync()")
end)

t.test("check follows a wrong value and an infinity through the barrier", function()
    local x, a, b, syncers = arguments()
    local report = kernels().mix:check(with("expect", { b = gpu.zeros(128) }), x, a, b, syncers)
    local found = report.findings[#report.findings]
    t.equal({ found.kind, found.replay_failure }, { "mismatch" })
    t.contains(found.formula, "2 / x[127]")

    report = kernels().mix:check(CONFIG, x - 128, a, b, syncers)
    t.contains(report, "not-finite", "line 8")
end)

t.test("estimate counts the work on both sides of the barrier, and leaves out the wait", function()
    local config = { grid = 4, block = 32, gpu = "H100" }
    local text = tostring(kernels().mix:estimate(config, arguments()))
    t.contains(text, "about", "The wait at grid.sync() is not counted")
    t.lacks(text, "depends on other blocks", "skipped")
    t.lacks(kernels().mix:estimate(config, arguments(0)), "grid.sync()")

    local plan = require("gridsh.launch").plan(kernels().mix, config, arguments())
    local deadline = require("gridsh.native").clock() + 60
    local lines = require("gridsh.measure.estimate.demand").sample(plan, 1, deadline).lines
    t.equal({ lines[7].flops, lines[10].flops }, { 128, 2 * 127 })
end)
