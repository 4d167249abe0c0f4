-- The times of one of jobs.lua's kernels, raw and checked, in milliseconds.
local jobs = require "jobs"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local report = require "report"
local written = require "gridsh.array.written"

local costs = {}

function costs.ms(milliseconds)
    return ("%.3f ms"):format(milliseconds)
end

---@return number milliseconds
---@return any result of the work
function costs.wall_time(work, ...)
    gpu.sync()
    local started = native.clock()
    local result = work(...)
    gpu.sync()
    return 1000 * (native.clock() - started), result
end

---@param name string of a job
---@return gridsh.Plan
function costs.plan(name)
    local kernel, config, arguments = jobs[name]()
    return launch.plan(kernel, config, table.unpack(arguments))
end

---The kernel's own time in a raw launch.
function costs.raw(plan)
    return report.median(51, function()
        return report.device_time(plan.call.launch_raw, plan.call, plan.geometry)
    end)
end

---One check that writes to `out`, and has to judge everything and find nothing.
---@return number whole_call
---@return number kernel_alone
function costs.check_into(plan, out)
    local kernel = plan.kernel
    local milliseconds, checked =
        costs.wall_time(kernel.check, kernel, plan.config, out, table.unpack(plan.arguments, 2))
    assert(checked.ok and #checked.unjudged == 0, checked)
    return milliseconds, checked.kernel_ms
end

---The medians of several checks, each into a fresh empty array.
---@return number whole_call
---@return number kernel_alone
function costs.check(plan)
    local calls, kernels = {}, {}
    for i = 1, 7 do
        local out <close> = gpu.empty_like(plan.arguments[1])
        written.record(out)
        calls[i], kernels[i] = costs.check_into(plan, out)
    end
    return report.median_of(calls), report.median_of(kernels)
end

return costs
