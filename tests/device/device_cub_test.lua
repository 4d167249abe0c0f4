-- CUB's block and warp primitives.
local every_way = require "every_way"

local FILE = {
    path = "tests/data/kernels/cub.cu",
    threads = 128,
    header = "cub/version.cuh",
}

every_way.test(FILE, {
    block_reduce = function(t)
        return t == 0 and 127 * 64 + 10000 * 99 or 0
    end,
    block_scan = function(t)
        return t * (t - 1) // 2 + 10000 * (t + 1)
    end,
    radix_sort = function(t)
        return 3 * (255 - 2 * t) + 1000 * (254 - 2 * t)
    end,
    merge_sort = function(t)
        return 2 * t + 1000 * (2 * t + 1)
    end,
    block_load_and_store = function(t)
        return t < 125 and 4 * t + 1 + 1000 * (4 * t + 4) or -1001
    end,
    block_histogram = function(t)
        return t < 32 and 5 or 1
    end,
    warp_primitives = function(t)
        local sum = t % 32 == 0 and 32 * t + 31 * 16 or 0
        return t % 16 + 1 + 100 * (t < 7 and t + 1 or 0) + 1000 * sum
    end,
})
