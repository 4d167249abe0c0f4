-- What `why` costs on one element of a large launch. Each job has a process of its own, so
-- that its memory is its own. The first run fills the cache with gridsh's own kernels.
local report = require "report"

local MOST_SECONDS, MOST_MIB = 2, 500

for _, job in ipairs { "product", "stencil" } do
    local device = gpu.device().backend == "cpu" and "cpu" or gpu.device().index
    local command = "%s --device %s tests/bench/why_cost.lua %s"
    command = command:format(report.program, device, job)
    report.output_of(command)
    local output = report.output_of(command)
    local seconds, kib, inputs = output:match("cost%s+(%S+)%s+(%d+)%s+(%d+)")
    local detail = inputs .. " inputs flow in"
    report.at_most(MOST_SECONDS, job .. " at 4096 x 4096, seconds", tonumber(seconds), detail)
    report.at_most(MOST_MIB, job .. ", MiB of host memory", kib / 1024, "beyond the arrays")
end
