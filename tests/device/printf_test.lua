-- What kernels print: when it appears, and that it can be stopped.
local fake_gpu = require "fake_gpu"
local job = require "job"
local t = require "harness"

local ENDLESS = [[
__global__ void chatter() { for (unsigned i = 0;; i++) printf("line %u of %d\n", i, blockIdx.x); }]]
local STALLING = [[
__global__ void stall(volatile int *flag) { printf("block %d waits\n", blockIdx.x); while (!*flag); }]]

local function only_on_emulator()
    if not t.on_emulator() then
        t.skip("a GPU prints only when the kernel has ended")
    end
end

local function count_lines(output)
    return select(2, output:gsub("line %d+ of %d+\n", ""))
end

t.test("the emulator shows what a kernel prints before the kernel ends", function()
    only_on_emulator()
    local shell <close> = job.start()
    shell:type(STALLING .. "\nstall<<<1, 1>>>(gpu.zeros(1, 'i32'))")
    shell:wait_until("grep -q 'block 0 waits' output")
    shell:signal("INT")
    local output = shell:finish()
    t.contains(output, "interrupted")
    t.lacks(output, "left out")
end)

t.test("Ctrl-C stops endless output, even while nothing reads it", function()
    only_on_emulator()
    for _, options in ipairs { "", ", raw = true" } do
        local shell <close> = job.start {
            before = "mkfifo pipe; (exec <pipe; head -c 9999 >first; until [ -e go ] || "
                .. "! kill -0 $$; do sleep 0.1; done; cat >rest; touch done) 2>/dev/null &",
            redirection = ">pipe",
        }
        shell:type(ENDLESS .. ("\nchatter:launch{grid = 8, block = 1%s}"):format(options))
        shell:wait_until("grep -q 'line 100 of 0' first")
        shell:signal("INT")
        shell:wait_until("grep -q interrupted output && touch go")
        local output, ending = shell:finish()
        t.contains(output, "of its output is left out")
        t.equal(ending, "exit 0")
        shell:wait_until("test -e done")
        local rest = t.read_file(shell.folder .. "/rest")
        t.equal(#rest < 2 ^ 21, true, "no more than a pipe holds")
        t.lacks(rest, "of 1\n")
    end
end)

t.test("a timeout still shows the little that the kernel printed", function()
    local launch = "gpu.kernel(%q):launch({grid = 2, block = 1, timeout = 1}, gpu.zeros(1, 'i32'))"
    local output = t.gridsh("-e", launch:format(STALLING))
    t.contains(output, "block 0 waits\n", "stopped at its timeout")
    t.lacks(output, "left out")
    if gpu.device().multiprocessors > 1 then
        t.contains(output, "block 1 waits\n")
    end
end)

t.test("long output from many blocks comes out whole and in order", function()
    only_on_emulator()
    local source = [[__global__ void k() {
        for (int i = 0; i < 20000; i++) printf("%d\n", blockIdx.x * 20000 + i); }]]
    local output = t.gridsh("-e", ("gpu.kernel(%q):launch{grid = 7, block = 1}"):format(source))
    t.equal(output == table.concat(t.sequence(140000, tostring), "\n") .. "\n", true)
end)

t.test("output that cannot be written stops the kernel, and says why", function()
    only_on_emulator()
    local code = ("gpu.kernel(%q):launch{grid = 2, block = 1}"):format(ENDLESS)
    local command = ("timeout 120 %s -e %s"):format(t.quote(t.program), t.quote(code))
    local output, status = t.shell(command .. " >/dev/full")
    t.contains(output, "cannot write what the kernel prints: No space left")
    t.equal(status, 1)
    t.equal(t.shell("(" .. command .. "; echo $? >&2) | head -n 1"), "line 0 of 0\n141\n")
end)

local function on_gpu()
    return { environment = t.on_emulator() and fake_gpu.environment() or "" }
end

t.test("after a timeout, a GPU shows only the last lines", function()
    local shell <close> = job.start(on_gpu())
    shell:type(ENDLESS .. "\nchatter:launch{grid = 1, block = 1, timeout = 1}\nprint(6 * 7)")
    local output = shell:finish()
    t.contains(output, "before the last lines is left out", "stopped at its timeout", "42\n")
    t.equal(count_lines(output), 20)
end)

t.test("after Ctrl-C, a GPU shows only the last lines", function()
    local shell <close> = job.start(on_gpu())
    shell:type(ENDLESS .. "\nchatter<<<1, 1>>>()")
    shell:wait_until(("readlink /proc/%d/fd/1 | grep -q printout && sleep 1"):format(shell.id))
    shell:signal("INT")
    shell:type("print(6 * 7)")
    local output = shell:finish()
    t.contains(output, "before the last lines is left out", "interrupted", "42\n")
    t.equal(count_lines(output), 20)
end)

t.test("a GPU shows all that a finished kernel printed, in its place", function()
    local shell <close> = job.start(on_gpu())
    shell:type([[
__global__ void count() { for (int i = 0; i < 1000; i++) printf("line %d of 0\n", i); }
io.write("before "); count<<<1, 1>>>(); print("after")]])
    local output = shell:finish()
    t.contains(output, "before line 0 of 0\n", "line 999 of 0\nafter\n")
    t.equal(count_lines(output), 1000)
end)
