-- k:time and gpu.time, and how their result prints.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local guard = require "gridsh.launch.guard"
local launch = require "gridsh.launch"
local native = require "gridsh.native"

local timing = {}

---@class gridsh.Timing
---@field median_ms number
---@field min_ms number
---@field max_ms number
---@field noise number the spread as a share of the median
---@field samples integer
---@field device string
---@field emulated boolean
---@field warm boolean
---@field includes_host boolean?
---@field bytes integer?
---@field bandwidth number? bytes a second
---@field share number? of a copy's bandwidth
---@field upload_ms number?
---@field download_ms number?
---@field upload_bytes integer?
---@field download_bytes integer?
---@field estimate gridsh.Estimate? on the emulator, or for the card that `gpu` names
---@field why_no_estimate string?

---A kernel that takes less than this spends most of its time starting.
timing.TINY_MS = 0.01

local Timing = { result_type = "time" }

local function describe_bandwidth(result)
    local text = ("%s moved at %s, %s of a copy's %s"):format(
        format.bytes(result.bytes),
        format.bandwidth(result.bandwidth),
        format.percent(result.share),
        format.bandwidth(result.bandwidth / result.share)
    )
    return text .. (result.median_ms < timing.TINY_MS and "; too little to fill the GPU" or "")
end

local function describe_transfers(result)
    local total = result.upload_ms + result.median_ms + result.download_ms
    return ("upload of %s: %s; download of %s: %s; the kernel is %s of the %s in all"):format(
        format.bytes(result.upload_bytes),
        format.duration(result.upload_ms),
        format.bytes(result.download_bytes),
        format.duration(result.download_ms),
        format.percent(result.median_ms / total),
        format.duration(total)
    )
end

function Timing.__tostring(result)
    local place = ("on %s, %s cache"):format(result.device, result.warm and "warm" or "cold")
    if result.emulated then
        place = "on the emulator"
    end
    local lines = { format.duration(result.median_ms) .. " " .. place }
    lines[2] = ("median of %s, from %s to %s; noise %.1f%%"):format(
        format.counted(result.samples, "sample"),
        format.duration(result.min_ms),
        format.duration(result.max_ms),
        100 * result.noise
    )
    if result.bandwidth then
        table.insert(lines, describe_bandwidth(result))
    end
    if result.upload_ms then
        table.insert(lines, describe_transfers(result))
    end
    if result.estimate then
        local lines_of = require("gridsh.measure.estimate.estimate_text").brief
        table.insert(lines, table.concat(lines_of(result.estimate), "\n"))
    elseif result.emulated then
        local reason = result.why_no_estimate
            and ", and there is no estimate: " .. result.why_no_estimate
        table.insert(
            lines,
            format.paragraph("", "That time says nothing about a GPU" .. (reason or "") .. ".")
        )
    end
    if result.includes_host then
        local reason = "the work waits for the device, or is slow to issue"
        table.insert(lines, "the host's time is included: " .. reason)
    end
    return table.concat(lines, "\n")
end

---@param times number[] milliseconds
---@param is_warm boolean?
---@return gridsh.Timing
local function summarise(times, is_warm)
    local sampler, device = require "gridsh.measure.timing.sampler", native.device()
    local result = { median_ms = sampler.median(times), noise = sampler.noise(times) }
    result.min_ms, result.max_ms, result.samples = times[1], times[#times], #times
    result.device, result.emulated, result.warm =
        device.name, device.backend == "cpu", is_warm or false
    return setmetatable(result, Timing)
end

---The result for work that ran on the host.
---@param times number[] milliseconds
---@return gridsh.Timing
function timing.of_host(times)
    local result = summarise(times, true)
    result.device, result.emulated = "the CPU", false
    return result
end

local function add_bandwidth(result, bytes)
    if bytes and bytes > 0 and result.median_ms > 0 and not result.emulated then
        result.bytes, result.bandwidth = math.floor(bytes), bytes / (result.median_ms / 1000)
        result.share = result.bandwidth / require("gridsh.measure.timing.traffic").copy_bandwidth()
    end
end

local function sample_launch(plan, snapshot)
    local timer <close> = require("gridsh.measure.timing.sampler").new(plan.config.warm)
    if plan.kernel.prints then
        errors.warn(
            "%s calls printf, which is timed too; only a few samples are taken",
            plan.kernel.name
        )
    end
    local collect = plan.kernel.prints and timer.collect_few or timer.collect
    return collect(timer, function()
        plan.call:launch_raw(plan.geometry)
    end, function()
        snapshot:restore()
    end)
end

---The arrays are put back before each sample, and at the end.
---@param plan gridsh.Plan
---@param uses gridsh.Use[]? from a guarded run that has been made already
---@return gridsh.Timing
function timing.of_launch(plan, uses)
    local config, traffic = plan.config, require "gridsh.measure.timing.traffic"
    plan.call:check_limits(plan.geometry)
    local snapshot <close> = launch.snapshot(plan)
    if not (config.raw or uses) then
        guard.warn_of_unused_dimension(plan)
        guard.run_trial(plan, {})
    end
    local result = summarise(sample_launch(plan, snapshot), config.warm)
    plan.call:confirm_raw(plan.geometry)
    if not uses and (result.emulated or config.gpu) then
        snapshot:restore()
        local estimate, _, reason = require("gridsh.measure.estimate").attempt(plan)
        result.estimate, result.why_no_estimate = estimate, reason
    end

    if not uses and (config.transfers or not (config.bytes or result.emulated)) then
        snapshot:restore()
        uses = traffic.of_launch(plan, result.median_ms)
    end
    add_bandwidth(result, config.bytes or uses and traffic.bytes(uses))
    for key, value in pairs(uses and config.transfers and traffic.time_transfers(uses) or {}) do
        result[key] = value
    end
    return result
end

---Runs `work` once as it is, and then repeatedly with raw launches, so its effects repeat.
---@param work function
---@param options {warm: boolean?, bytes: integer?}?
---@return gridsh.Timing
function timing.of_function(work, options)
    expect.type(work, "function", "gpu.time: the argument")
    options = expect.options(options, { "warm", "bytes" }, "gpu.time")
    local is_warm = expect.flag(options.warm, "gpu.time: warm")
    local bytes = options.bytes and expect.finite(options.bytes, "gpu.time: bytes", 0)
    local _ <close> = launch.all("trial")
    work()

    local _ <close> = launch.all("raw")
    local timer <close> = require("gridsh.measure.timing.sampler").new(is_warm)
    timer:fit_hold_to(work)
    local result = summarise(timer:collect(work), is_warm)
    result.includes_host = timer.includes_host or nil
    add_bandwidth(result, bytes)
    return result
end

return timing
