-- Taking samples with the device's own timer, and knowing when there are enough.
local library = require "gridsh.array.library"
local native = require "gridsh.native"

local sampler = {}

-- Warming up goes by time, not by count, because that is what raises a GPU's clocks.
local WARM_UP_SECONDS, SAMPLING_SECONDS = 0.025, 0.5
local FEWEST_SAMPLES, FEWEST_TO_JUDGE, MOST_SAMPLES = 3, 16, 4096
local LOW_NOISE, LOW_ERROR = 0.005, 0.002
-- Work that takes the host longer than this to issue is timed as it comes.
local LONGEST_ISSUE_SECONDS, HOLD_MARGIN_SECONDS = 0.002, 30e-6
local ONE_THREAD = { grid = { 1, 1, 1 }, block = { 1, 1, 1 } }
local UINT4_BYTES, CALIBRATION_SAMPLES = 16, 31

---@class gridsh.Sampler
---@field is_gpu boolean
---@field filler gridsh.Array? zeros that are read to push everything else out of the cache
---@field hold_seconds number? how long the device is kept waiting while the host issues the work
---@field includes_host boolean? the work waits for the device, or is slow to issue
local Sampler = {}
Sampler.__index = Sampler

---@param times number[] which this sorts in place
---@return number
function sampler.median(times)
    table.sort(times)
    return (times[(#times + 1) // 2] + times[#times // 2 + 1]) / 2
end

---The spread as a share of the median: half the range of the middle two thirds. That is the standard
---deviation of well-behaved samples, and a stray one does not move it.
---@param times number[] which this sorts in place
---@return number
function sampler.noise(times)
    local median, outer = sampler.median(times), #times // 6
    return median > 0 and (times[#times - outer] - times[1 + outer]) / 2 / median or 0
end

---Keeps the device busy, so that the host can queue the timer and the work before either starts.
local function hold(seconds)
    library.run("support/timing", "hold_stream", ONE_THREAD, math.floor(seconds * 1e9))
end

-- What the timer reads with nothing between its start and its stop.
local timer_milliseconds

local function calibrate()
    local times = {}
    for i = 1, CALIBRATION_SAMPLES do
        hold(HOLD_MARGIN_SECONDS)
        native.start_timer()
        times[i] = native.stop_timer()
    end
    return sampler.median(times)
end

---@param is_warm boolean? whether the cache is left as it is between samples
---@return gridsh.Sampler to be closed
function sampler.new(is_warm)
    local device = native.device()
    local self = setmetatable({ is_gpu = device.backend == "cuda" }, Sampler)
    if self.is_gpu then
        timer_milliseconds = timer_milliseconds or calibrate()
        self.hold_seconds = HOLD_MARGIN_SECONDS
    end
    if self.is_gpu and not is_warm then
        self.filler = native.allocate({ 2 * device.l2_cache // UINT4_BYTES * 4 }, "u32")
        native.fill_bytes(self.filler, 0)
    end
    return self
end

function Sampler:__close()
    if self.filler then
        self.filler:free()
    end
end

---@param work function
---@param prepare function? runs first, untimed
---@return number milliseconds
function Sampler:take(work, prepare)
    if prepare then
        prepare()
    end
    if self.filler then
        local count = self.filler.bytes // UINT4_BYTES
        library.run("support/timing", "flush_cache", library.cover(count, 1), self.filler, count)
    end
    if self.hold_seconds then
        hold(self.hold_seconds)
    else
        native.sync()
    end
    native.start_timer()
    work()
    local milliseconds = native.stop_timer()
    return self.hold_seconds and math.max(milliseconds - timer_milliseconds, 0) or milliseconds
end

---Sets `hold_seconds` from the time that the host takes to issue `work`. Work that waits for the
---device, or is slow to issue, gets no hold, and so its samples include the host's time.
---@param work function
function Sampler:fit_hold_to(work)
    local quickest = math.huge
    for _ = 1, self.is_gpu and FEWEST_SAMPLES or 0 do
        hold(2 * LONGEST_ISSUE_SECONDS)
        local started = native.clock()
        work()
        quickest = math.min(quickest, native.clock() - started)
        native.sync()
        if quickest > WARM_UP_SECONDS then
            break
        end
    end
    self.includes_host = self.is_gpu and quickest > LONGEST_ISSUE_SECONDS
    self.hold_seconds = quickest <= LONGEST_ISSUE_SECONDS and 2 * quickest + HOLD_MARGIN_SECONDS
        or nil
end

---@param work function
---@param prepare function?
function Sampler:warm_up(work, prepare)
    local started = native.clock()
    repeat
        self:take(work, prepare)
    until native.clock() - started >= WARM_UP_SECONDS
end

local function is_settled(times)
    if #times < FEWEST_TO_JUDGE or #times & (#times - 1) ~= 0 then -- judged only at powers of two
        return false
    end
    local noise = sampler.noise(times)
    return noise < LOW_NOISE or noise / math.sqrt(#times) < LOW_ERROR
end

---For work that prints, and would flood the screen.
---@param work function
---@param prepare function?
---@return number[] milliseconds
function Sampler:collect_few(work, prepare)
    local times = {}
    for i = 1, FEWEST_SAMPLES do
        times[i] = self:take(work, prepare)
    end
    return times
end

---Warms up, and samples until the noise is small or the time is up.
---@param work function
---@param prepare function?
---@return number[] milliseconds
function Sampler:collect(work, prepare)
    self:warm_up(work, prepare)
    local times, started = {}, native.clock()
    repeat
        table.insert(times, self:take(work, prepare))
        local is_late = #times >= FEWEST_SAMPLES and native.clock() - started >= SAMPLING_SECONDS
    until is_late or is_settled(times) or #times == MOST_SAMPLES
    return times
end

return sampler
