-- Launches under a display's watchdog. GRIDSH_WATCHDOG sets one on any device, and the stand-in for
-- the driver has one that really resets.
local fake_gpu = require "fake_gpu"
local t = require "harness"
local typing = require "typing"

-- A block of `slow` from `first` on waits by the clock, so it takes as long on every device. A
-- multiprocessor holds at most two blocks of 1,024 threads, and a core one, so LONG is at least 240
-- blocks one after another.
local PRELUDE = [[
__device__ long long now() { long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
__global__ void slow(int *a, int first, int ms) {
    if (threadIdx.x == 0) {
        for (long long end = now() + ms * 1000000LL; blockIdx.x >= first && now() < end;) {}
        a[blockIdx.x] += 1;
    }
    __syncthreads(); // a warp that left early would make room for another block
}
__global__ void spin(volatile int *a) {
    while (a[0]) {}
}
function try(f, ...) local ok, err = pcall(f, ...); print(ok and "fine" or err.kind .. ": " .. err.message) end
device = os.getenv("FAKE_WATCHDOG") and gpu.devices()[2] or gpu.device()
units = device.multiprocessors
ONE, LONG = {grid = 1, block = 1}, {grid = (device.backend == "cuda" and 480 or 240) * units, block = 1024}
a, flag = gpu.zeros(LONG.grid, "i32"), gpu.ones(1, "i32")
]]

local function run(seconds, entries)
    return (typing.run(PRELUDE .. entries, "GRIDSH_WATCHDOG=" .. seconds):gsub("%s+", " "))
end

-- The stand-in is the same on every pass, so one is enough.
local function test_stand_in(name, body)
    if os.getenv("GRIDSH_DEVICE") ~= "0" then
        t.test(name, body)
    end
end

t.test("an endless loop is stopped before the watchdog, and named, and nothing is lost", function()
    local output = run(
        0.4,
        [[
try(spin.launch, spin, ONE, flag)
try(spin.launch, spin, {grid = 100000, block = 64, timeout = 60}, flag)
try(spin.time, spin, ONE, flag)
print("kept", flag:get(0), gpu.device().watchdog, gpu.device())
]]
    )
    local message = "timeout: stopped after 0.3 s, as the display's watchdog was about to reset "
        .. "the GPU; spin was in a loop at line 2%. If the kernel is meant to run that long"
    t.equal(select(2, output:gsub(message, "")), 3, output)
    t.contains(output, "GRIDSH_WATCHDOG", "kept 1 0.4", "watchdog of 0.4 s)")
end)

t.test("a loop that sleeps is stopped after any round", function()
    local output = run(
        0.3,
        [[
__global__ void nap(volatile int *rounds) {
    for (;;) { __nanosleep(1000000); rounds[0] += 1; }
}
rounds = gpu.zeros(1, "i32")
try(nap.check, nap, ONE, rounds); try(nap.launch, nap, ONE, rounds); print("rounds", rounds:get(0))
]]
    )
    t.equal(select(2, output:gsub("nap was in a loop at line 2", "")), 2, output)
    -- Only a GPU really sleeps. Polling by rounds alone would have let it make 1,088.
    if gpu.device().backend == "cuda" then
        assert(tonumber(output:match("rounds (%d+)")) < 1000, output)
    end
end)

t.test("a timeout that is sooner than the watchdog is not put down to it", function()
    local output = run(60, "try(spin.launch, spin, {grid = 1, block = 1, timeout = 0.05}, flag)")
    t.contains(output, "timeout: stopped at its timeout of 0.05 s; spin was in a loop at line 2")
    t.lacks(output, "watchdog")
end)

t.test("check and profile say that they slow down a kernel that they stop", function()
    local output = run(0.4, "try(spin.check, spin, ONE, flag); try(spin.profile, spin, ONE, flag)")
    t.contains(
        output,
        "line 2. `check` slows a kernel down",
        "line 2. Counting slows a kernel down"
    )
end)

t.test("a grid that outlasts the watchdog completes, though its first blocks are cheap", function()
    local output = run(
        1,
        [[
slow:launch(LONG, a, 0, 5); slow:launch(LONG, a, LONG.grid // 2, 10)
print("each ran", a:stats().min, a:stats().max, slow:check(LONG, a, 0, 5).ok)
]]
    )
    assert(output:find("each ran 2%S* 2%S* true"), output)
end)

t.test("what is timed in one piece is refused if the guarded trial was too long", function()
    local output = run(
        1,
        [[
try(slow.time, slow, LONG, a, 0, 5)
try(slow.tune, slow, LONG, a, 0, 5)
try(gpu.time, function() slow:launch(LONG, a, 0, 5) end)
print(gpu.compare({slow, grid = LONG.grid, block = 1024}, a, 0, 5).results[1].error)
print("short", slow:time(ONE, a, 0, 1).median_ms >= 0.9)
]]
    )
    local reason = "slow took [%d.]+ s guarded, in waves. Timing launches it in one piece"
    t.equal(select(2, output:gsub(reason, "")), 4, output)
    t.contains(output, "short true")
end)

t.test("waves of changing sizes run each block of a grid once, and check sees no more", function()
    local output = run(
        60,
        [[
__global__ void mark(int *a) {
    __shared__ int s[2];
    s[threadIdx.x] = 1;
    __syncthreads();
    if (threadIdx.x == 0) a[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] += s[1];
}
for _, grid in ipairs {{70001, 1, 1}, {7, 9001, 1}, {7, 5, 2003}, {9001, 3, 2}, {131, 67, 5}} do
    local b, config = gpu.zeros(grid[1] * grid[2] * grid[3], "i32"), {grid = grid, block = 2}
    mark:launch(config, b)
    assert(b:stats().min == 1 and b:stats().max == 1 and mark:check(config, b).ok, grid[1])
end
]]
    )
    t.lacks(output, "error")
end)

t.test("check follows a fence from one wave to another", function()
    local output = run(
        60,
        [[
__global__ void last_adds(int *parts, unsigned *done, int *sum, int has_fence) {
    parts[blockIdx.x] = 1;
    if (has_fence) __threadfence();
    if (atomicAdd(done, 1) != gridDim.x - 1) return;
    __threadfence();
    for (int i = 0; i < gridDim.x; i++) *sum += parts[i];
}
for has_fence = 0, 1 do
    local parts, done, sum = gpu.zeros(20000, "i32"), gpu.zeros(1, "u32"), gpu.zeros(1, "i32")
    local found = last_adds:check({grid = 20000, block = 1}, parts, done, sum, has_fence).findings[1]
    print("fence", has_fence, found and found.kind)
end
]]
    )
    t.contains(output, "fence 0 race", "fence 1 nil")
end)

t.test("blocks that the device holds together may wait for each other", function()
    local output = run(
        20,
        [[
__global__ void meet(int *count) { atomicAdd(count, 1); while (atomicAdd(count, 0) < gridDim.x) {} }
count = gpu.zeros(1, "i32"); blocks = gpu.device().backend == "cuda" and 16 * units or units
meet:launch({grid = blocks, block = 1}, count); print("met", count:get(0) == blocks)
]]
    )
    t.contains(output, "met true")
end)

t.test("a Julia set of very many iterations is stopped too", function()
    local output = run(0.2, "try(gpu.julia, {64, 64}, {c = {0, 0}, iterations = 2e9})")
    t.contains(output, "timeout: stopped after 0.15 s, as the display's watchdog")
end)

t.test("GRIDSH_WATCHDOG has to be a number of seconds", function()
    for _, value in ipairs { "off", "-1", "2s", "nan", "inf" } do
        local output, status = typing.try("print(1)", "GRIDSH_WATCHDOG=" .. value)
        t.contains(output, "GRIDSH_WATCHDOG must be a number of seconds", value)
        t.equal(status, 1)
    end
end)

test_stand_in("the driver's watchdog is shown, and GRIDSH_WATCHDOG overrules it", function()
    local shown = "print(gpu.device().watchdog, gpu.device())"
    t.contains(fake_gpu.run("FAKE_WATCHDOG=2000", shown), "2.0\t", "watchdog of 2 s")
    t.contains(fake_gpu.run("FAKE_WATCHDOG=2000 GRIDSH_WATCHDOG=60", shown), "watchdog of 60 s")
    t.lacks(fake_gpu.run("FAKE_WATCHDOG=2000 GRIDSH_WATCHDOG=0", shown), "watchdog")
    t.lacks(fake_gpu.run("", shown), "watchdog")
    local doctor = "env %s %s --doctor"
    local environment = fake_gpu.environment("FAKE_WATCHDOG=2000")
    t.contains(t.shell(doctor:format(environment, t.quote(t.program))), "watchdog of 2 s")
end)

test_stand_in("a watchdog that really resets never fires on an instrumented launch", function()
    local output = fake_gpu.run("FAKE_WATCHDOG=2000", PRELUDE .. [[
try(spin.launch, spin, ONE, flag)
try(slow.launch, slow, LONG, a, 0, 10); try(slow.time, slow, LONG, a, 0, 10)
print(slow:profile(LONG, a, 0, 10)); print("kept", flag:get(0), a:stats().max == 1)
]])
    t.contains(
        output,
        "timeout: stopped after 1.5 s",
        "loop at line 2",
        "\nfine\ntimeout: slow took"
    )
    t.contains(output, "occupancy", "not counted: its time. slow took", "kept\t1\ttrue")
    t.lacks(output, "the watchdog fired")
end)

test_stand_in("a reset, whatever its number, gets the advice to restart", function()
    local entries = PRELUDE
        .. "spin:launch({grid = 1, block = 1, raw = true}, flag); try(gpu.sync); try(a.get, a, 0)\n"
        .. "restart\nprint('again', gpu.ones(4, 'i32'):get(3))"
    for _, result in ipairs { 702, 719, 999, 709 } do
        local output = fake_gpu.run("FAKE_WATCHDOG=300 FAKE_RESET=" .. result, entries)
        local message = "context is gone[^\n]*error " .. result .. "[^\n]*`restart`[^\n]*watchdog"
        t.equal(select(2, output:gsub(message, "")), 2, output)
        t.contains(output, "the watchdog fired", "again\t1")
    end
end)
