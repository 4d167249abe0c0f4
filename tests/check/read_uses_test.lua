-- Reads that are excused from races for what is done with their values, and their look-alikes.
local t = require "harness"

local SOURCE = [[
__device__ int get(volatile int *p) { return *p; }
__device__ bool is_up(volatile int *p) { return get(p) == 1; }
__global__ void k(int *a, int *out, int n) {
    int t = threadIdx.x;
    %s
}]]

local function check(body)
    local config = { grid = 1, block = 64, timeout = 20 }
    return gpu.kernel(SOURCE:format(body))
        :check(config, gpu.zeros(256, "i32"), gpu.zeros(64, "i32"), 4)
end

local function increment(read, address)
    local text = "int old = %s, seen; "
        .. "do { seen = old; old = atomicCAS(%s, seen, seen + 1); } while (seen != old);"
    return text:format(read, address)
end

local SIGNALS = "if (t == 0) *(volatile int *)a = 1; "

for name, body in pairs {
    ["a volatile read that a function returns"] = "((volatile int *)a)[t] = t; out[t] = get(a + (t ^ 33));",
    ["one that is returned twice"] = "((volatile int *)a)[t] = t; out[t] = is_up(a + (t ^ 33));",
    ["a guess from another element"] = "a[t] = t; atomicCAS(&a[100 + t], a[t ^ 33], 1);",
    ["a guess from the next element"] = "a[2 * t] = t; atomicCAS(&a[2 * t + 1], a[2 * t + 2], 1);",
} do
    t.test("a race: " .. name, function()
        t.equal((check(body).findings[1] or {}).kind, "race")
    end)
end

for name, body in pairs {
    ["a wait through a function"] = SIGNALS .. "if (t == 32) while (!get(a)) {}",
    ["a wait through two"] = SIGNALS .. "if (t == 32) while (!is_up(a)) {}",
    ["a first guess"] = increment("a[t % 3 + 1]", "a + 1 + t % 3"),
    ["a first guess whose sum is in another order"] = increment(
        "a[n * n + t / 8]",
        "&a[t / 8 + n * n]"
    ),
    ["a first guess by a loaded index"] = increment("a[out[t]]", "&a[out[t]]"),
} do
    t.test("no race: " .. name, function()
        local report = check(body)
        assert(report.ok, report)
    end)
end
