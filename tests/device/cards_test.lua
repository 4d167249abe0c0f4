-- Cards and drivers unlike those at hand, on the stand-in for the driver.
local fake_gpu = require "fake_gpu"
local job = require "job"
local native = require "gridsh.native"
local screen = require "screen"
local t = require "harness"

local PRELUDE = [[
__global__ void turn(int *a) { extern __shared__ int s[]; s[threadIdx.x] = 1; __syncthreads(); a[threadIdx.x] = s[0]; }
function try(f, ...) local ok, err = pcall(f, ...); print(ok and "fine" or err.kind .. ": " .. err.message) end
a, ONE = gpu.zeros(1024, "i32"), {grid = 1, block = 4, shared = 16}
]]

-- Each test picks its own device, so a second pass would only repeat the first.
local function test(name, body)
    if os.getenv("GRIDSH_DEVICE") ~= "0" then
        t.test(name, body)
    end
end

test("error 999 is fatal if the context is dead, and only then", function()
    local output = fake_gpu.try("FAKE_FAULT=999", PRELUDE .. [[
__global__ void wild(int *a) { a[1 << 30] = 1; }
wild:launch({grid = 1, block = 1, raw = true}, a); try(gpu.sync)
]])
    t.contains(output, "context is gone", "error 999", "`restart`")
    t.lacks(output, "watchdog")

    output = fake_gpu.run(
        "FAKE_FAIL='cuMemGetInfo 999'",
        PRELUDE .. "try(gpu.memory); turn:launch(ONE, a); print('alive', a:get(3))"
    )
    t.contains(output, "cannot measure its memory: error 999", "alive\t1")
    t.contains(output, "still answers", "`restart`")
    t.lacks(output, "context is gone")
end)

local GTX_1060, T4, RTX_3060 = "2048 32 96 48 0", "1024 16 64 64 0", "1536 16 100 99 1"

-- Columns: limits, registers, threads, shared KiB; and then resident blocks and what limits them.
local OCCUPANCIES = {
    { GTX_1060, 32, 32, 2, 32, "blocks" },
    { GTX_1060, 128, 128, 12, 4, "registers" },
    { GTX_1060, 32, 128, 20, 4, "shared" },
    { GTX_1060, 32, 256, 1, 8, "blocks" },
    { T4, 32, 32, 3.75, 16, "blocks" },
    { T4, 168, 128, 15, 3, "registers" },
    { T4, 32, 128, 24, 2, "shared" },
    { RTX_3060, 112, 32, 1, 16, "blocks" },
    { RTX_3060, 32, 32, 6, 14, "shared" },
    { RTX_3060, 128, 128, 18, 4, "registers" },
}

test("occupancy is put down to the multiprocessor's own limits", function()
    for _, case in ipairs(OCCUPANCIES) do
        local limits, registers, threads, kib, blocks, limit = table.unpack(case)
        local entries = [[
p = turn:profile({grid = 1, block = %d, shared = %d}, a)
print(("held %%.0f by %%s"):format(p.occupancy * gpu.device().max_resident_threads, p.occupancy_limit))
]]
        local settings = ("FAKE_LIMITS='%s' FAKE_REGISTERS=%d"):format(limits, registers)
        local output = fake_gpu.run(settings, PRELUDE .. entries:format(threads, kib * 1024))
        t.contains(output, ("held %d by %s"):format(blocks * threads, limit))
    end
end)

t.test("occupancy allows for the shared memory that is reserved for each block", function()
    local device, k = gpu.device(), gpu.kernel "__global__ void k() {}"
    local half = device.max_resident_shared // 2 - device.reserved_shared
    t.equal(k.handle:occupancy(32, half), 2)
    t.equal(k.handle:occupancy(32, half + 256), half < device.max_shared and 1 or 0)
end)

test("on a card with lockstep warps, check and a stuck kernel speak of barriers", function()
    if tonumber(native.toolkit().version:match("%d+")) > 12 then
        t.skip("only CUDA 12 compiles for such a card")
    end
    local entries = PRELUDE
        .. [[
__global__ void plain(int *a) { a[threadIdx.x] = 1; }
__global__ void clash(int *a) { a[0] = threadIdx.x; }
print(turn:check({grid = 1, block = 1, shared = 4}, a))
print("notes", #plain:check({grid = 1, block = 4}, a).unjudged, clash:check({grid = 2, block = 64}, a).findings[1].kind)
turn:launch(ONE, a); io.open("hang", "w"):close()
try(turn.launch, turn, {grid = 1, block = 4, shared = 16, timeout = 0.1}, a); os.remove("hang")
]]
    local output = fake_gpu.run("FAKE_CAPABILITY=61 FAKE_HANG=hang", entries):gsub("%s+", " ")
    t.contains(output, "not judged: barriers that only part of a warp reaches", "notes 0 race")
    t.contains(output, "can end it. On this card, a barrier that only part of a warp reaches")
end)

test("an old card gets no warning that it is old with each kernel", function()
    if tonumber(native.toolkit().version:match("%d+")) > 12 then
        t.skip("only CUDA 12 compiles for such a card")
    end
    t.lacks(fake_gpu.run("FAKE_CAPABILITY=61", PRELUDE .. "turn:launch(ONE, a)"), "warning")
end)

test("a card with independent threads has its barriers judged", function()
    local entries = PRELUDE .. "print('notes', #turn:check(ONE, a).unjudged)"
    t.contains(fake_gpu.run("FAKE_CAPABILITY=75", entries), "notes\t0")
end)

test("Ctrl-C abandons a load that the driver is slow over", function()
    local slow = t.path("slow")
    for _, call in ipairs { "cuModuleLoadDataEx", "cuModuleGetFunction" } do
        local s <close> = screen.prompt {
            environment = fake_gpu.environment("FAKE_SLOW=" .. t.quote(call .. " " .. slow)),
        }
        local loads = 0
        local function interrupt(entry)
            loads = loads + 1
            t.write_file(slow, "")
            s:paste(entry)
            s:wait_until(function(text)
                return select(2, text:gsub("assembling", "")) == loads
            end, "the slow load")
            s:press("C-c")
            s:wait_for_end("interrupted\n>")
        end
        s:enter("k, ONE = gpu.kernel '__global__ void k(int *a) { ++*a; }', {grid = 1, block = 1}")
        s:enter("a = gpu.zeros(1, 'i32'); k:launch(ONE, a)")
        interrupt("k:check(ONE, a)")
        t.contains(s:enter("k:launch(ONE, a); print('ran', a:get(0) * 21)"), "42")
        os.remove(slow)
        s:paste("for _ = 1, 20 do os.execute('sleep 0.02'); k:launch(ONE, a) end")
        s:wait_for("the slow module is unloaded")
        t.contains(s:enter("print(k:check(ONE, a).ok)"), "true")

        interrupt("k:profile(ONE, a)")
        s:paste("quit")
        s:wait_for("exit 0")
        os.remove(slow)
    end
end)

test("any way of leaving during an abandoned load spares the driver, and tidies up", function()
    local cases = {
        { "quit", "exit 0" },
        { "os.exit(3)", "exit 3" },
        { "os.exit(0)", "exit 1", ">/dev/full" },
        { "quit", "exit 1", ">/dev/full" },
    }
    for _, case in ipairs(cases) do
        local shell <close> = job.start {
            environment = fake_gpu.environment("FAKE_SLOW='cuModuleLoadDataEx slow'"),
            before = "touch slow",
            redirection = case[3],
        }
        shell:type("__global__ void k() {}")
        shell:wait_until("grep -q assembling output")
        shell:signal("INT")
        shell:wait_until("grep -q interrupted output")
        shell:type("print(1)\n" .. case[1])
        t.equal(select(2, shell:finish()), case[2], case[1])
    end
end)
