-- Input that is too large, endless or cut off, and surroundings that fail. Each case is typed into
-- another gridsh, under a cap on time and memory; it must be refused clearly, and lose nothing.
local t = require "harness"
local typing = require "typing"

local PROGRAM = "timeout 120 " .. t.quote(typing.program)
-- AddressSanitizer and the CUDA driver both reserve far more addresses than they use.
local CAN_CAP_MEMORY = t.on_emulator() and not t.read_file("/proc/self/maps"):find("libasan")
local MEMORY_CAP = CAN_CAP_MEMORY and "ulimit -d 1500000" or ":"

local function in_scratch(command)
    return t.shell(("cd %s && %s && %s"):format(t.quote(t.path("")), MEMORY_CAP, command))
end

-- The prompt goes on after an error, so an array that is made first can be looked at last.
local function survives(entries, before)
    t.write_file(
        t.path("entries"),
        "kept = gpu.arange(4)\n" .. entries .. "\nprint('kept', kept:sum())\n"
    )
    local command = "%s XDG_STATE_HOME=$PWD/state %s -i <entries"
    local output, status = in_scratch(command:format(before or "", PROGRAM))
    t.contains(output, "kept\t6")
    t.lacks(output, "gridsh/lua")
    t.equal(status, 0, "exit status")
    return output
end

t.test("shapes that are negative, fractional, empty or overflowing", function()
    local cases = {
        { -1, "-1" },
        { { 4, 2.5 }, "2.5" },
        { { 4, 0 }, "0" },
        { { 1 << 32, 1 << 32 }, "too large" },
        { { 1 << 62, 4, 1, 1 }, "too large" },
        { { 1, 1, 1, 1, 1 }, "1 to 4" },
    }
    for _, case in ipairs(cases) do
        for _, make in ipairs { gpu.empty, gpu.zeros, gpu.arange, gpu.rand } do
            local err = t.raises(function()
                make(case[1])
            end, case[2])
            t.equal(err.kind, "argument")
        end
    end
end)

t.test("an array larger than memory", function()
    t.contains(survives("gpu.zeros(gpu.device().memory + 1, 'u8')"), "out of memory", "is free")
end)

t.test("the emulator keeps within a ulimit, and so do copies on the host", function()
    if not CAN_CAP_MEMORY then
        t.skip("memory cannot be capped here")
    end
    local output = survives [[
        held = {}; for i = 1, 100 do held[i] = gpu.empty(2^28, "u8") end
        held = nil; collectgarbage();
        gpu.zeros(2^27, "u8"):totable()
        os.execute("truncate -s 4G sparse.npy");
        gpu.load("sparse.npy")
    ]]
    t.contains(output, "of 1.1 GiB is free", "needs 2.0 GiB as Lua tables")
    t.contains(output, "cannot load 'sparse.npy': out of host memory")
end)

t.test("files without an end", function()
    t.shell("ln -s /dev/zero " .. t.quote(t.path("endless.csv")))
    local output = survives("gpu.load('endless.csv')\ngpu.kernel_file('/dev/zero')")
    t.contains(output, "it is a device", "source is limited to 256")
end)

t.test("a PNG, npy or PTX file is refused wherever it is cut off", function()
    local image = gpu.arange({ 3, 5 }, "u8")
    local ptx = gpu.kernel("__global__ void k(int *out) { *out = 1; }").ptx
    image:save(t.path("whole.png"))
    image:save(t.path("whole.npy"))
    t.write_file(t.path("whole.ptx"), ptx:match("^.*ret;%s*}"))
    for extension, read in pairs { png = gpu.load, npy = gpu.load, ptx = gpu.kernel_file } do
        local bytes = t.read_file(t.path("whole." .. extension))
        read(t.path("whole." .. extension))
        for length = 0, #bytes - 1 do
            local path = t.write_file(t.path("cut." .. extension), bytes:sub(1, length))
            local err = t.raises(function()
                read(path)
            end)
            assert(err.kind, tostring(err))
        end
    end
end)

t.test("runaway recursion in Lua, also through gridsh's own functions", function()
    local output = survives [[
        function f() return 1 + f() end f()
        function g() gpu.time(g) end g()
    ]]
    t.equal(select(2, output:gsub("stack overflow", "")), 2)
end)

t.test("runaway recursion in a kernel", function()
    local output = survives [[
        __device__ __noinline__ int f(int n) { return n ? n * f(n + 1) + 1 : 0; }
        __global__ void k(int *out) { *out = f(1); }
        k<<<1, 1>>>(gpu.zeros(1, "i32"))
    ]]
    t.contains(output, "recursed too deeply")
end)

t.test("a file that loads itself", function()
    t.write_file(t.path("itself.gsh"), "load itself.gsh\n")
    t.contains(survives("load itself.gsh"), "itself.gsh loads itself")
end)

t.test("brackets nested beyond Lua's limit", function()
    local output = survives("x = " .. ("("):rep(500) .. "1" .. (")"):rep(500))
    t.contains(output, "nested too deeply")
end)

t.test("macros that double at every step", function()
    local lines = { "#define A0 1" }
    for i = 1, 40 do
        table.insert(lines, ("#define A%d A%d + A%d"):format(i, i - 1, i - 1))
    end
    t.contains(survives(table.concat(lines, "\n") .. "\nprint(A8, A40)"), "256\tnil")
end)

t.test("when nobody reads the output the shell ends, even if told to ignore SIGPIPE", function()
    local command =
        "trap '' PIPE; { %s -e 'while true do print(1) end'; echo $? >status; } | head -1"
    t.equal(in_scratch(command:format(PROGRAM) .. "; cat status"), "1\n141\n")
end)

t.test("any other closed pipe is only an error", function()
    local output = survives [[
        os.execute("mkfifo pipe.npy; head -c 1 pipe.npy >/dev/null &");
        gpu.zeros(2^20):save("pipe.npy")
    ]]
    t.contains(output, "cannot save 'pipe.npy': Broken pipe")
end)

t.test("output that a full disk loses is a failure", function()
    local output, status = in_scratch(PROGRAM .. " -e 'print(1)' >/dev/full")
    t.contains(output, "cannot write the output")
    t.equal(status, 1)
end)

local SAVE_OVER_OLD_FILES = [[
for _, name in ipairs{"old.npy", "old.png", "old.csv"} do
    gpu.ones({2, 2}, "u8"):save("disk/" .. name)
    print(select(2, pcall(function() gpu.rand({400, 400}, "u8"):save("disk/" .. name) end)))
    assert(gpu.load("disk/" .. name):sum() == 4)
end
os.execute("echo left: $(ls -A disk | grep -vx cache)");
io.open("disk/rest", "w"):write(("x"):rep(2^17));
__global__ void fresh(int *out) { *out = 7; }
a = gpu.zeros(1, "i32"); fresh(a); print("result", a:get(0))
]]

t.test("a full disk keeps the old files, and kernels still compile", function()
    local mount =
        [[mkdir -p disk && unshare -rm sh -c 'mount -t tmpfs -o size=64k none disk && "$@"' -]]
    if select(2, in_scratch(mount .. " true")) ~= 0 then
        t.skip("a small disk cannot be mounted here")
    end
    local settings = "GRIDSH_DEVICE=cpu XDG_CACHE_HOME=$PWD/disk/cache"
    local output = survives(SAVE_OVER_OLD_FILES, mount .. " env " .. settings)
    t.equal(select(2, output:gsub("No space left on device", "")), 3)
    t.contains(output, "left: old.csv old.npy old.png\n", "result\t7")
end)

t.test("a limit on the size of files is only an error", function()
    t.contains(survives("gpu.zeros(2^22):save('large.npy')", "ulimit -f 8192;"), "File too large")
    t.lacks(in_scratch("ls -A"), "large")
end)

t.test("a home folder that is missing, read-only or not set", function()
    t.write_file(t.path("at_home"), SAVE_OVER_OLD_FILES:match("__global__.*"))
    -- Not even root can write in /proc.
    for _, home in ipairs { "HOME=/proc/missing", "HOME=/proc", "-u HOME" } do
        local command = "env -u XDG_CACHE_HOME -u XDG_STATE_HOME %s %s -i <at_home"
        local output, status = in_scratch(command:format(home, PROGRAM))
        t.contains(output, "result\t7")
        t.lacks(output, "error")
        t.equal(status, 0)
    end
end)
