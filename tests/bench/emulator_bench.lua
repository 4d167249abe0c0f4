-- The emulator against the same loops in scalar C at -O2, on one core and on two.
local report = require "report"

local ROUNDS = 3

local JOBS = {
    {
        kernel = "julia",
        title = "Julia 1024 x 1024",
        n = 1024,
        checked_n = 1024,
        target = 1,
    },
    {
        kernel = "relu",
        title = "relu of 4M floats",
        n = 1 << 22,
        checked_n = 1 << 20,
        target = 5,
    },
    {
        kernel = "matmul",
        title = "matmul 512 x 512",
        n = 512,
        checked_n = 128,
        target = 3,
    },
}

local function allowed_cores()
    local cores = {}
    for first, last in report.output_of("taskset -cp $$"):match(": (.*)"):gmatch("(%d+)%-?(%d*)") do
        for core = tonumber(first), tonumber(last) or tonumber(first) do
            table.insert(cores, core)
        end
    end
    return cores
end

local cores = allowed_cores()

---Each command prints its milliseconds first. They take turns, so that a busy spell hits them all.
local function least_times(rounds, commands)
    local least = {}
    for _ = 1, rounds do
        for name, command in pairs(commands) do
            local milliseconds = tonumber(report.output_of(command):match("[%d.]+"))
            least[name] = math.min(least[name] or math.huge, milliseconds)
        end
    end
    return least
end

local function on_cores(count, command)
    return ("taskset -c %s %s"):format(table.concat(cores, ",", 1, count), command)
end

local function emulated(core_count, job, n, mode)
    local command = "%s --device cpu tests/bench/emulator/time_kernel.lua %s %d %s"
    return on_cores(core_count, command:format(report.program, job.kernel, n, mode))
end

local function scalar(job)
    local folder = report.program:match("^(.*/)") or ""
    if job.kernel == "julia" then
        return on_cores(1, ("%sscalar_julia %d %d"):format(folder, job.n, job.n))
    end
    return on_cores(1, ("%sscalar_loops %s %d"):format(folder, job.kernel, job.n))
end

local function compared(time, other)
    return time / other, ("%.1f ms against %.1f ms"):format(time, other)
end

for _, job in ipairs(JOBS) do
    local ms = least_times(ROUNDS, {
        scalar = scalar(job),
        raw = emulated(1, job, job.n, "raw"),
        two_cores = cores[2] and emulated(2, job, job.n, "raw"),
        guarded = emulated(1, job, job.n, "guarded"),
    })
    report.at_most(job.target, job.title .. ", emulator over scalar C", compared(ms.raw, ms.scalar))
    if ms.two_cores then
        report.at_least(1.7, "  one core over two", compared(ms.raw, ms.two_cores))
    else
        print("    one core over two: skipped, since there is only one")
    end
    report.figure("  guarded over raw", compared(ms.guarded, ms.raw))

    ms = least_times(1, {
        raw = emulated(1, job, job.checked_n, "raw"),
        checked = emulated(1, job, job.checked_n, "checked"),
    })
    report.figure(
        ("  checked over raw, n = %d"):format(job.checked_n),
        compared(ms.checked, ms.raw)
    )
end
