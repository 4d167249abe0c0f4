-- Causes of races: threads that have the same index, or that use each other's elements.
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local model = require "gridsh.check.model"
local target = require "gridsh.check.target"

local sharing = {}

local WARP = 32

local function block_of(sample)
    return table.concat(sample, " ", model.BLOCK + 1)
end

---Whether two threads are known to make this access at the same address.
---@param site gridsh.Site
---@return boolean
function sharing.overlaps(site)
    local seen, is_shared = {}, site.target.space == "shared"
    for _, sample in ipairs(site.samples) do
        local block = is_shared and block_of(sample) or ""
        seen[block] = seen[block] or {}
        if seen[block][sample.first] then
            return true
        end
        seen[block][sample.first] = true
    end
    return false
end

local function ignored_variables(site)
    local names, repeats, launch = {}, 1, site.plan.geometry
    local last = site.target.space == "shared" and model.BLOCK or #model.VARIABLES
    for variable = 1, last do
        if site.model.slopes[variable] == 0 then
            table.insert(names, model.VARIABLES[variable])
            repeats = repeats * (launch.block[variable] or launch.grid[variable - model.BLOCK])
        end
    end
    return names, repeats
end

local function has_same_slopes(a, b)
    for variable = 1, #model.VARIABLES do
        if a.slopes[variable] ~= b.slopes[variable] then
            return false
        end
    end
    return true
end

---Whether a thread reads the element before it writes it: on the same line, or above.
local function is_update(site, reads)
    for _, read in ipairs(reads) do
        local write_line, read_line = site.trace.line or 0, read.trace.line or 0
        local is_same_element = site.model and read.model and read.model.base == site.model.base
        if read_line == write_line or (read_line < write_line and is_same_element) then
            return true
        end
    end
    return false
end

local function reads_every_index(site)
    local launch, reads = site.plan.geometry, site.plan.kernel.reads
    for axis = 1, 3 do
        local ignores_threads = launch.block[axis] > 1 and not reads.threadIdx[axis]
        if ignores_threads or (launch.grid[axis] > 1 and not reads.blockIdx[axis]) then
            return false
        end
    end
    return true
end

---An index that leaves out a block or thread index, but not all of them.
---@param site gridsh.Site
---@param reads gridsh.Site[] of the same memory
---@return gridsh.Cause?
function sharing.missing_index(site, reads)
    if not site.model or not site.model.drivers[1] then
        return nil
    end
    local names, repeats = ignored_variables(site)
    if not names[1] then
        return nil
    end
    local fact = ("%s, whatever its %s, so up to %s share each element. "):format(
        site:formula(),
        format.list(names),
        format.counted(repeats, "thread")
    )
    local lowest, highest = table.unpack(site.trace.offsets)
    local has_room = lowest > 0 or highest < target.last_offset(site.target)
    if has_room then
        local advice = "Put %s into the index, or let only one of those threads write."
        return {
            id = "missing-index",
            text = fact .. advice:format(names[2] and "them" or "that"),
        }
    elseif is_update(site, reads) and reads_every_index(site) then
        local advice = "Each reads it and writes it back, so updates get lost: use an atomic such "
            .. "as atomicAdd, or let one thread loop over its parts."
        return { id = "lost-update", text = fact .. advice }
    end
    return { id = "missing-index", text = fact .. "Let only one of those threads write." }
end

---A loop over the grid's threads that moves on by one block only.
---@param site gridsh.Site
---@return gridsh.Cause?
function sharing.short_loop(site)
    local index, loop, third = table.unpack(site.model and site.model.drivers or {})
    if not loop or third or index.role ~= "grid" or loop.role ~= "loop" then
        return nil
    end
    local step = loop.step // index.step
    if step >= index.launched or not site:launch_size_equal_to(step) then
        return nil
    end
    local text = "%s, so threads run into each other's elements.%s Step by gridDim.? * blockDim.?."
    text = text:gsub("%?", geometry.AXES[index.axis])
    return { id = "loop-stride", text = text:format(site:formula(), site:identify(step)) }
end

---Every thread at one element, or at elements that the data pick.
---@param site gridsh.Site
---@param reads gridsh.Site[] of the same memory
---@return gridsh.Cause?
function sharing.common_element(site, reads)
    local is_one_element = site.model and not site.model.drivers[1]
    if is_update(site, reads) and (is_one_element or not site.model) then
        local text = "several threads read an element and write it back, so updates get lost. "
            .. "If they are meant to share it, use an atomic such as atomicAdd or atomicMax."
        return { id = "lost-update", text = text }
    elseif is_one_element and site.target.is_scalar and site.target.space == "shared" then
        local text = "a __shared__ variable is one for the whole block. Make it an ordinary local "
            .. "variable, or let one thread write it and then call __syncthreads()."
        return { id = "shared-scalar", text = text }
    elseif is_one_element then
        local text =
            "every thread that gets here writes the same element. Let only one of them write."
        return { id = "same-element", text = text }
    end
end

local function neighbour_offsets(site, reads)
    local offsets, seen = {}, { [0] = true }
    for _, read in ipairs(site.model and reads or {}) do
        if read.model and has_same_slopes(read.model, site.model) then
            local offset = (read.model.base - site.model.base) // site.target.element_bytes
            offsets[#offsets + 1], seen[offset] = not seen[offset] and offset or nil, true
        end
    end
    table.sort(offsets)
    for i, offset in ipairs(offsets) do
        offsets[i] = ("%+d"):format(offset)
    end
    return offsets
end

local function is_same_block(race)
    return table.concat(race.block, " ") == table.concat(race.rival.block, " ")
end

local function in_place(site, race, reads)
    local offsets, what = neighbour_offsets(site, reads), "elements that others write"
    if offsets[1] then
        what = ("its neighbours, at %s elements from it"):format(format.list(offsets))
    end
    local text = ("%s is updated in place: each thread writes its own element and reads %s."):format(
        site.target.name,
        what
    )
    for _, read in ipairs(reads) do
        if read.target.name ~= site.target.name then
            text = ("%s %s is the same array."):format(text, read.target.name)
            break
        end
    end
    local barrier = is_same_block(race) and "" or " __syncthreads() cannot order different blocks."
    return { id = "in-place", text = text .. barrier .. " Write to a second array." }
end

local function may_have_barrier_between(barrier_lines, first, last)
    for _, line in ipairs(barrier_lines) do
        if line == 0 or (line > first and line < last) then
            return true
        end
    end
    return false
end

local function stays_in_first_warp(site)
    for _, sample in ipairs(site.samples) do
        if sample[1] >= WARP or sample[2] + sample[3] > 0 then
            return false
        end
    end
    return true
end

local function is_within_one_warp(site, race, reads)
    for _, read in ipairs(reads) do
        if read.trace.line == race.rival.line and not stays_in_first_warp(read) then
            return false
        end
    end
    local is_seen = not race.rival.is_atomic -- atomics are not among the reads
    return is_seen and race.rank // WARP == race.rival.rank // WARP and stays_in_first_warp(site)
end

local function missing_barrier(site, race, reads, barrier_lines)
    local write, read = race.line, race.rival.line
    local text
    if not write or not read or write == read then
        text = "one thread reads what another writes, with no barrier between. Put __syncthreads() "
            .. "after the write; if they clash within a round, read into a variable and sync first."
    elseif
        not may_have_barrier_between(barrier_lines, math.min(write, read), math.max(write, read))
    then
        text = "no barrier lies between the write on line %d and the read on line %d. "
            .. "Put __syncthreads() between them."
        text = text:format(write, read)
    elseif site.samples[1].count > 1 and write < read and site.model and site.model.is_solid then
        text = "the write on line %d comes round again while slower threads still read on line %d. "
            .. "The loop needs a second __syncthreads(), after the read."
        text = text:format(write, read)
    else
        return nil
    end
    if is_within_one_warp(site, race, reads) then
        text = text
            .. " The threads of a warp do not keep in step either: there, __syncwarp() will do."
    end
    return { id = "missing-barrier", text = text }
end

local function across_blocks(site, part)
    local text = "one block counts on what another writes to %s, but blocks run in any order, and "
        .. "__syncthreads() holds only one block together. Do %s in a launch of its own."
    return { id = "across-blocks", text = text:format(site.target.name, part) }
end

---The quoted threads may share a block while others, at its edge, do not.
local function is_read_by_another_block(site, reads)
    local writers = {}
    for _, sample in ipairs(site.samples) do
        writers[sample.first] = block_of(sample)
    end
    for _, read in ipairs(reads) do
        for _, sample in ipairs(read.samples) do
            if writers[sample.first] and writers[sample.first] ~= block_of(sample) then
                return true
            end
        end
    end
    return false
end

local function goes_round(site, reads)
    for _, each in ipairs { site, table.unpack(reads) } do
        if each.samples[1] and each.samples[1].count > 1 then
            return true
        end
    end
    return false
end

---Each thread writes elements of its own, and another thread uses them.
---@param site gridsh.Site
---@param race gridsh.RawFinding
---@param reads gridsh.Site[] of the same memory
---@param barrier_lines integer[]
---@return gridsh.Cause?
function sharing.used_by_another(site, race, reads, barrier_lines)
    local rival = race.rival
    local follows_write = rival.line and race.line and rival.line > race.line
    if not site.samples[1] then
        return nil
    end
    local function stays_in_block()
        return is_same_block(race) and not is_read_by_another_block(site, reads)
    end
    if site.target.space == "shared" or (follows_write and stays_in_block()) then
        return missing_barrier(site, race, reads, barrier_lines)
    elseif follows_write or rival.is_atomic then
        return across_blocks(site, "the first part")
    elseif barrier_lines[1] and not is_same_block(race) and goes_round(site, reads) then
        return across_blocks(site, "each round")
    end
    return in_place(site, race, reads)
end

return sharing
