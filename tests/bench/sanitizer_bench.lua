-- check's kernels against the same kernels under NVIDIA's compute-sanitizer.
local costs = require "costs"
local report = require "report"

if not report.has_gpu() or not report.has_program("compute-sanitizer") then
    return
end

local function under_sanitizer(tool, name)
    local command = "compute-sanitizer --tool %s %s tests/bench/raw_time.lua %s"
    return tonumber(
        report.output_of(command:format(tool, report.program, name)):match("milliseconds%s+(%S+)")
    )
end

for _, job in ipairs {
    { "relu", "memcheck", 3 },
    { "stencil", "memcheck", 3 },
    { "product", "racecheck", 20 },
} do
    local name, tool, target = table.unpack(job)
    local _, checked = costs.check(costs.plan(name))
    local sanitized = under_sanitizer(tool, name)
    local title = ("%s, %s over check"):format(name, tool)
    report.at_least(target, title, sanitized / checked, costs.ms(sanitized))
end
