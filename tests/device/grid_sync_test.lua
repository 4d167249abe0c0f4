-- Kernels that call grid.sync(), and so are launched cooperatively.
local every_way = require "every_way"
local fake_gpu = require "fake_gpu"
local t = require "harness"

local SOURCE = [[
#include <cooperative_groups.h>
__global__ void reverse(int *a, int *b, int n, int syncers) {
    auto grid = cooperative_groups::this_grid();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) a[i] = i;
    if (blockIdx.x < syncers) grid.sync();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) b[i] = a[n - 1 - i];
}]]
local ALL, CONFIG = 1 << 30, { grid = 24, block = 64, timeout = 120 }

local compiled
local function kernel()
    every_way.needs_header "cooperative_groups.h"
    compiled = compiled or gpu.kernel(SOURCE)
    return compiled
end

local function arguments(n, syncers)
    return gpu.empty(n, "i32"), gpu.empty(n, "i32"), n, syncers or ALL
end

local function assert_reverses(config, n)
    local a, b = arguments(n)
    local used = kernel():launch(config, a, b, n, ALL)
    t.equal((b + gpu.arange(n, "i32")):min(), n - 1)
    t.equal((b + gpu.arange(n, "i32")):max(), n - 1)
    return used
end

t.test("blocks see what others wrote before the sync, guarded and raw", function()
    assert_reverses(CONFIG, 5000)
    assert_reverses({ grid = 24, block = 64, raw = true }, 5000)
    assert_reverses({ grid = { 2, 3, 2 }, block = { 8, 4 }, timeout = 120 }, 500)
end)

t.test("check takes the sync as order, and finds the race without it", function()
    local report = kernel():check(CONFIG, arguments(3000))
    assert(report.ok and #report.unjudged == 0, report)
    t.equal(kernel():check(CONFIG, arguments(3000, 0)).findings[1].kind, "race")
end)

t.test("a grid that cannot be resident is a bad launch, and the largest that can runs", function()
    local config = { grid = 6000, block = 32 }
    local err = t.raises(function()
        kernel():launch(config, arguments(64))
    end, "resident at once")
    t.equal(err.kind, "bad-launch")
    local found, other = table.unpack(kernel():check(config, arguments(64)).findings)
    t.equal({ found.kind, found.causes, other }, { "bad-launch", { "grid-not-resident" } })
    err = t.raises(function()
        kernel():launch({ grid = 500, block = 1024 }, arguments(64))
    end, "resident at once")
    local most = tonumber((err.message:match("only%s+([%d,]+)%s+blocks"):gsub(",", "")))
    assert_reverses({ grid = most, block = 1024, timeout = 120 }, 5000)
    if not t.on_emulator() then
        assert(kernel():check({ grid = most, block = 1024, timeout = 120 }, arguments(5000)).ok)
    end
end)

t.test("a raw launch, a time, an estimate and a trace of such a grid are refused too", function()
    for _, way in ipairs { "launch", "time", "estimate", "trace" } do
        local config = { grid = 6000, block = 32, raw = way == "launch" or way == "time" }
        config.who = way == "trace" and { block = 0 } or nil
        local err = t.raises(function()
            kernel()[way](kernel(), config, arguments(64))
        end, "resident at once")
        t.equal(err.kind, "bad-launch", way)
    end
    kernel():launch({ grid = 6000, block = 32, raw = true }, arguments(64, 0))
    assert_reverses({ grid = 24, block = 64, raw = true }, 5000)
end)

t.test("a grid of any size runs if no thread reaches the sync", function()
    every_way.needs_header "cooperative_groups.h"
    local fill = gpu.kernel [[
        #include <cooperative_groups.h>
        __global__ void fill(int *a, bool syncs) {
            a[blockIdx.x * blockDim.x + threadIdx.x] = 1;
            if (syncs) cooperative_groups::this_grid().sync();
        }]]
    local n = 1 << 19
    for _, config in ipairs { {}, { raw = true }, { grid = n // 64, block = 64 } } do
        local a = gpu.zeros(n, "i32")
        fill:launch(config, a, false)
        t.equal(a:sum(), n)
    end
    local config, a = { grid = 6000, block = 1 }, gpu.empty(6000, "i32")
    assert(fill:check(config, a, false).ok)
    config.at = { a = 5999 }
    t.equal(fill:why(config, a, false).block, { 5999, 0, 0 })
end)

t.test("a raw launch that is too large does not cost a GPU its context", function()
    every_way.needs_header "cooperative_groups.h"
    t.write_file(t.path("reverse.cu"), SOURCE)
    local entries = [[
        k, a, b = gpu.module("reverse.cu").reverse, gpu.zeros(64, "i32"), gpu.zeros(64, "i32")
        print(pcall(k.launch, k, {grid = 200, block = 32, raw = true}, a, b, 64, 200))
        k:launch({grid = 2, block = 32, raw = true}, a, b, 64, 2)
        print("sum " .. b:sum())]]
    t.contains(fake_gpu.run("", entries), "resident at once", "sum 2016")
end)

t.test("a launch that was stopped at the barrier leaves the next one unharmed", function()
    t.raises(function()
        kernel():launch({ grid = 4, block = 32, timeout = 0.2 }, arguments(64, 3))
    end, "in a loop at line 5")
    assert_reverses(CONFIG, 5000)
end)

t.test("profile counts the kernel's own accesses", function()
    local text = tostring(kernel():profile(CONFIG, arguments(3000)))
    t.contains(text, "reads `a`", "writes `b`")
    t.lacks(text, "gridsh_")
end)
