-- Faults that show in the launch alone: a dimension that the kernel ignores, and one past a limit.
local choose = require "gridsh.launch.choose"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local library = require "gridsh.library"
local native = require "gridsh.native"

local dimensions = {}

local AXES = geometry.AXES
local SUGGESTED_THREADS, WARP = 256, 32

local function advice_for(reads, axes)
    local names = {}
    for i, axis in ipairs(axes) do
        local name = AXES[axis]
        if reads.threadIdx[axis] then
            local advice =
                "Index by blockIdx.? * blockDim.? + threadIdx.?, or launch one block in ?."
            return "missing-index", (advice:gsub("%?", name))
        elseif reads.blockIdx[axis] then
            local advice = "Add threadIdx.? to the index, or give a block one thread in ?."
            return "missing-index", (advice:gsub("%?", name))
        end
        names[i] = name
    end
    local advice = "Leave %s out of the launch, or index by %s."
    return "extra-dimension", advice:format(format.list(names), names[2] and "them" or "it")
end

---All of a launch's threads along x, if the kernel indexes by that alone.
local function in_one_line(plan)
    local reads, launch = plan.kernel.reads, plan.geometry
    for axis = 1, 3 do
        if (axis == 1) ~= (reads.threadIdx[axis] and reads.blockIdx[axis] or false) then
            return nil
        end
    end
    local blocks, threads = geometry.volume(launch.grid), geometry.volume(launch.block)
    return geometry.new({ blocks, 1, 1 }, { threads, 1, 1 }, launch.shared)
end

---@param plan gridsh.Plan
---@param needs_every_thread boolean? the threads that differ are too few for the job
---@return gridsh.Draft?
function dimensions.unused(plan, needs_every_thread)
    local reads, launch = plan.kernel.reads, plan.geometry
    local names, extents, axes, repeats = {}, {}, {}, 1
    local trimmed = { threadIdx = {}, blockIdx = {} }
    for axis, name in ipairs(AXES) do
        for _, index in ipairs { "threadIdx", "blockIdx" } do
            local what = index == "threadIdx" and "block" or "grid"
            local extent = launch[what][axis]
            trimmed[index][axis] = reads[index][axis] and extent or 1
            if extent > 1 and not reads[index][axis] then
                table.insert(names, index .. "." .. name)
                table.insert(extents, ("%s.%s is %s"):format(what, name, format.count(extent)))
                axes[#axes + 1] = axes[#axes] ~= axis and axis or nil
                repeats = repeats * extent
            end
        end
    end
    if not axes[1] then
        return nil
    end

    local id, advice = advice_for(reads, axes)
    local cause = { id = id }
    cause.text = ("%s, so %s do the same work. %s"):format(
        format.list(extents),
        format.counted(repeats, "thread"),
        advice
    )
    if id == "extra-dimension" then
        cause.launch = needs_every_thread and in_one_line(plan)
            or geometry.new(trimmed.blockIdx, trimmed.threadIdx, launch.shared)
    end
    return {
        kind = "unused-dimension",
        headline = ("%s never reads %s"):format(plan.kernel.name, format.list(names, "or")),
        count = repeats,
        remarks = {},
        causes = { cause },
    }
end

---The same threads, or just more, in blocks of a usual size.
local function in_smaller_blocks(plan)
    local launch, reads = plan.geometry, plan.kernel.reads
    local block = { table.unpack(launch.block) }
    block[3] = math.min(block[3], native.device().max_block[3])
    while geometry.volume(block) > math.min(SUGGESTED_THREADS, plan.kernel.max_threads) do
        local axis = block[3] > 1 and 3 or (block[1] > WARP or block[2] == 1) and 1 or 2
        block[axis] = 1 << math.ceil(math.log(block[axis], 2)) - 1
    end

    local grid = {}
    for axis = 1, 3 do
        local can_split = reads.blockIdx[axis] and reads.blockDim[axis]
        if block[axis] ~= launch.block[axis] and not can_split then
            local text = "the kernel does not index by blockIdx.%s * blockDim.%s + threadIdx.%s, so "
                .. "one block has to hold every thread. Index that way, and launch several blocks."
            return { id = "one-block", text = text:gsub("%%s", AXES[axis]) }
        end
        grid[axis] = library.divide_up(launch.grid[axis] * launch.block[axis], block[axis])
    end
    if plan.kernel.has_shared_tile then
        local text = "a block is only a tile of the work. Use several smaller ones, and make the "
            .. "kernel's shared tile the same size."
        return { id = "block-too-large", text = text }
    end
    return {
        id = "block-too-large",
        text = "a block is only a tile of the work. Use several, and let the kernel return early "
            .. "in the threads that are left over.",
        launch = geometry.new(grid, block, launch.shared),
    }
end

local function without_zeros(plan)
    local launch, grid = plan.geometry, {}
    local config = { block = launch.block, shared = launch.shared }
    local can_cover, covering = pcall(choose.geometry, plan.kernel, config, plan.arguments)
    for axis = 1, 3 do
        local is_kept = launch.grid[axis] > 0
        grid[axis] = is_kept and launch.grid[axis] or can_cover and covering.grid[axis] or 1
    end
    return {
        id = "grid-rounded-down",
        text = "a size below one block gives 0 in a division of integers.",
        launch = geometry.new(grid, { table.unpack(launch.block) }, launch.shared),
    }
end

local function cause_of_refusal(plan)
    local launch = plan.geometry
    local threads = 1.0 * launch.block[1] * launch.block[2] * launch.block[3]
    if threads == 0 or threads > 2 ^ 31 then
        return nil
    elseif math.min(table.unpack(launch.grid)) == 0 then
        return without_zeros(plan)
    elseif threads > plan.kernel.max_threads or launch.block[3] > native.device().max_block[3] then
        return in_smaller_blocks(plan)
    end
end

---@param plan gridsh.Plan
---@param refusal gridsh.Error of the kind bad-launch
---@return gridsh.Draft
function dimensions.refused(plan, refusal)
    local cause = cause_of_refusal(plan)
    if cause and cause.launch and not pcall(native.check_limits, cause.launch) then
        cause.launch = nil
    end
    return {
        kind = "bad-launch",
        headline = refusal.message,
        count = 1,
        remarks = {},
        causes = { cause },
    }
end

return dimensions
