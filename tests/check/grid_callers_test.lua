-- What check, profile and trace make of the threads that call grid.sync().
local every_way = require "every_way"
local t = require "harness"

local SOURCE = [[
#include <cassert>
#include <cooperative_groups.h>
__global__ void rotate(int *out, int *staged, int last, int fails) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int thread = threadIdx.y * blockDim.x + threadIdx.x, i = blockIdx.x * 64 + thread;
    staged[i] = i;
    assert(thread != fails);
    if (thread <= last) grid.sync();
    out[i] = staged[(i + 64) % 256];
}
__global__ void rounds(int *out, int *staged) {
    auto grid = cooperative_groups::this_grid();
    auto block = cooperative_groups::this_thread_block();
    int i = blockIdx.x * 64 + block.thread_rank();
    for (int round = 0; round < 3; round++) {
        staged[i] = i + round;
        grid.sync();
        out[i] = staged[(i + 64) % 256];
        grid.sync();
    }
}]]
local CONFIG = { grid = 4, block = { 16, 4 }, timeout = 120 }

local module
local function kernels()
    every_way.needs_header "cooperative_groups.h"
    module = module or gpu.module(SOURCE)
    return module
end

local function arguments(...)
    return gpu.zeros(256, "i32"), gpu.zeros(256, "i32"), ...
end

t.test("a grid.sync() that part of a block misses is the one finding", function()
    for last, absent in pairs { [0] = "(1,0)", [31] = "(0,2)", [62] = "(15,3)" } do
        local report = kernels().rotate:check(CONFIG, arguments(last, -1))
        local found, other = table.unpack(report.findings)
        t.equal({ found.kind, found.line, found.causes, other }, {
            "barrier-divergence",
            8,
            { "part-of-grid" },
        })
        t.contains(found.message, "thread " .. absent .. " of that block")
        t.contains(report.unjudged[1], "races")
    end
end)

t.test("a grid.sync() that every thread calls is no fault", function()
    for _, report in ipairs {
        kernels().rotate:check(CONFIG, arguments(63, -1)),
        kernels().rounds:check(CONFIG, arguments()),
    } do
        assert(report.ok and #report.unjudged == 0, report)
    end
end)

t.test("a thread that fails an assert is not also blamed for missing grid.sync()", function()
    local found, other = table.unpack(kernels().rotate:check(CONFIG, arguments(63, 5)).findings)
    t.equal({ found.kind, other }, { "assert" })
end)

t.test("profile leaves out the wait at grid.sync()", function()
    local profile = kernels().rounds:profile(CONFIG, arguments())
    t.equal(profile.active, 1)
    t.equal(kernels().rounds:profile(CONFIG, arguments()).instructions, profile.instructions)
    t.lacks(tostring(profile), "different paths")
end)

t.test("trace does not show the members of a group", function()
    local text = tostring(kernels().rounds:trace(CONFIG, arguments()))
    t.contains(text, "i = 0", "waits at the barrier")
    t.lacks(text, "grid[", "grid._", "block[", "block._")
end)
