-- Causes in a grid-stride loop, which has to start at the thread's own index in the grid, and step
-- by the number of threads.
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"

local loops = {}

local count = format.count

---The step in bytes, if every thread's loop runs on to the end of the array.
local function step_to_end(site)
    local step = site.target.space == "global"
        and site.samples[1]
        and model.step_to_common_end(site.trace, site.samples)
    return step and site.trace.offsets[2] + step >= site.target.bytes and step or nil
end

---Blocks may also take turns element by element, which covers the array just as well.
local function has_start_for_each(site, unit)
    local blocks, threads = site.plan.geometry.grid[1], site.plan.geometry.block[1]
    local base = site.samples[1].first
    return lists.any({ { 1, threads }, { blocks, 1 } }, function(steps)
        return lists.all(site.samples, function(sample)
            local own = steps[1] * sample[1] + steps[2] * sample[model.BLOCK + 1]
            return sample.first == base + unit * own
        end)
    end)
end

local function example_of_start(site, unit)
    local threads = site.plan.geometry.block[1]
    local stray = lists.find(site.samples, function(sample)
        return sample.first // unit ~= sample[model.BLOCK + 1] * threads + sample[1]
    end)
    if not stray then
        return nil
    end
    local thread, block = stray[1], stray[model.BLOCK + 1]
    local text = "thread %d of block %d starts at %s rather than %s"
    return text:format(thread, block, count(stray.first // unit), count(block * threads + thread))
end

---@param site gridsh.Site
---@return gridsh.Cause?
function loops.wrong_start(site)
    local launch, step = site.plan.geometry, step_to_end(site)
    local threads = launch.grid[1] * launch.block[1]
    local is_line = threads == geometry.volume(launch.grid) * geometry.volume(launch.block)
    local unit = step and is_line and step % threads == 0 and step // threads
    if not unit or (unit ~= site.trace.size and unit ~= site.axes[1].step) then
        return nil
    elseif has_start_for_each(site, unit) and site.samples[1].first < unit then
        return nil
    end
    local example = example_of_start(site, unit)
    local is_linear = site.model and site.model.terms[2]
    local text = "%sThe loop steps by %s, the number of threads, so each has to start at its own index "
        .. "in the grid, but %s. Start it at blockIdx.x * blockDim.x + threadIdx.x."
    local lead = is_linear and site:formula() .. ". " or ""
    text = is_linear and text or text:gsub("The", "the", 1)
    return example and site:cause("loop-start", text, lead, count(threads), example)
end

---A loop over the grid's threads that moves on by another number than theirs.
---@param site gridsh.Site
---@return gridsh.Cause?
function loops.wrong_step(site)
    local index, loop, third = table.unpack(site.model and site.model.terms or {})
    if index and index.role == "loop" then
        index, loop = loop, index
    end
    if not (index and loop) or third or index.role ~= "grid" or loop.role ~= "loop" then
        return nil
    end
    local step = loop.step // index.step
    local is_by_one_block = step < index.launched and site:launch_size_equal_to(step)
    local is_over_array = index.step == site.axes[1].step
        and model.is_unguarded(index)
        and site.model.base == 0
        and step_to_end(site)
    if step == index.launched or not (is_by_one_block or is_over_array) then
        return nil
    end
    local effect = step < index.launched and "threads run into each other's elements"
        or ("the %s threads skip elements"):format(count(index.launched))
    local text = ("{formula}, so %s.%s Step by gridDim.? * blockDim.?."):gsub(
        "%?",
        geometry.AXES[index.axis]
    )
    return site:cause("loop-stride", text, effect, site:identify(step))
end

---A loop that makes a round for each element, but always writes the thread's first.
---@param site gridsh.Site
---@return gridsh.Cause?
function loops.unused_counter(site)
    local index, other = table.unpack(site.model and site.model.terms or {})
    if
        not index
        or other
        or index.role ~= "grid"
        or not site.plan.kernel.reads.gridDim[index.axis]
    then
        return nil
    end
    local rounds = integers.divide_up(site.target.bytes, math.abs(index.step) * index.launched)
    if rounds < 2 or site.samples[1].count ~= rounds or site.model.is_ragged then
        return nil
    end
    local text = "{formula} in each of the %s of its loop. Index by the loop's counter."
    return site:cause("missing-index", text, format.counted(rounds, "round"))
end

return loops
