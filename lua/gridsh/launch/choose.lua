-- Choosing what a launch configuration leaves out. A doubtful case is an error, not a guess.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local tables = require "gridsh.util.tables"

local choose = {}

local WARP, MAX_GRID_YZ, MAX_BLOCK_Z = geometry.WARP, geometry.MAX_GRID_YZ, 64
-- Threads in a block. Of sizes with about the same occupancy, the earliest is taken.
local BLOCK_SIZES = { 256, 128, 512, 1024, 64, 32 }
-- A kernel that never waits for a load can finish blocks of 256 faster than a GPU starts them.
local BLOCK_SIZES_WITHOUT_LOADS = { 512, 256, 128, 1024, 64, 32 }
local WORTHWHILE_GAIN = 1.1

local function any(axes)
    return axes[1] or axes[2] or axes[3]
end

local function refuse(kernel, template, ...)
    errors.refuse("cannot choose how to launch %s: %s", kernel.name, template:format(...))
end

local function extents_of(over, owner)
    if native.is_array(over) then
        return over.shape
    end
    return shape.check(over, owner)
end

---The shape of the arrays that the kernel may write, which must all have the same.
local function output_shape(kernel, arguments)
    local extents, outputs, differ = nil, {}, false
    for i, param in ipairs(kernel.params) do
        local a = param.writable and native.pointee(arguments[i])
        if a and a ~= arguments[i] then
            refuse(
                kernel,
                "`%s` points into the middle of an array. Give `over`, or `grid` and `block`",
                param.name
            )
        elseif a then
            table.insert(outputs, ("`%s` is %s"):format(param.name, a.shape))
            differ = differ or (extents ~= nil and not shape.equal(extents, a.shape))
            extents = a.shape
        end
    end
    if not extents then
        refuse(kernel, "it writes no array to cover. Give `over`, or `grid` and `block`")
    elseif differ then
        refuse(
            kernel,
            "it may write arrays of different shapes (%s). Give `over`, as in "
                .. "k:launch({over = out}, ...), or make the inputs const",
            format.list(outputs)
        )
    end
    ---@cast extents -nil
    return extents
end

---Folds columns, rows and planes onto the axes whose indices the kernel reads.
local function fold(xyz, reads)
    local used = {}
    for axis = 1, 3 do
        if reads.threadIdx[axis] or reads.blockIdx[axis] then
            table.insert(used, axis)
        end
    end
    local folded = { 1, 1, 1 }
    for source = 1, 3 do
        local axis = used[math.min(source, #used)] or 1
        folded[axis] = folded[axis] * xyz[source]
    end
    return folded
end

---Shares `threads` out over the axes. A warp lies along x where the rows are that long, so that it
---touches neighbouring bytes; an axis gets no more threads than it has use for.
---@param threads integer a power of two
---@param needed integer[] threads on each axis
---@param width integer? the threads to put along x first; by default a warp
---@return integer[]
local function shape_block(threads, needed, width)
    local block = { 1, 1, 1 }
    local function grow(axis, limit)
        limit = math.min(limit, integers.power_of_two(needed[axis]))
        while block[axis] < limit and geometry.volume(block) < threads do
            block[axis] = 2 * block[axis]
        end
    end
    grow(2, integers.divide_up(needed[2], MAX_GRID_YZ))
    grow(3, math.min(integers.divide_up(needed[3], MAX_GRID_YZ), MAX_BLOCK_Z))
    grow(1, width or WARP)
    grow(2, threads)
    grow(3, MAX_BLOCK_Z)
    grow(1, threads)
    return block
end

local function covering_grid(needed, block)
    local grid = {}
    for axis = 1, 3 do
        grid[axis] = integers.divide_up(needed[axis], math.max(block[axis], 1))
    end
    return grid
end

---A setting is a value, or a function of a table that holds the defines and the block.
local function evaluate(setting, kernel, block)
    if type(setting) ~= "function" then
        return setting
    end
    return setting(
        tables.merged({ block = block and geometry.dim3(block, "block") }, kernel.defines)
    )
end

local function shared_bytes(config, kernel, block)
    return expect.integer(evaluate(config.shared, kernel, block) or 0, "shared", 0)
end

---Where a kernel's neighbouring elements lie along y, a narrow block puts several of them in a warp.
local function block_width(kernel)
    return kernel.writes_along_y and 4 or kernel.reads_along_y and 8 or WARP
end

---The block with which most threads are resident at once. It is 1 thread along an axis whose
---threadIdx the kernel never reads.
local function best_block(kernel, config, needed)
    local reads, useful = kernel.reads, {}
    for axis = 1, 3 do
        useful[axis] = reads.threadIdx[axis] and needed[axis] or 1
        if
            needed[axis] > 1
            and reads.threadIdx[axis]
            and not (reads.blockIdx[axis] and reads.blockDim[axis])
        then
            local missing = (reads.blockDim[axis] and "blockIdx." or "blockDim.")
                .. geometry.AXES[axis]
            refuse(
                kernel,
                "it never reads %s, so it expects a particular block. Give `block`",
                missing
            )
        end
    end

    local best, best_resident = nil, 0
    for _, threads in ipairs(kernel.only_writes and BLOCK_SIZES_WITHOUT_LOADS or BLOCK_SIZES) do
        local block = shape_block(threads, useful, block_width(kernel))
        local size = geometry.volume(block)
        local resident = size * kernel.handle:occupancy(size, shared_bytes(config, kernel, block))
        if resident > best_resident * WORTHWHILE_GAIN then
            best, best_resident = block, resident
        end
    end
    return best or shape_block(integers.power_of_two(kernel.max_threads + 1, 2 * WARP) // 2, useful)
end

local function check_any_block_will_do(kernel, config)
    if not any(kernel.reads.threadIdx) then
        refuse(
            kernel,
            "it reads blockIdx alone, so it gives each block a job of its own. Give `grid`"
        )
    elseif kernel.has_shared_tile then
        refuse(
            kernel,
            "it has a __shared__ tile of a fixed size, which the block has to match. Give `block`"
        )
    elseif not any(kernel.reads.blockDim) then
        refuse(kernel, "it never reads blockDim, so it expects a particular block. Give `block`")
    elseif kernel.has_dynamic_shared and type(config.shared) ~= "function" then
        refuse(
            kernel,
            "its `extern __shared__` memory has to match the block. Give `block` and `shared`"
        )
    end
end

---If the kernel syncs its grid and this one cannot be resident: a grid that fills the device.
---@param kernel gridsh.Kernel
---@param grid integer[]
---@param block integer[]
---@param shared integer?
---@return integer[]?
function choose.resident_grid(kernel, grid, block, shared)
    local threads = geometry.volume(block)
    local each = kernel.syncs_grid and kernel.handle:occupancy(threads, shared or 0) or 0
    if
        each == 0
        or 1.0 * grid[1] * grid[2] * grid[3]
            <= kernel.handle:resident_blocks(threads, shared or 0)
    then
        return nil
    end
    local room, fitted = each * native.device().multiprocessors, {}
    for axis = 1, 3 do
        fitted[axis] = math.min(grid[axis], room)
        room = room // fitted[axis]
    end
    return fitted
end

---@param kernel gridsh.Kernel
---@param config gridsh.Config
---@param arguments table
---@return gridsh.Geometry
function choose.geometry(kernel, config, arguments)
    local reads = kernel.reads
    local reads_no_index = not any(reads.threadIdx) and not any(reads.blockIdx)
    local block = config.block ~= nil and geometry.dim3(evaluate(config.block, kernel), "block")
        or nil
    local grid, needed = config.grid, nil
    if config.over ~= nil then
        needed = fold(shape.xyz(extents_of(config.over, "over")), reads)
    elseif grid == nil and not reads_no_index then
        if not any(reads.threadIdx) then
            check_any_block_will_do(kernel, config)
        end
        needed = fold(shape.xyz(output_shape(kernel, arguments)), reads)
    end

    if block == nil and (reads_no_index or (grid ~= nil and not any(reads.threadIdx))) then
        block = { 1, 1, 1 }
        needed = not reads_no_index and needed or nil
    elseif block == nil and not needed then
        refuse(
            kernel,
            "`grid` alone does not say how many threads there are. Give `block` or `over` too"
        )
    elseif block == nil then
        check_any_block_will_do(kernel, config)
        local is_fixed = grid ~= nil and type(grid) ~= "function"
        block = is_fixed and covering_grid(needed, geometry.dim3(grid, "grid"))
            or best_block(kernel, config, needed)
    end
    ---@cast block -nil

    if grid ~= nil then
        grid = geometry.dim3(evaluate(grid, kernel, block), "grid")
    else
        grid = needed and covering_grid(needed, block) or { 1, 1, 1 }
    end
    return geometry.new(
        grid,
        block,
        shared_bytes(config, kernel, block),
        needed and geometry.volume(needed)
    )
end

---The launch that gives each element (of an image, each pixel) a thread: columns on x, rows on y
---and planes on z.
---@param over integer|integer[]|gridsh.Array
---@param block (integer|integer[])?
---@return gridsh.Geometry
function choose.dims(over, block)
    local needed = shape.xyz(extents_of(over, "gpu.dims"))
    block = block ~= nil and geometry.dim3(block, "block") or shape_block(BLOCK_SIZES[1], needed)
    local launch = geometry.new(covering_grid(needed, block), block, nil, geometry.volume(needed))
    native.check_limits(launch)
    return launch
end

return choose
