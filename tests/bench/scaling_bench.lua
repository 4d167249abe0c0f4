-- Time and memory grow in step with the input. Each job is piped into a fresh gridsh, at a size that
-- users bring and at ten times that; ten would be an even ratio, and a hundred a quadratic one.
local report = require "report"

if gpu.device().backend ~= "cpu" then
    print("  skipped: this is the host's work; GRIDSH_DEVICE=cpu measures it")
    return
end

local MOST_RATIO = 20
-- Below these, a figure is mostly noise.
local LEAST_SECONDS, LEAST_BYTES = 0.02, 4 << 20

local PREAMBLE = [[
function peak_bytes()
    local status <close> = assert(io.open("/proc/self/status"))
    return status:read("a"):match("VmHWM:%s*(%d+)") * 1024
end
__global__ void warm(int *out) { *out = 1; }
warm<<<1, 1>>>(gpu.zeros(1, "i32"))
check warm<<<1, 1>>>(gpu.zeros(1, "i32"))
]]
local START = "started, held = os.clock(), peak_bytes()\n"
local STOP = '\nprint("cost", os.clock() - started, peak_bytes() - held)\n'

local folder = report.output_of("mktemp -d"):match("[^\n]+")

local function write_file(name, text)
    local file <close> = assert(io.open(folder .. "/" .. name, "w"))
    assert(file:write(text))
    return folder .. "/" .. name
end

---The template `count` times, with each @ replaced by its number.
local function numbered(template, count)
    local pieces = {}
    for i = 1, count do
        pieces[i] = template:gsub("@", i)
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
    local body = numbered("    out[@] = out[@ - 1] * 0.5f + @;\n", lines)
    return ("__global__ void long_one(float *out) {\n%s}\n"):format(body)
end

local SMALL_KERNEL = "__global__ void k@(int *out) { *out = @; }\n"

-- Each has its title, its usual size, and what to type for a size. An `uneven` one has no target.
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
    {
        "type one by one, kernels",
        20,
        function(count)
            return numbered(SMALL_KERNEL:gsub("= @", "= @ + " .. count), count)
        end,
    },
    {
        "type one by one, #defines",
        50,
        function(count)
            return numbered("#define N@ @\n", count)
        end,
        uneven = "quadratic",
    },
    {
        "Lua entries",
        2000,
        function(count)
            return numbered("x = @ + 1\n", count)
        end,
        uneven = "partly quadratic",
    },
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
            local body = numbered("    out[threadIdx.x + 64 * @] = 1;\n", lines)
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

---The processor's seconds, and the rise in peak memory. The cache starts empty.
local function cost_of(entries)
    local path = write_file("entries", PREAMBLE .. START .. entries .. STOP)
    local command = "XDG_CACHE_HOME=%s %s --device cpu <%s"
    local output = report.output_of(command:format(folder, report.program, path))
    local seconds, bytes = output:match("cost\t(%S+)\t(%S+)")
    return tonumber(seconds), tonumber(bytes)
end

for _, job in ipairs(JOBS) do
    local title, usual, entries_for = table.unpack(job)
    cost_of(entries_for(usual // 10)) -- compiles the built-in kernels that the job uses
    local seconds, bytes = cost_of(entries_for(usual))
    local more_seconds, more_bytes = cost_of(entries_for(10 * usual))
    local ratio = math.max(
        more_seconds / math.max(seconds, LEAST_SECONDS),
        more_bytes / math.max(bytes, LEAST_BYTES)
    )
    local detail = "%.2f to %.2f s, %d to %d MiB"
    detail = detail:format(seconds, more_seconds, bytes >> 20, more_bytes >> 20)
    title = ("%s: %d to %d"):format(title, usual, 10 * usual)
    if job.uneven then
        report.figure(title, ratio, detail, job.uneven)
    else
        report.at_most(MOST_RATIO, title, ratio, detail)
    end
end
report.output_of("rm -r " .. folder)
