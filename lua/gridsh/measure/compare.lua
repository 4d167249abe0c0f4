-- gpu.compare: C functions and kernels, checked against each other and then timed.
local contenders = require "gridsh.compare.contenders"
local native = require "gridsh.native"
local progress = require "gridsh.progress"
local report = require "gridsh.compare.report"
local trial = require "gridsh.compare.trial"

local compare = {}

---@class gridsh.Standing
---@field name string
---@field runs_on "cpu"|"gpu"|"emulator"
---@field ok boolean
---@field error gridsh.Error? its fault, or how it disagrees; there are then no times
---@field median_ms number?
---@field noise number?
---@field upload_ms number?
---@field download_ms number?
---@field total_ms number? with the transfers
---@field speedup number? over the reference
---@field speedup_with_transfers number?

---@class gridsh.Comparison
---@field ok boolean whether all ran and agree
---@field results gridsh.Standing[] in the order given
---@field reference string? the name of the first that ran without a fault
---@field outputs string[] the names of the arrays that were compared
---@field has_results boolean false if there was nothing to compare
---@field device string
---@field emulated boolean

local function announce(activity, contender)
    if contender.subject.prints then
        progress.stop()
    end
    progress.update(activity .. " " .. contender.name)
end

---@param result gridsh.Comparison
local function check(result, list, config)
    local held = trial.new(list, config)
    local _ <close> = held.snapshot
    for i, contender in ipairs(list) do
        announce("checking", contender)
        local standing = { name = contender.name, error = held:judge(contender) }
        standing.ok = standing.error == nil
        standing.runs_on = contender.is_c and "cpu" or result.emulated and "emulator" or "gpu"
        result.results[i], result.ok = standing, result.ok and standing.ok
    end
    for i, each in ipairs(held.outputs) do
        result.outputs[i] = each.name
    end
    result.reference, result.has_results =
        held.reference and held.reference.name, held:has_results()
    held:free_outputs()
end

local function add_times(standing, timed, reference)
    standing.median_ms, standing.noise = timed.median_ms, timed.noise
    standing.upload_ms, standing.download_ms = timed.upload_ms, timed.download_ms
    standing.total_ms = timed.upload_ms + timed.median_ms + timed.download_ms
    standing.speedup = reference.median_ms / standing.median_ms
    standing.speedup_with_transfers = reference.total_ms / standing.total_ms
end

---Leaves every array as it was.
---@param ... any a list of contenders, or the contenders themselves; and then their arguments
---@return gridsh.Comparison
function compare.run(...)
    local _ <close> = progress.start("gpu.compare")
    local list, config = contenders.read(...)
    local device = native.device()
    local result = { ok = true, results = {}, outputs = {}, has_results = false }
    result.device, result.emulated = device.name, device.backend == "cpu"
    check(result, list, config)

    local reference
    for i, standing in ipairs(result.results) do
        if standing.ok then
            announce("timing", list[i])
            local fault, timed = trial.attempt(list[i].time, list[i])
            if fault then
                standing.ok, standing.error, result.ok = false, fault, false
            else
                reference = reference or standing
                add_times(standing, timed, reference)
            end
        end
    end
    return setmetatable(result, { __tostring = report.text })
end

return compare
