-- Cooperative groups, and asynchronous copies.
local every_way = require "every_way"
local t = require "harness"

local function sum(first, count, stride)
    return count * first + (stride or 1) * count * (count - 1) // 2
end

local FILE = {
    path = "tests/data/kernels/groups.cu",
    threads = 128,
    header = "cuda/barrier",
}

every_way.test(FILE, {
    block_and_tiles = function(thread)
        return (thread == 0 and sum(0, 128) or 0)
            + (thread % 16 == 0 and 10000 * sum(thread, 16) or 0)
    end,
    tile_collectives = function(thread)
        local first = thread // 8 * 8
        local scanned, ballot, largest = thread % 8 + 1, 3, first + 7
        return first + 3 + 1000 * sum(first, 8) + 1000000 * (scanned + 10 * ballot + 100 * largest)
    end,
    partitions = function(thread)
        local lane = thread % 32
        return sum(thread - lane + thread % 4, 8, 4) + 2000 * (lane < 5 and lane or lane - 5)
    end,
    coalesced = function()
        return 43
    end,
    tiles_of_two_warps = function(thread)
        local first = thread // 64 * 64
        return sum(first, 64) + 10000 * (first + 40)
    end,
    group_copy = function(thread)
        return (127 - thread) * (127 - thread)
    end,
    pipeline_copy = function(thread)
        return thread % 2 == 0 and thread * thread or 0
    end,
    arrive_and_wait = function(thread)
        local source = (thread + 120) % 128
        return source * source
    end,
})

t.test("a race is found in a kernel that uses a block group", function()
    local k = gpu.kernel [[
        #include <cooperative_groups.h>
        __global__ void k(int *out) { *out = cooperative_groups::this_thread_block().thread_rank(); }]]
    local report = k:check({ grid = 1, block = 64 }, gpu.zeros(1, "i32"))
    t.equal({ report.findings[1].kind, report.unjudged }, { "race", {} })
end)
