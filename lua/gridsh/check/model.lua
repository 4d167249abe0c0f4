-- How the address at one site depends on the thread, fitted to a trace and tested against all of it.
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"

local model = {}

---One term of an address: a variable times a step.
---@class gridsh.IndexTerm
---@field name string "x" for the index within the grid, "threadIdx.x", "blockIdx.x", or "k" for a loop
---@field role "grid"|"thread"|"block"|"loop"|"number"|"tiles"|"run" the last three are several terms joined
---@field in_cuda string? of joined terms: `name` with x and y spelled out
---@field axis integer?
---@field step integer bytes
---@field low integer the values that it takes in threads that make the access
---@field high integer
---@field rounds integer? of joined terms: those of the loop among them
---@field launched integer? how many values the launch gives it

---The address is `base` plus the terms.
---@class gridsh.Model
---@field base integer
---@field terms gridsh.IndexTerm[] by the size of their steps
---@field slopes table<integer, integer> bytes by variable, for those that vary
---@field is_solid boolean every thread within the terms' ranges takes part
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
---@param trace gridsh.RuntimeRecord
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

---The slope between the first two samples that differ in `variable` alone.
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

local function add_terms(terms, axis, slopes, trace, samples, launch)
    local name, threads, blocks = geometry.AXES[axis], launch.block[axis], launch.grid[axis]
    local by_thread, by_block = slopes[axis], slopes[model.BLOCK + axis]
    local low, high = table.unpack(trace[name])
    local function add(role, prefix, step, launched, first, last)
        if step and step ~= 0 then
            local term = { name = prefix .. name, role = role, axis = axis, step = step }
            term.launched, term.low, term.high = launched, first, last
            table.insert(terms, term)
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

---Only the first and the last round are known, so the step is the average, if it divides exactly.
---@return gridsh.IndexTerm? term
---@return boolean is_ragged
local function loop_term(samples)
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

---The lowest and highest address that the terms give.
---@param fitted gridsh.Model
---@return integer lowest, integer highest
local function span(fitted)
    local lowest, highest = fitted.base, fitted.base
    for _, term in ipairs(fitted.terms) do
        lowest = lowest + math.min(term.step * term.low, term.step * term.high)
        highest = highest + math.max(term.step * term.low, term.step * term.high)
    end
    return lowest, highest
end

---How many sampled threads lie within the box around the threads that made the access.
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

---@param trace gridsh.RuntimeRecord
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
    local loop, is_ragged = loop_term(samples)
    local fitted = { base = base, slopes = slopes, terms = { loop }, is_ragged = is_ragged }
    for axis = 1, 3 do
        add_terms(fitted.terms, axis, slopes, trace, samples, launch)
    end
    table.sort(fitted.terms, by_step)

    local lowest, highest = span(fitted)
    local reaches_ends = trace.offsets[1] == lowest and trace.offsets[2] == highest
    fitted.is_solid = reaches_ends and #samples == count_within_ranges(trace, samples, launch)
    local holds_everywhere = trace.offsets[1] >= lowest and trace.offsets[2] <= highest
    return (holds_everywhere or (is_ragged and not loop)) and fitted or nil
end

---The step of a loop that every thread follows as far as any thread gets.
---@param trace gridsh.RuntimeRecord
---@param samples table[]
---@return integer? bytes
function model.step_to_common_end(trace, samples)
    local loop = loop_term(samples)
    local has_common_end = loop
        and lists.all(samples, function(sample)
            return sample.last + loop.step > trace.offsets[2]
        end)
    return loop and has_common_end and loop.step or nil
end

---A grid-stride loop takes each index once, as one long row of threads would. Its two terms become
---that one index.
---@param fitted gridsh.Model
---@param trace gridsh.RuntimeRecord
---@param samples table[]
function model.join_grid_stride(fitted, trace, samples)
    local index, loop, third = table.unpack(fitted.terms)
    local is_whole_grid = loop and not third and index.role == "grid" and index.low == 0
    if not is_whole_grid or not model.is_unguarded(index) or index.step < 0 then
        return
    elseif model.step_to_common_end(trace, samples) == index.step * index.launched then
        local high = (trace.offsets[2] - fitted.base) // index.step
        fitted.terms = { { name = "i", role = "run", step = index.step, low = 0, high = high } }
        fitted.is_solid, fitted.is_ragged = true, false
    end
end

---@param term gridsh.IndexTerm
---@return integer
function model.count(term)
    return term.high - term.low + 1
end

---Whether the last thread of the launch takes part, so that no guard holds any back.
---@param term gridsh.IndexTerm
---@return boolean
function model.is_unguarded(term)
    return term.launched == term.high + 1
end

return model
