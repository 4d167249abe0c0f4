-- Finds the blocks that write an element. A small grid is searched whole. In a large one, a few
-- blocks show how the written elements move from block to block, and so which block to try.
local geometry = require "gridsh.util.geometry"
local memory = require "gridsh.explain.memory"
local replay = require "gridsh.explain.replay"

local writers = {}

-- In the replay's units of work, of which a core does several million a second.
local SMALL_GRID_WORK, SEARCH_WORK = 1.5e6, 2e7
local MOST_GUESSES = 6

---@class gridsh.Writers
---@field blocks gridsh.BlockRange? those to replay; nil if no write was found
---@field nearest gridsh.ReplayWrite? among the writes to the array
---@field searched integer how many blocks were run
---@field is_small boolean whether the whole grid is quick to run

local function only(block)
    return { first = block, last = block }
end

---The ways to write `distance` as a sum of `steps`, each taken a number of times within its limits.
---@param distance integer
---@param steps {size: integer, least: integer, most: integer}[] the largest first
---@param accept fun(times: integer[]): boolean? true ends the search
local function decompose(distance, steps, accept, times)
    times = times or {}
    local step = steps[#times + 1]
    if not step then
        return distance == 0 and accept(times)
    end
    local quotient = distance // step.size
    for count = math.max(quotient - 1, step.least), math.min(quotient + 1, step.most) do
        table.insert(times, count)
        if decompose(distance - count * step.size, steps, accept, times) then
            return true
        end
        table.remove(times)
    end
end

local function sort_steps(steps)
    table.sort(steps, function(a, b)
        return math.abs(a.size) > math.abs(b.size)
    end)
    return steps
end

local function by_thread(writes, site)
    local first = {}
    for _, write in ipairs(writes) do
        if write.site == site then
            first[write.thread] = first[write.thread] or write.address
        end
    end
    return first
end

---How far the address of the same thread's write lies in another block.
local function shift_between(writes, others)
    local write = writes[#writes // 2 + 1]
    local own, other = by_thread(writes, write.site), by_thread(others, write.site)
    for _, each in ipairs(writes) do
        if own[each.thread] and other[each.thread] then
            return other[each.thread] - own[each.thread]
        end
    end
end

---@class gridsh.WriteModel
---@field block integer[] the indices of the block that was probed
---@field writes gridsh.ReplayWrite[] its writes
---@field steps table[] along the axes of the grid

---@return gridsh.WriteModel
local function fit(run, a, address, block, writes)
    local grid, steps = run.plan.geometry.grid, {}
    local indices = replay.indices(grid, block)
    for axis = 1, writes[1] and 3 or 0 do
        for _, direction in ipairs(indices[axis] > 0 and { -1, 1 } or { 1 }) do
            local other = { table.unpack(indices) }
            other[axis] = other[axis] + direction
            local scan = other[axis] < grid[axis]
                and run.handle:find_writes(only(replay.number(grid, other)), a, address, nil, true)
            local shift = scan and shift_between(writes, scan.writes)
            if shift and shift ~= 0 then
                local step = { size = shift * direction, index = "block", axis = axis }
                step.least, step.most = -indices[axis], grid[axis] - 1 - indices[axis]
                table.insert(steps, step)
                break
            end
        end
    end
    return { block = indices, writes = writes, steps = sort_steps(steps) }
end

local function moved(indices, steps, times, index)
    local result = { table.unpack(indices) }
    for i, step in ipairs(steps) do
        result[step.axis] = result[step.axis] + (step.index == index and times[i] or 0)
    end
    return result
end

local function guess_blocks(run, model, address)
    local guesses, is_guessed = {}, {}
    for _, write in ipairs(model.writes) do
        decompose(address - write.address, model.steps, function(times)
            local indices = moved(model.block, model.steps, times, "block")
            local block = replay.number(run.plan.geometry.grid, indices)
            guesses[#guesses + 1] = not is_guessed[block] and block or nil
            is_guessed[block] = true
        end)
    end
    return table.move(guesses, 1, MOST_GUESSES, 1, {})
end

local function from_scan(scan, is_small)
    local found = { nearest = scan.nearest, searched = scan.last_block + 1, is_small = is_small }
    if scan.last_hit then
        local first = scan.may_communicate and 0 or scan.first_hit.block
        found.blocks = { first = first, last = scan.last_hit.block }
    end
    return found
end

---A block in the middle of the grid is the likeliest to be like the others.
local function probe(run, a, address)
    local grid = run.plan.geometry.grid
    local middle = replay.number(grid, { grid[1] // 2, grid[2] // 2, grid[3] // 2 })
    local scan = run.handle:find_writes(only(middle), a, address, nil, true)
    if not scan.writes[1] and middle > 0 then
        return 0, run.handle:find_writes(only(0), a, address, nil, true)
    end
    return middle, scan
end

---@param run gridsh.Replay
---@param a gridsh.Array
---@param index integer flat
---@return gridsh.Writers
function writers.find(run, a, index)
    local address, whole = memory.address_of(a, index), { first = 0, last = run.blocks - 1 }
    if run.handle:runs_whole_grid() then
        local scan = run.handle:find_writes(whole, a, address)
        return from_scan(scan, scan.work < SMALL_GRID_WORK)
    end
    local first = run.handle:find_writes(only(0), a, address)
    if first.may_communicate then -- no block can be run alone
        return from_scan(
            run.handle:find_writes(whole, a, address),
            first.work * run.blocks < SMALL_GRID_WORK
        )
    end
    local block, probed = probe(run, a, address)
    local is_small = math.max(first.work, probed.work) * run.blocks < SMALL_GRID_WORK
    if is_small or probed.may_communicate or (first.hits > 0 and probed.hits > 0 and block > 0) then
        return from_scan(run.handle:find_writes(whole, a, address), is_small)
    end
    local guesses = probed.hits > 0 and { block }
        or guess_blocks(run, fit(run, a, address, block, probed.writes), address)
    local nearest
    for _, guess in ipairs(guesses) do
        local scan = run.handle:find_writes(only(guess), a, address)
        if scan.hits > 0 and not scan.may_communicate then
            return { blocks = only(guess), searched = 1, is_small = false }
        end
        nearest = nearest or scan.nearest
    end
    local most_work = guesses[1] and SMALL_GRID_WORK or SEARCH_WORK
    local found = from_scan(run.handle:find_writes(whole, a, address, most_work // 1), false)
    found.nearest = found.searched < run.blocks and nearest or found.nearest
    return found
end

local function thread_steps(launch, writes, from)
    local first, steps = by_thread(writes, from.site), {}
    local indices, stride = replay.indices(launch.block, from.thread), 1
    for axis, extent in ipairs(launch.block) do
        local size
        for thread = 0, geometry.volume(launch.block) - 1 - stride do
            local has_next = replay.indices(launch.block, thread)[axis] + 1 < extent
            local own, other = first[thread], has_next and first[thread + stride]
            size = size or own and other and other ~= own and other - own or nil
        end
        local least, most = -indices[axis], extent - 1 - indices[axis]
        steps[#steps + 1] = size
            and { size = size, index = "thread", axis = axis, least = least, most = most }
        stride = stride * extent
    end
    return steps
end

---The thread that would write the element, if every thread wrote as those near it do.
---@param run gridsh.Replay
---@param a gridsh.Array
---@param index integer flat
---@param nearest gridsh.ReplayWrite
---@return {block: integer, thread: integer}?
function writers.expected(run, a, index, nearest)
    local address, launch = memory.address_of(a, index), run.plan.geometry
    local block, probed = probe(run, a, address)
    local near = run.handle:find_writes(only(nearest.block), a, address, nil, true)
    if #near.writes >= #probed.writes then
        block, probed = nearest.block, near
    end
    local model, found = fit(run, a, address, block, probed.writes), nil
    local from = probed.writes[1]
    for _, write in ipairs(probed.writes) do
        from = from.site == nearest.site and from or write
    end
    local steps = from and thread_steps(launch, probed.writes, from) or {}
    sort_steps(table.move(model.steps, 1, #model.steps, #steps + 1, steps))
    for _, write in ipairs(probed.writes) do
        if write.thread == from.thread and write.site == from.site and not found then
            decompose(address - write.address, steps, function(times)
                local thread =
                    moved(replay.indices(launch.block, from.thread), steps, times, "thread")
                found = {
                    block = replay.number(launch.grid, moved(model.block, steps, times, "block")),
                    thread = replay.number(launch.block, thread),
                }
                return true
            end)
        end
    end
    return found
end

return writers
