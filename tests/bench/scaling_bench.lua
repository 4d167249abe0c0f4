-- Time and memory grow in step with the input. Each job is piped into a fresh gridsh, at a size that
-- users bring and at ten times that; ten would be an even ratio, and a hundred a quadratic one.
local report = require "report"

if gpu.device().backend ~= "cpu" then
    print("  skipped: this is the host's work; GRIDSH_DEVICE=cpu measures it")
    return
end

local MOST_RATIO, MOST_RATIO_FOR_ENTRIES = 20, 15
-- Below these, a figure is mostly noise.
local LEAST_SECONDS, LEAST_BYTES = 0.02, 4 << 20

-- `spent` gives the seconds and the peak bytes of gridsh and of the compiler's process together.
local PREAMBLE = [=[
__global__ void warm(int *out) { *out = RUN; }
warm<<<1, 1>>>(gpu.zeros(1, "i32"))
check warm<<<1, 1>>>(gpu.zeros(1, "i32"))
function spent()
    local function read(path)
        local file <close> = io.open(path)
        return file and file:read("a") or ""
    end
    local seconds, kib = os.clock(), read("/proc/self/status"):match("VmHWM:%s*(%d+)")
    local children <close> = io.popen([[grep -ls "^PPid:.$PPID$" /proc/[0-9]*/status]])
    for path in children:read("a"):gmatch("(%S+)/status") do
        if read(path .. "/comm") == "gridsh-nvrtc\n" then
            local user, system = read(path .. "/stat"):match("%)" .. (" %S+"):rep(11) .. " (%d+) (%d+)")
            seconds = seconds + (user + system) / 100
            kib = kib + read(path .. "/status"):match("VmHWM:%s*(%d+)")
        end
    end
    return seconds, kib * 1024
end
]=]
local START = "started, held = spent()\n"
local STOP = '\nstopped, peak = spent()\nprint("cost", stopped - started, peak - held)\n'

-- Sources have this count in place of RUN, so that none is found in the cache.
local runs = 0

local folder = report.output_of("mktemp -d"):match("[^\n]+")

local function write_file(name, text)
    local file <close> = assert(io.open(folder .. "/" .. name, "w"))
    assert(file:write(text))
    return folder .. "/" .. name
end

---The template `count` times, with each @ replaced by its number, and $ by the one before.
local function numbered(template, count)
    local pieces = {}
    template = template:gsub("RUN", runs)
    for i = 1, count do
        pieces[i] = template:gsub("[@$]", { ["@"] = i, ["$"] = i - 1 })
    end
    return table.concat(pieces)
end

local function load_and_save(extension, dtype)
    return function(rows)
        local path = folder .. "/data" .. extension
        gpu.rand({ rows, 1000 }, dtype):save(path)
        return ("gpu.load(%q):save(%q)"):format(path, path)
    end
end

local function long_kernel(lines)
    local body = numbered("    out[@] = out[@ - 1] * 0.5f + @ + RUN;\n", lines)
    return ("__global__ void long_one(float *out) {\n%s}\n"):format(body)
end

local SMALL_KERNEL = "__global__ void k@(int *out) { *out = @ + RUN; }\n"

local function entries(title, usual, template, is_file)
    local function entries_for(count)
        return "#define N0 0\n" .. numbered(template, count)
    end
    return { title, usual, entries_for, most = MOST_RATIO_FOR_ENTRIES, is_file = is_file }
end

-- Each has its title, its usual size, and what to type for a size. An `uneven` one has no target,
-- and one that `is_file` is run as a .gsh file.
local JOBS = {
    { "load and save .npy, rows", 4000, load_and_save(".npy", "f32") },
    { "load and save .png, rows", 1000, load_and_save(".png", "u8") },
    { "load and save .csv, rows", 200, load_and_save(".csv", "f32") },
    {
        "paste and launch a kernel, lines",
        200,
        function(lines)
            return long_kernel(lines) .. ("long_one<<<1, 1>>>(gpu.zeros(%d))"):format(lines + 1)
        end,
        uneven = "mostly NVRTC's",
    },
    {
        "load and launch PTX, lines",
        2000,
        function(lines)
            local head = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 out) {\n"
                .. (".reg .b32 %%r<%d>; .reg .b64 %%out; ld.param.u64 %%out, [out];\n"):format(
                    lines
                )
            local body = numbered("add.u32 %r@, %r0, @;\nst.global.u32 [%out], %r@;\n", lines // 2)
            local path = write_file("long.ptx", head .. body .. "}\n")
            return ("gpu.kernel_file(%q):launch({grid = 1, block = 1}, gpu.zeros(1));"):format(path)
        end,
    },
    {
        "a module, kernels",
        50,
        function(count)
            return ("m = gpu.module(%q)"):format(
                write_file("many.cu", numbered(SMALL_KERNEL, count))
            )
        end,
    },
    entries("type one by one, kernels", 20, SMALL_KERNEL),
    entries("a .gsh file, kernels", 50, SMALL_KERNEL, true),
    entries("type one by one, #defines", 500, "#define N@ @\n"),
    entries("type one by one, #defines that use the last", 500, "#define N@ (N$ + 1)\n"),
    entries("a pipe, Lua entries", 2000, "x = @ + 1\n"),
    entries("a .gsh file, Lua functions", 2000, "function f() return @ end\n", true),
    {
        "one Lua entry, lines",
        200,
        function(lines)
            return "x = {\n" .. numbered("    {@, 2.5},\n", lines) .. "}"
        end,
    },
    {
        "check, faulty lines",
        20,
        function(lines)
            local body = numbered("    out[threadIdx.x + 64 * @] = RUN;\n", lines)
            return ("__global__ void bad(int *out) {\n%s}\n"):format(body)
                .. 'print(bad:check({grid = 1, block = 64}, gpu.zeros(64, "i32")))'
        end,
    },
    {
        "check, faulty threads",
        200000,
        function(threads)
            return "__global__ void bad(int *out) { out[blockIdx.x * 100 + threadIdx.x] = out[0]; }\n"
                .. ('print(bad:check({grid = %d, block = 100}, gpu.zeros(%d, "i32")))'):format(
                    threads // 100,
                    threads // 2
                )
        end,
    },
    {
        "plot, points",
        20000,
        function(points)
            return ("gpu.plot(gpu.rand(%d), {file = %q})"):format(points, folder .. "/plot.svg")
        end,
    },
}

---The processor's seconds, and the rise in peak memory.
local function cost_of(job, size)
    runs = runs + 1
    local path =
        write_file("entries.gsh", PREAMBLE:gsub("RUN", runs) .. START .. job[3](size) .. STOP)
    local command = "XDG_CACHE_HOME=%s %s --device cpu " .. (job.is_file and "%s" or "<%s")
    local output = report.output_of(command:format(folder, report.program, path))
    local seconds, bytes = output:match("cost\t(%S+)\t(%S+)")
    return tonumber(seconds), tonumber(bytes)
end

-- A busy machine slows one run and not the next, so the two sizes take turns.
local ROUNDS = 3

local function mean_costs(job, usual)
    local costs = { 0, 0, 0, 0 }
    for _ = 1, ROUNDS do
        local seconds, bytes = cost_of(job, usual)
        for i, cost in ipairs { seconds, bytes, cost_of(job, 10 * usual) } do
            costs[i] = costs[i] + cost / ROUNDS
        end
    end
    return table.unpack(costs)
end

for _, job in ipairs(JOBS) do
    local title, usual = table.unpack(job)
    cost_of(job, usual // 10) -- compiles the built-in kernels that the job uses
    local seconds, bytes, more_seconds, more_bytes = mean_costs(job, usual)
    local ratio = math.max(
        more_seconds / math.max(seconds, LEAST_SECONDS),
        more_bytes / math.max(bytes, LEAST_BYTES)
    )
    local detail = "%.2f to %.2f s, %d to %d MiB"
    detail = detail:format(seconds, more_seconds, bytes // 2 ^ 20, more_bytes // 2 ^ 20)
    title = ("%s: %d to %d"):format(title, usual, 10 * usual)
    if job.uneven then
        report.figure(title, ratio, detail, job.uneven)
    else
        report.at_most(job.most or MOST_RATIO, title, ratio, detail)
    end
end
report.output_of("rm -r " .. folder)
