-- What the benchmarks share: a line for each figure, held against its target.
local report = { missed = 0 }

local program_index = 0
while arg[program_index - 1] do
    program_index = program_index - 1
end
report.program = arg[program_index]

---Runs a shell command and returns its output; it must succeed.
function report.output_of(command)
    local pipe = assert(io.popen(command .. " 2>&1"))
    local output = pipe:read("a")
    assert(pipe:close(), command .. " failed:\n" .. output)
    return output
end

---Says so, and returns false, where the program is missing.
function report.has_program(name)
    local is_there = os.execute("command -v " .. name .. " >/dev/null")
    if not is_there then
        print("  skipped: what needs " .. name)
    end
    return is_there
end

function report.median_of(values)
    table.sort(values)
    return values[#values // 2 + 1]
end

---The median of what `measure` returns, after one call that does not count.
function report.median(count, measure)
    local values = { measure() }
    for i = 1, count do
        values[i] = measure()
    end
    return report.median_of(values)
end

---The device's milliseconds for one call, on an idle device.
function report.device_time(work, ...)
    local native = require "gridsh.native"
    native.sync()
    native.start_timer()
    work(...)
    return native.stop_timer()
end

function report.figure(job, ratio, detail, verdict)
    print(("  %-46s %8.2f  %-22s %s"):format(job, ratio, verdict or "", detail))
end

local function judge(job, ratio, detail, target, is_met)
    report.missed = report.missed + (is_met and 0 or 1)
    report.figure(job, ratio, detail, target .. (is_met and ": met" or ": MISSED"))
end

function report.at_least(target, job, ratio, detail)
    judge(job, ratio, detail, "at least " .. target, ratio >= target)
end

function report.at_most(target, job, ratio, detail)
    judge(job, ratio, detail, "at most " .. target, ratio <= target)
end

---Says so, and returns false, where there is no GPU.
function report.has_gpu()
    local has_gpu = gpu.device().backend == "cuda"
    if not has_gpu then
        print("  skipped: it needs a GPU")
    end
    return has_gpu
end

return report
