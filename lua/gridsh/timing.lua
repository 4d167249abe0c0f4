-- Timing with the device's own timer: a warm-up, then the median of many samples.
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local guard = require "gridsh.launch.guard"
local launch = require "gridsh.launch"
local native = require "gridsh.native"

local timing = {}

-- Warming up goes by time, not by count, because that is what raises a GPU's clocks.
local WARM_UP_SECONDS, SAMPLING_SECONDS = 0.025, 0.25
local MIN_SAMPLES, MAX_SAMPLES = 3, 1000

---@class gridsh.Timing
---@field median_ms number
---@field min_ms number
---@field max_ms number
---@field noise number the standard deviation as a share of the mean
---@field samples integer
---@field device string
---@field emulated boolean

local Timing = {}

function Timing.__tostring(result)
    local place = result.emulated and "on the emulator, which says nothing about a GPU"
        or "on " .. result.device
    return ("%s %s\nmedian of %s, from %s to %s; noise %.1f%%"):format(
        format.duration(result.median_ms),
        place,
        format.counted(result.samples, "sample"),
        format.duration(result.min_ms),
        format.duration(result.max_ms),
        100 * result.noise
    )
end

local function relative_deviation(times)
    local sum, squares = 0, 0
    for _, time in ipairs(times) do
        sum = sum + time
    end
    local mean = sum / #times
    for _, time in ipairs(times) do
        squares = squares + (time - mean) ^ 2
    end
    return mean > 0 and math.sqrt(squares / (#times - 1)) / mean or 0
end

local function summarise(times)
    table.sort(times)
    local device = native.device()
    return setmetatable({
        median_ms = (times[(#times + 1) // 2] + times[#times // 2 + 1]) / 2,
        min_ms = times[1],
        max_ms = times[#times],
        noise = relative_deviation(times),
        samples = #times,
        device = device.name,
        emulated = device.backend == "cpu",
    }, Timing)
end

---@param work function
---@param prepare function runs before each sample, untimed
local function measure(work, prepare)
    local function sample()
        prepare()
        native.start_timer()
        work()
        return native.stop_timer()
    end

    local started = native.clock()
    repeat
        sample()
    until native.clock() - started >= WARM_UP_SECONDS

    local times = {}
    started = native.clock()
    repeat
        table.insert(times, sample())
    until #times == MAX_SAMPLES
        or (#times >= MIN_SAMPLES and native.clock() - started >= SAMPLING_SECONDS)
    return summarise(times)
end

---Every sample starts from the same arrays, and they end as they began.
---@param plan gridsh.Plan
---@return gridsh.Timing
function timing.of_launch(plan)
    local snapshot <close> = launch.snapshot(plan)
    if not plan.config.raw then
        guard.run(plan, {})
    end
    return measure(function()
        plan.call:launch_raw(plan.geometry)
    end, function()
        snapshot:restore()
    end)
end

---Runs `work` once as it is, and then repeatedly with raw launches, so its effects repeat.
---@param work function
---@return gridsh.Timing
function timing.of_function(work)
    expect.type(work, "function", "gpu.time: the argument")
    work()
    local _ <close> = launch.all_raw()
    return measure(work, function() end)
end

return timing
