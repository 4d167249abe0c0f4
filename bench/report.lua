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
