-- Device functions that stay calls, the device's heap, and the 16-bit floats.
local every_way = require "every_way"

local FIBONACCI = { [0] = 0, 1, 1, 2, 3, 5, 8, 13, 21, 34 }

local function triangle(n)
    return n * (n + 1) // 2
end

every_way.test({ path = "tests/data/kernels/calls.cu", threads = 96 }, {
    arguments = function(t)
        local calls = t % 3
        return (t << calls) + 1000 * (t % 5 * 10 + 2 * calls) + 100000 * (t % 2 == 1 and -t or 6)
    end,
    recursion = function(t)
        local is_even, grown = 1 - t % 7 % 2, 1 + t % 4 + triangle(t % 4)
        return FIBONACCI[t % 10] + 100 * is_even + 2000 * triangle(t % 5) + 100000 * grown
    end,
    pointers = function(t)
        local b = t % 2 == 1 and 3 or 5
        return ({ t + 2 * b, t * b * b, t - 2 * b })[t % 3 + 1]
    end,
    virtual_calls = function(t)
        return t * t + 4 * (t % 3)
    end,
    new_and_delete = function(t)
        return t * t * (1 + t % 2)
    end,
    heap = function(t)
        return (t + 1) % 96 + 1000
    end,
    barrier_in_a_call = function(t)
        return triangle(95) + (t ~ 1) + 10000 * 97
    end,
    jump_table = function(t)
        return ({ 7, 11, 13 })[t % 3 + 1]
    end,
})

local function with_halves(t)
    local function twice_x(thread)
        return (63 - thread) + (63 - (thread ~ 1))
    end
    local large = 0
    for thread = 0, 63 do
        large = large + (twice_x(thread) > 80 and 1 or 0)
    end
    return twice_x(t) + 6000 + 10000 * large + 1000000 * 65
end

every_way.test({ path = "tests/data/kernels/halves.cu", threads = 64 }, {
    with_half = with_halves,
    with_bfloat16 = with_halves,
})
