-- Compilers run in other processes, so stopping or losing one costs the shell nothing.
local job = require "job"
local t = require "harness"

local WORKER = "gridsh-nvrtc"
local CAN_CAP_MEMORY = t.on_emulator() and not t.read_file("/proc/self/maps"):find("libasan")

-- A compiler needs over ten seconds and hundreds of megabytes for this.
local SLOW = [[
__global__ void slow(float *a) {
    float s = *a;
#pragma unroll
    for (int j = 0; j < 32; j++)
#pragma unroll
        for (int i = 0; i < 32; i++) s = cosf(s + i * j);
    *a = s;
}]]
local HUGE_MACRO = [[
#define TEN(x) x x x x x x x x x x
__global__ void huge(int *p) { TEN(TEN(TEN(TEN(TEN(TEN(TEN(TEN(TEN(*p += 1;))))))))) }]]

local KEEP = "kept = gpu.arange(4); print('is', 'ready')"
local GO_ON = [[
__global__ void add(float *a) { *a += 10; }
add<<<1, 1>>>(kept)
print("kept", kept:sum())]]

local function start(source, options)
    local shell = job.start(options)
    t.write_file(shell.folder .. "/k.cu", source)
    shell:type(KEEP)
    shell:wait_until("grep -q 'is.ready' output")
    return shell
end

-- The worker's id, once the worker has been compiling for a second.
local function busy_worker(shell)
    local worker = shell:child(WORKER)
    local seconds = "$(ps -o times= -p " .. worker .. ")"
    shell:wait_until(("test %s -gt %d"):format(seconds, tonumber((t.shell("echo " .. seconds)))))
    return worker
end

local function goes_on(shell)
    shell:type(GO_ON)
    local output, ending = shell:finish()
    t.contains(output, "kept\t16")
    t.equal(ending, "exit 0")
    return output
end

t.test("Ctrl-C stops NVRTC", function()
    local shell <close> = start(SLOW)
    shell:type("load k.cu")
    local worker = busy_worker(shell)
    shell:signal("INT")
    shell:wait_until("grep -q interrupted output")
    t.equal(job.is_running(worker), false)
    goes_on(shell)
end)

t.test("Ctrl-C stops nvcc, with all that nvcc has started", function()
    if not require("gridsh.native").try_nvcc() then
        t.skip("nvcc does not work here")
    end
    local shell <close> = start(SLOW .. "\nint main() { slow<<<1, 1>>>(0); }")
    shell:type("load k.cu")
    local cicc = shell:wait_until("pgrep -x cicc -g " .. shell:child("nvcc")):match("%d+")
    t.equal(t.read_file("/proc/" .. cicc .. "/oom_score_adj"), "1000\n")
    shell:signal("INT")
    shell:wait_until('grep -q interrupted output && test -z "$(ls tmp)"')
    shell:wait_until(("! ps -o stat= -p %d | grep -v Z"):format(cicc))
    goes_on(shell)
end)

t.test("the worker is what the system kills first, and its death is an error", function()
    local causes = { KILL = "the compiler was killed", SEGV = "without a result: Segmentation" }
    for signal, cause in pairs(causes) do
        local shell <close> = start(SLOW)
        shell:type("load k.cu")
        local worker = busy_worker(shell)
        t.equal(t.read_file("/proc/" .. worker .. "/oom_score_adj"), "1000\n")
        t.shell(("kill -%s %d"):format(signal, worker))
        t.contains(goes_on(shell), cause)
    end
end)

t.test("running out of memory is an error, which is not cached", function()
    if not CAN_CAP_MEMORY then
        t.skip("a cap on memory would stop this build, or the GPU's driver, from starting")
    end
    for _, source in ipairs { HUGE_MACRO, SLOW } do
        local shell <close> = start(source, {
            before = "ulimit -d 150000",
            environment = "XDG_CACHE_HOME=$PWD/cache",
        })
        local entries = shell:shell("find cache -type f")
        shell:type("load k.cu")
        shell:wait_until("grep -q 'error:' output")
        t.equal(shell:shell("find cache -type f"), entries)
        t.contains(goes_on(shell), "the compiler ran out of memory")
    end
end)

t.test("source that only speaks of memory gets its own error", function()
    t.raises(function()
        gpu.kernel('__global__ void k() { printf("error: out of memory", nothing); }')
    end, '"nothing" is undefined')
end)

t.test("source that overflows the compiler's stack is an error", function()
    local nested = ("("):rep(200000) .. "1" .. (")"):rep(200000)
    local shell <close> = start(
        "__global__ void deep(int *p) { *p = " .. nested .. "; }",
        { before = "ulimit -s 2048" }
    )
    shell:type("load k.cu")
    t.contains(goes_on(shell), "the compiler overflowed its stack")
end)

t.test("one worker serves many compilations, and is replaced if it dies while idle", function()
    local shell <close> = start("", { environment = "GRIDSH_CACHE_MIB=0" })
    local worker = shell:child(WORKER)
    shell:type("__global__ void first() {}")
    shell:wait_until("grep -q 'kernel first' output")
    t.equal(shell:child(WORKER), worker)
    t.shell("kill -KILL " .. worker)
    shell:wait_until(("ps -o stat= -p %d | grep Z"):format(worker))
    t.lacks(goes_on(shell), "error")
end)

t.test("the worker does not outlive a shell that is killed", function()
    local shell <close> = start(SLOW)
    shell:type("load k.cu")
    local worker = busy_worker(shell)
    shell:signal("KILL")
    t.equal(select(2, shell:finish()), "signal 9")
    shell:wait_until(("! ps -o stat= -p %d | grep -v Z"):format(worker))
end)

t.test("the worker holds none of a script's pipes open", function()
    local script = [[
        local sorter = io.popen("sort", "w")
        sorter:write("b\na\n")
        gpu.kernel("__global__ void k() {}")
        sorter:close()]]
    local command = "GRIDSH_CACHE_MIB=0 timeout 120 %s -e %s"
    t.equal({ t.shell(command:format(t.quote(t.program), t.quote(script))) }, { "a\nb\n", 0 })
end)
