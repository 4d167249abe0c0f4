-- Cures that are tried, on a copy of the kernel or under another launch. One holds if it runs with no
-- fault, gives the same outputs, and lowers the cost that the counts add up to.
local altered = require "gridsh.launch.altered"
local counts = require "gridsh.measure.profile.counts"
local edits = require "gridsh.cxx.edits"
local errors = require "gridsh.util.errors"
local estimate = require "gridsh.measure.estimate"
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local judge = require "gridsh.verify.judge"
local launch = require "gridsh.launch"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local tables = require "gridsh.util.tables"

local trials = {}

-- A trial that cannot be made shows nothing; only Ctrl-C ends the whole profile.
local FATAL = { interrupted = true }
local PATIENCE, WARP = 4, geometry.WARP
local PADDINGS = { 1, 2, 4, 8, 16 }

local function attempt(...)
    return select(2, errors.attempt(FATAL, ...))
end

local function count(plan, timeout)
    local config = tables.merged(plan.config, { timeout = timeout })
    return counts.take(tables.merged(plan, { config = config }))
end

local function count_and_restore(plan, timeout)
    local _ <close> = launch.snapshot(plan)
    return count(plan, timeout)
end

local function judged_run(plan)
    return function(timeout)
        local started = native.clock()
        count(plan, timeout)
        return { milliseconds = 1000 * (native.clock() - started) }
    end
end

local function has_same_outputs(plan, changed)
    local output_judge <close> = judge.new({}, { starts_wrong = true, patience = PATIENCE })
    local _ <close> = output_judge:save { plan, changed }
    return not output_judge:take_reference(plan, judged_run(plan))
        and not output_judge:try(judged_run(changed))
end

---@return gridsh.Counts? counts of the changed plan, if it is better and gives the same outputs
local function improved(plan, profile, changed, is_better)
    local after = changed and attempt(count_and_restore, changed, 1 + PATIENCE * profile.seconds)
    local holds = after and is_better(after) and attempt(has_same_outputs, plan, changed)
    return holds and after or nil
end

local function with_source(plan, source)
    return source and attempt(altered.plan, plan, { source = source })
end

---@param profile gridsh.Counts
---@param like gridsh.Access
---@return integer taken sectors or turns, by all accesses to the same memory
function trials.taken(profile, like)
    local total = 0
    for _, access in ipairs(profile.accesses) do
        if access.space == like.space and (access.arg == like.arg or like.space == "local") then
            total = total + access.taken
        end
    end
    return total
end

---@param profile gridsh.Counts
---@param like gridsh.Access
---@return integer bytes of the widest access to the same memory
function trials.widest(profile, like)
    local width = 0
    for _, access in ipairs(profile.accesses) do
        width = math.max(width, access.arg == like.arg and access.width or 0)
    end
    return width
end

---One block tells paddings apart, unless it would take over the work of the whole grid.
local function sampled(plan)
    local whole = plan.geometry
    if lists.contains(plan.kernel.reads.gridDim, true) then
        return plan
    end
    local first = geometry.new({ 1, 1, 1 }, { table.unpack(whole.block) }, whole.shared)
    return tables.merged(plan, { geometry = first })
end

local function best_padding(plan, profile, access)
    local best, elements, lowest
    for _, padding in ipairs(PADDINGS) do
        local source = edits.pad_rows(plan.kernel.recipe.source, access.arg or "", padding)
        local padded = with_source(plan, source)
        local sample = padded
            and attempt(count_and_restore, sampled(padded), 1 + PATIENCE * profile.seconds)
        if sample and (not best or sample.cost < lowest) then
            best, elements, lowest = padded, padding, sample.cost
        end
        -- If the compiler had to split its vector accesses, more padding may do better.
        local is_as_wide = sample
            and trials.widest(sample, access) >= trials.widest(profile, access)
        if is_as_wide and sample.bank_conflicts == 0 then
            break
        end
    end
    return best, elements
end

---@param plan gridsh.Plan
---@param profile gridsh.Counts
---@param access gridsh.Access to shared memory
---@return integer? elements to add to each row
---@return gridsh.Counts? counts with those
---@return gridsh.Plan? padded
function trials.padding(plan, profile, access)
    local padded, elements = best_padding(plan, profile, access)
    local after = improved(plan, profile, padded, function(after)
        local saved = trials.taken(profile, access) - trials.taken(after, access)
        return 2 * saved >= access.bank_conflicts and after.cost < profile.cost
    end)
    return after and elements, after, padded
end

---@param plan gridsh.Plan
---@param profile gridsh.Counts
---@param access gridsh.Access to local memory
---@param is_array table<string, boolean> the local arrays, by name
---@return gridsh.Plan? unrolled if unrolling their loops leaves nothing in local memory
function trials.unrolling(plan, profile, access, is_array)
    local unrolled = with_source(plan, edits.unroll(plan.kernel.recipe.source, is_array))
    return improved(plan, profile, unrolled, function(after)
        local spills_more = after.resources.spill_bytes > profile.resources.spill_bytes
        return trials.taken(after, access) == 0 and not spills_more
    end) and unrolled
end

local function local_bytes(profile, line)
    local on_line = lists.filter(profile.accesses, function(access)
        return access.space == "local" and access.line == line
    end)
    return lists.sum(lists.pluck(on_line, "bytes"))
end

---This only shows a cause, so the outputs may differ. Intrinsics such as __sinf would not show it:
---they are so short that a loop around them may unroll, which takes its arrays out of local memory.
---@param plan gridsh.Plan
---@param profile gridsh.Counts
---@param line integer
---@return boolean whether most of what the line moves in local memory goes once its angles are small
function trials.is_local_for_angles(plan, profile, line)
    local changed = with_source(plan, edits.small_angles(plan.kernel.recipe.source, line))
    local after = changed and attempt(count_and_restore, changed, 1 + PATIENCE * profile.seconds)
    return after ~= nil and 2 * local_bytes(after, line) < local_bytes(profile, line)
end

---@param plan gridsh.Plan
---@param changes gridsh.Alteration?
---@param is_cheaper fun(after: gridsh.Demand): boolean
---@return gridsh.Plan? changed if it asks less of the card, and gives the same outputs
function trials.cheaper(plan, changes, is_cheaper)
    local changed = changes and attempt(altered.plan, plan, changes)
    local basis = changed and attempt(estimate.basis, changed, estimate.QUICK)
    local holds = basis and is_cheaper(basis.demand) and attempt(has_same_outputs, plan, changed)
    return holds and changed or nil
end

---The same threads in other blocks. A kernel that indexes by only the thread or only the block has
---to take its index within the grid instead.
---@return gridsh.Plan?
---@return string[] indices the new ones
local function in_blocks_of(plan, block)
    local old, reads, grid = plan.geometry, plan.kernel.reads, {}
    local replacements, indices = {}, {}
    for axis, name in ipairs(geometry.AXES) do
        grid[axis] = integers.divide_up(old.grid[axis] * old.block[axis], block[axis])
        local lacks_thread = not reads.threadIdx[axis] and block[axis] > 1
        local lacks_block = not reads.blockIdx[axis] and grid[axis] > 1
        if lacks_thread or lacks_block then
            local index = ("blockIdx.? * blockDim.? + threadIdx.?"):gsub("%?", name)
            replacements[(lacks_thread and "blockIdx." or "threadIdx.") .. name] = index
            table.insert(indices, index)
        end
    end
    local source = edits.replace_indices(plan.kernel.recipe.source, replacements)
    local changes = { source = source, geometry = geometry.new(grid, block, old.shared) }
    return (source or not indices[1]) and attempt(altered.plan, plan, changes) or nil, indices
end

---Threads that share memory count on the size of their block, whatever one run shows. What threads
---print, or write to a __device__ variable, is not compared.
local function needs_its_blocks(plan, profile)
    return plan.kernel.has_shared_tile
        or plan.kernel.prints
        or lists.any(profile.accesses, function(access)
            local is_variable = access.space == "global" and not access.array
            return access.space == "shared" or (is_variable and access.kind ~= "reads")
        end)
end

---Tries blocks of whole warps that run along x, the largest first.
---@param plan gridsh.Plan
---@param profile gridsh.Counts
---@param is_better fun(after: gridsh.Counts, launch: gridsh.Geometry): boolean
---@return gridsh.Plan? changed
---@return string[] indices that the kernel has to use with it
function trials.blocks(plan, profile, is_better)
    local old = plan.geometry
    local is_flat = old.grid[2] * old.block[2] == 1
    for _, threads in ipairs(needs_its_blocks(plan, profile) and {} or { 256, 128, 64, WARP }) do
        local block = is_flat and { threads, 1, 1 } or { WARP, threads // WARP, 1 }
        local changed, indices = in_blocks_of(plan, block)
        local holds = improved(plan, profile, changed, function(after)
            return is_better(after, assert(changed).geometry)
        end)
        if changed and holds then
            return changed, indices
        end
    end
    return nil, {}
end

return trials
