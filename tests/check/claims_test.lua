-- Locks that are tested and set in two steps, and the correct protocols that look like them.
local t = require "harness"

local FRAME = [[
__global__ void k(int *m, int *other, int *sum) {
    volatile int *v = m, *w = other;
    int b = blockIdx.x;
    %s
    __threadfence();
    *sum += b;
    __threadfence();
    %s
}]]

local function check_source(source, grid, block)
    local arrays = { gpu.zeros(4, "i32"), gpu.zeros(4, "i32"), gpu.zeros(64, "i32") }
    return gpu.kernel(source)
        :check({ grid = grid, block = block, timeout = 60 }, table.unpack(arrays))
end

local function check(take, release, grid)
    return check_source(FRAME:format(take, release), grid or 4, 1)
end

local function assert_blames_lock(report)
    for _, found in ipairs(report.findings) do
        if found.arg == "sum" then
            t.equal({ found.kind, found.causes }, { "race", { "non-atomic-lock" } }, found.message)
            return t.contains(found.message, "`m`")
        end
    end
    error("no race on `sum` in: " .. tostring(report))
end

local function assert_sound(report)
    assert(report.ok and #report.unjudged == 0, report)
end

t.test("a lock that is tested and then set gives no order", function()
    for _, lock in ipairs {
        { "while (*v); *v = 1;", "*v = 0;" },
        { "while (atomicAdd(m, 0)); atomicExch(m, 1);", "atomicExch(m, 0);" },
        { "while (atomicCAS(m, 0, 0)); atomicCAS(m, 0, 1);", "atomicExch(m, 0);" },
        { "while (*v); atomicAdd(m, 1);", "atomicSub(m, 1);" },
        { "volatile bool *f = (bool *)m; while (*f); *f = true;", "*f = false;" },
        { "volatile long long *f = (long long *)m; while (*f); *f = b + 1;", "*f = 0;" },
    } do
        assert_blames_lock(check(lock[1], lock[2]))
    end
end)

t.test("nor does one that a thread holds for its block", function()
    local source = [[
__global__ void k(int *m, int *other, int *sum) {
    if (threadIdx.x == 0) { %s __threadfence(); }
    __syncthreads();
    if (threadIdx.x) sum[threadIdx.x] += blockIdx.x;
    __syncthreads();
    if (threadIdx.x == 0) { __threadfence(); atomicExch(m, 0); }
}]]
    assert_blames_lock(
        check_source(source:format "while (atomicOr(m, 0)); atomicExch(m, 1);", 3, 64)
    )
    assert_sound(check_source(source:format "while (atomicExch(m, 1));", 3, 64))
end)

t.test("a lock that is taken in one step is sound, even after a test", function()
    assert_sound(check("while (atomicExch(m, 1));", "*v = 0;"))
    assert_sound(check("do { while (*v); } while (atomicCAS(m, 0, 1));", "atomicExch(m, 0);"))
end)

t.test("threads that wait for different values take turns", function()
    assert_sound(check("while (*v != b); *v = -1;", "*v = b + 1;"))
    assert_sound(check("while (atomicAdd(m, 0) != 2 * b); atomicAdd(m, 1);", "atomicAdd(m, 1);"))
    assert_sound(check("int mine = atomicAdd(other, 1); while (*v != mine);", "*v = mine + 1;"))
end)

t.test("so do two threads that yield to each other, as in Peterson's lock", function()
    local take = "atomicExch(other + b, 1); __threadfence(); atomicExch(m, 1 - b); __threadfence(); "
        .. "while (atomicAdd(other + 1 - b, 0) && atomicAdd(m, 0) != b);"
    assert_sound(check(take, "atomicExch(other + b, 0);", 2))
end)

t.test("a word may be tested and set in two steps if something else keeps them apart", function()
    local take = "while (*w != b); while (atomicAdd(m, 0)); atomicExch(m, 1); "
        .. "__threadfence(); *w = b + 1;"
    assert_sound(check(take, "atomicExch(m, 0);"))
end)
