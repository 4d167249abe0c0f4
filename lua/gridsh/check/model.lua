-- How the address at one site depends on the thread, fitted to a trace and tested against all of it.
local geometry = require "gridsh.launch.geometry"

local model = {}

---Something that the address moves with.
---@class gridsh.Driver
---@field name string "x" for the index within the grid, "threadIdx.x", "blockIdx.x", or "k" for a loop
---@field role "grid"|"thread"|"block"|"loop"|"number"|"tiles" the last two are several drivers joined
---@field axis integer?
---@field step integer bytes
---@field low integer the values that it takes in threads that make the access
---@field high integer
---@field launched integer? how many values the launch gives it

---The address is `base` plus each driver times its step.
---@class gridsh.Model
---@field base integer
---@field drivers gridsh.Driver[] by the size of their steps
---@field slopes table<integer, integer> bytes by variable, for those that vary
---@field is_solid boolean every thread within the drivers' ranges takes part
---@field is_ragged boolean threads loop different numbers of times, or in uneven steps

-- A sample holds these variables, in this order.
model.VARIABLES = {
    "threadIdx.x",
    "threadIdx.y",
    "threadIdx.z",
    "blockIdx.x",
    "blockIdx.y",
    "blockIdx.z",
}
model.BLOCK = 3 -- added to an axis, gives its block variable

local SAMPLED_BLOCKS, SAMPLE, SAMPLE_BYTES = 4, "i8i8i8", 24

local function sampled_indices(extent)
    local indices = {}
    for i = 1, math.min(extent, SAMPLED_BLOCKS) do
        indices[i] = i < SAMPLED_BLOCKS and i - 1 or extent - 1
    end
    return indices
end

local function read_block(samples, packed, start, block, place)
    for thread = 0, geometry.volume(block) - 1 do
        local first, last, count = SAMPLE:unpack(packed, start + thread * SAMPLE_BYTES)
        if count > 0 then
            local row = thread // block[1]
            local sample =
                { thread % block[1], row % block[2], row // block[2], table.unpack(place) }
            sample.first, sample.last, sample.count = first, last, count
            table.insert(samples, sample)
        end
    end
end

---The sampled threads that made the access.
---@param trace gridsh.RawFinding
---@param launch gridsh.Geometry
---@return table[]
function model.samples(trace, launch)
    local samples, start = {}, 1
    local block_bytes = geometry.lanes(launch.block) * SAMPLE_BYTES
    for _, z in ipairs(sampled_indices(launch.grid[3])) do
        for _, y in ipairs(sampled_indices(launch.grid[2])) do
            for _, x in ipairs(sampled_indices(launch.grid[1])) do
                read_block(samples, trace.samples, start, launch.block, { x, y, z })
                start = start + block_bytes
            end
        end
    end
    return samples
end

local function range_of(samples, key)
    local low, high = math.maxinteger, math.mininteger
    for _, sample in ipairs(samples) do
        low, high = math.min(low, sample[key]), math.max(high, sample[key])
    end
    return low, high
end

---From the first two samples that differ in that variable alone.
local function slope_along(samples, variable)
    local HASH_FACTOR, seen = 2654435761, {}
    for _, sample in ipairs(samples) do
        local key = 0
        for other = 1, #model.VARIABLES do
            key = key * HASH_FACTOR + (other ~= variable and sample[other] or 0)
        end
        local twin = seen[key]
        if twin then
            return (sample.first - twin.first) // (sample[variable] - twin[variable])
        end
        seen[key] = sample
    end
end

local function base_of(sample, slopes)
    local base = sample.first
    for variable, slope in pairs(slopes) do
        base = base - slope * sample[variable]
    end
    return base
end

---@param samples table[]
---@return table<integer, integer>? slopes nil unless they give every sample exactly
---@return integer? base
function model.fit_linear(samples)
    local slopes = {}
    for variable = 1, #model.VARIABLES do
        local low, high = range_of(samples, variable)
        slopes[variable] = low < high and slope_along(samples, variable) or nil
    end
    local base = base_of(samples[1], slopes)
    for _, sample in ipairs(samples) do
        if base_of(sample, slopes) ~= base then
            return nil
        end
    end
    return slopes, base
end

local function add_drivers(drivers, axis, slopes, trace, samples, launch)
    local name, threads, blocks = geometry.AXES[axis], launch.block[axis], launch.grid[axis]
    local by_thread, by_block = slopes[axis], slopes[model.BLOCK + axis]
    local low, high = table.unpack(trace[name])
    local function add(role, prefix, step, launched, first, last)
        if step and step ~= 0 then
            local driver = { name = prefix .. name, role = role, axis = axis, step = step }
            driver.launched, driver.low, driver.high = launched, first, last
            table.insert(drivers, driver)
        end
    end

    local is_one_block = by_thread and not by_block and high < threads
    if threads == 1 then
        add("grid", "", by_block, blocks, low, high)
    elseif is_one_block or (by_thread and by_block == by_thread * threads) then
        add("grid", "", by_thread, blocks * threads, low, high)
    else
        add("thread", "threadIdx.", by_thread, threads, range_of(samples, axis))
        add("block", "blockIdx.", by_block, blocks, low // threads, high // threads)
    end
end

---Only the first and the last round are known, so the step is their average, where that is whole.
---@return gridsh.Driver? driver
---@return boolean is_ragged
local function loop_driver(samples)
    local fewest, most = range_of(samples, "count")
    local step
    for _, sample in ipairs(samples) do
        local distance, rounds = sample.last - sample.first, sample.count - 1
        if rounds > 0 then
            step = step or distance // rounds
            if distance ~= step * rounds then
                return nil, true
            end
        end
    end
    if not step or step == 0 then
        return nil, false
    end
    return { name = "k", role = "loop", step = step, low = 0, high = most - 1 }, fewest ~= most
end

---The lowest and highest address that the drivers give, with their own steps or with `steps`.
---@param fitted gridsh.Model
---@param steps table<gridsh.Driver, integer>?
---@return integer lowest, integer highest
function model.span(fitted, steps)
    local lowest, highest = fitted.base, fitted.base
    for _, driver in ipairs(fitted.drivers) do
        local step = steps and steps[driver] or driver.step
        lowest = lowest + math.min(step * driver.low, step * driver.high)
        highest = highest + math.max(step * driver.low, step * driver.high)
    end
    return lowest, highest
end

---How many of the sampled threads lie within the ranges of those that took part.
local function count_within_ranges(trace, samples, launch)
    local count = 1
    for axis, name in ipairs(geometry.AXES) do
        local first_thread, last_thread = range_of(samples, axis)
        local along = 0
        for _, block in ipairs(sampled_indices(launch.grid[axis])) do
            local start = block * launch.block[axis]
            local first = math.max(start + first_thread, trace[name][1])
            along = along + math.max(math.min(start + last_thread, trace[name][2]) - first + 1, 0)
        end
        count = count * along
    end
    return count
end

local function by_step(a, b)
    if math.abs(a.step) ~= math.abs(b.step) then
        return math.abs(a.step) < math.abs(b.step)
    end
    return a.name < b.name
end

---@param trace gridsh.RawFinding
---@param samples table[]
---@param launch gridsh.Geometry
---@return gridsh.Model? nil unless it gives every sample, and the extremes of the whole grid too
function model.fit(trace, samples, launch)
    if not samples[1] then
        return nil
    end
    local slopes, base = model.fit_linear(samples)
    if not slopes then
        return nil
    end
    local loop, is_ragged = loop_driver(samples)
    local fitted = { base = base, slopes = slopes, drivers = { loop }, is_ragged = is_ragged }
    for axis = 1, 3 do
        add_drivers(fitted.drivers, axis, slopes, trace, samples, launch)
    end
    table.sort(fitted.drivers, by_step)

    local lowest, highest = model.span(fitted)
    local reaches_ends = trace.offsets[1] == lowest and trace.offsets[2] == highest
    fitted.is_solid = reaches_ends and #samples == count_within_ranges(trace, samples, launch)
    local holds_everywhere = trace.offsets[1] >= lowest and trace.offsets[2] <= highest
    return (holds_everywhere or (is_ragged and not loop)) and fitted or nil
end

---@param driver gridsh.Driver
---@return integer
function model.count(driver)
    return driver.high - driver.low + 1
end

---Whether the last thread of the launch takes part, so that no guard holds any back.
---@param driver gridsh.Driver
---@return boolean
function model.is_unguarded(driver)
    return driver.launched == driver.high + 1
end

return model
