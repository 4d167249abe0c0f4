-- Causes of races: threads that have the same index, or that use each other's elements.
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local guard = require "gridsh.launch.guard"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"
local protocols = require "gridsh.check.causes.protocols"
local target = require "gridsh.launch.target"

local sharing = {}

local WARP = geometry.WARP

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

local function has_barrier_between(kernel, first_line, last_line)
    for line = first_line + 1, last_line - 1 do
        local text = finding.source_line(kernel, line) or ""
        if text:find("__syncthreads", 1, true) or text:find("[.:]sync%s*%(") then
            return true
        end
    end
    return false
end

---Whether a thread reads the element before it writes it: on the same line, or above with no barrier.
local function is_update(site, reads)
    return lists.any(reads, function(read)
        local write_line, read_line = site.trace.line or 0, read.trace.line or 0
        local is_same_element = site.model and read.model and read.model.base == site.model.base
        return read_line == write_line
            or read_line < write_line
                and is_same_element
                and not has_barrier_between(site.plan.kernel, read_line, write_line)
    end)
end

---An index that leaves out a block or thread index, but not all of them.
---@param site gridsh.Site
---@param reads gridsh.Site[] of the same memory
---@return gridsh.Cause?
function sharing.missing_index(site, reads)
    if not site.model or not site.model.terms[1] then
        return nil
    end
    local names, repeats = ignored_variables(site)
    if not names[1] then
        return nil
    end
    local fact = "{formula}, whatever its %s, so up to %s share each element. %s"
    local id, advice = "missing-index", "Let only one of those threads write."
    local lowest, highest = table.unpack(site.trace.offsets)
    local has_room = lowest > 0 or highest < target.last_offset(site.target)
    if has_room then
        local them = names[2] and "them" or "that"
        advice = ("Put %s into the index, or let only one of those threads write."):format(them)
    elseif is_update(site, reads) and not guard.has_unused_dimension(site.plan) then
        id = "lost-update"
        advice = "Each reads it and writes it back, so updates get lost: use an atomic such as "
            .. "atomicAdd, or let one thread loop over its parts."
    end
    return site:cause(id, fact, format.list(names), format.counted(repeats, "thread"), advice)
end

---Every thread at one element, or at elements that the data pick.
---@param site gridsh.Site
---@param reads gridsh.Site[] of the same memory
---@return gridsh.Cause?
function sharing.common_element(site, reads)
    local is_one_element = site.model and not site.model.terms[1]
    if site.trace.is_in_header then -- the cures below are for code that the user can change
        return nil
    elseif is_update(site, reads) and (is_one_element or not site.model) then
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
    local is_read = {}
    for _, read in ipairs(site.model and reads or {}) do
        if read.model and has_same_slopes(read.model, site.model) then
            local offset = (read.model.base - site.model.base) // site.target.element_bytes
            is_read[offset] = offset ~= 0 or nil
        end
    end
    return lists.map(lists.sorted_keys(is_read), function(offset)
        return ("%+d"):format(offset)
    end)
end

local function is_same_block(race)
    return table.concat(race.block, " ") == table.concat(race.other.block, " ")
end

local function thread_of(sample)
    return table.concat(sample, " ")
end

---By thread: the first address of a site.
local function addresses_of(site)
    local addresses = {}
    for _, sample in ipairs(site.samples) do
        addresses[thread_of(sample)] = sample.first
    end
    return addresses
end

---Whether threads have elements of their own, and those that write also read.
local function is_stencil(site, reads)
    local written = addresses_of(site)
    return site.samples[2] ~= nil
        and lists.any(reads, function(read)
            return lists.any(read.samples, function(sample)
                return written[thread_of(sample)]
            end)
        end)
end

local function in_place(site, race, reads)
    -- A thread that waits for a flag wants the new value, which a second array would not give it.
    if not is_stencil(site, reads) or protocols.has_flags(site.plan.kernel) then
        return nil
    end
    local offsets, what = neighbour_offsets(site, reads), "elements that others write"
    if offsets[1] then
        what = ("its neighbours, at %s elements from it"):format(format.list(offsets))
    end
    local text = "{name} is updated in place: each thread writes its own element and reads %s."
    for _, read in ipairs(reads) do
        if read.target.name ~= site.target.name then
            text = ("%s %s is the same array."):format(text, read.target.name)
            break
        end
    end
    local barrier = is_same_block(race) and "" or " __syncthreads() cannot order different blocks."
    return site:cause("in-place", text .. barrier .. " Write to a second array.", what)
end

local function may_have_barrier_between(barrier_lines, first, last)
    return lists.any(barrier_lines, function(line)
        return line == 0 or (line > first and line < last)
    end)
end

local function stays_in_first_warp(site)
    return lists.all(site.samples, function(sample)
        return sample[1] < WARP and sample[2] == 0 and sample[3] == 0
    end)
end

local function is_within_one_warp(site, race, reads)
    for _, read in ipairs(reads) do
        if read.trace.line == race.other.line and not stays_in_first_warp(read) then
            return false
        end
    end
    local is_seen = not race.other.is_atomic -- atomics are not among the reads
    return is_seen and race.rank // WARP == race.other.rank // WARP and stays_in_first_warp(site)
end

local function is_in_branch(site)
    local blocks = {}
    for _, sample in ipairs(site.samples) do
        blocks[block_of(sample)] = true
    end
    return #site.samples < #lists.sorted_keys(blocks) * geometry.volume(site.plan.geometry.block)
end

---What else it takes for a barrier between the write and the read to work.
local function barrier_caveats(site, race, reads)
    local read = lists.find(reads, function(each)
        return each.trace.line == race.other.line and each.samples[1]
    end)
    local text, first = "", site.samples[1]
    if read and is_in_branch(site) and is_in_branch(read) then
        text = " Every thread of the block has to reach it, so keep it out of any `if`."
    end
    if read and first.count > 1 and read.samples[1].count > 1 and first.first == first.last then
        text = text .. " A loop that holds both needs another at its end."
    end
    return text
end

local function missing_barrier(site, race, reads, barrier_lines)
    local write, read = race.line, race.other.line
    local text
    if not write or not read or write == read then
        text = "one thread reads what another writes, with no barrier between. Put __syncthreads() "
            .. "after the write; if they clash within a round, read into a variable and sync first."
    elseif
        not may_have_barrier_between(barrier_lines, math.min(write, read), math.max(write, read))
    then
        text = "no barrier lies between the write on line %d and the read on line %d. "
            .. "Put __syncthreads() between them."
            .. barrier_caveats(site, race, reads)
    elseif site.samples[1].count > 1 and write < read and site.model and site.model.is_solid then
        text = "the write on line %d comes round again while slower threads still read on line %d. "
            .. "The loop needs a second __syncthreads(), after the read."
    else
        return nil
    end
    if is_within_one_warp(site, race, reads) then
        text = text
            .. " The threads of a warp do not keep in step either: there, __syncwarp() will do."
    end
    return site:cause("missing-barrier", text, write, read)
end

local function across_blocks(site, part)
    local text = "one block counts on what another writes to {name}, but blocks run in any order, "
        .. "and __syncthreads() holds only one block together. Do %s in a launch of its own."
    return site:cause("across-blocks", text, part)
end

---The two threads in the message may share a block while others, at a block's edge, do not.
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

local function is_in_loop(site, reads)
    return lists.any({ site, table.unpack(reads) }, function(each)
        return each.samples[1] and each.samples[1].count > 1
    end)
end

---Each thread writes elements of its own, and another thread uses them.
---@param site gridsh.Site
---@param race gridsh.RuntimeRecord
---@param reads gridsh.Site[] of the same memory
---@param barrier_lines integer[]
---@return gridsh.Cause?
function sharing.used_by_another(site, race, reads, barrier_lines)
    local other = race.other
    local follows_write = other.line and race.line and other.line > race.line
    if not site.samples[1] then
        return nil
    end
    local function stays_in_block()
        return is_same_block(race) and not is_read_by_another_block(site, reads)
    end
    if site.target.space == "shared" or (follows_write and stays_in_block()) then
        return missing_barrier(site, race, reads, barrier_lines)
    elseif other.is_atomic and stays_in_block() then
        return nil
    elseif follows_write or other.is_atomic then
        return across_blocks(site, "the first part")
    elseif barrier_lines[1] and not is_same_block(race) and is_in_loop(site, reads) then
        return across_blocks(site, "each round")
    end
    return in_place(site, race, reads)
end

---Whether the threads that read on `line` are those that made the atomic, each at its own address.
local function reads_own_atomic(site, reads, line)
    local updated = addresses_of(site)
    return lists.any(reads, function(read)
        return read.trace.line == line
            and #read.samples == #site.samples
            and lists.all(read.samples, function(sample)
                return updated[thread_of(sample)] == sample.first
            end)
    end)
end

---A plain read of an element that other threads update atomically.
---@param site gridsh.Site of the atomic
---@param race gridsh.RuntimeRecord
---@param reads gridsh.Site[] of the same memory
---@param barrier_lines integer[]
---@return gridsh.Cause?
function sharing.read_among_atomics(site, race, reads, barrier_lines)
    local read, atomic = race.other.line, race.line
    if not (site.samples[1] and read and atomic) then
        return nil
    elseif read <= atomic then
        local text = "another thread's atomic can change the element between the plain read on line "
            .. "%d and the atomic on line %d. An atomic returns the value that it found: use that."
        return site:cause("read-before-atomic", text, read, atomic)
    end
    local cause
    if
        site.target.space == "shared"
        or (is_same_block(race) and not is_read_by_another_block(site, reads))
    then
        cause = missing_barrier(site, race, reads, barrier_lines)
    else
        cause = across_blocks(site, "the reading")
    end
    if cause and not race.is_extremum and reads_own_atomic(site, reads, read) then
        cause.text = cause.text
            .. " That gives every thread the final value. If each needs a number of its own, use "
            .. "the value that the atomic returns instead."
    end
    return cause
end

return sharing
