-- The memory that a program has asked the runtime for, found by address.
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local native = require "gridsh.native"
local sites = require "gridsh.program.sites"

local buffers = {}

---@class (partial) gridsh.Buffer
---@field kind "device"|"managed"|"pinned"|"symbol"
---@field address integer as the program knows it
---@field bytes integer the padding of rows included
---@field array gridsh.Array? on the device; pinned memory has one only once a kernel has used it
---@field site gridsh.CallSite of its allocation
---@field name string? of the variable that took its address
---@field holder integer? the address of that variable
---@field type_name string? of its items, in the source
---@field item_bytes integer?
---@field element_type string? if its items are numbers
---@field has_numbers boolean? its items are known to be numbers that are wider than a byte
---@field pitch integer? of pitched memory, as are `row_bytes` and `rows`
---@field row_bytes integer
---@field rows integer
---@field freed gridsh.CallSite?
---@field is_reset boolean? it was freed by cudaDeviceReset
---@field number integer in the order of allocation
---@field used_until integer? how many buffers there were when it was last used
---@field changes integer
---@field pending gridsh.BufferUse[] by work that the host has not waited for
---@field forgotten gridsh.Work? the latest for which `pending` had no room
---@field is_settled boolean? the type of `array` stays from now on
---@field used_as table<string, true>? the element types that kernels and libraries have taken it for
---@field filled gridsh.Span[]? what the host wrote before then
---@field last_fill gridsh.HostTransfer? the host's latest write, unless that was of every byte
---@field empty_copy gridsh.CallSite? of the latest copy of 0 bytes into it
---@field launch gridsh.ProgramLaunch? the latest that was given it
---@field writer gridsh.Work? the latest launch that may have written it
---@field gap gridsh.Finding? of the latest launch that left elements unwritten
---@field last_upload gridsh.CallSite?
---@field was_copied boolean? some copy has read it
---@field last_fetch gridsh.CallSite?
---@field is_explained boolean? a finding already says why its contents are wrong

---Freed memory stays allocated up to this much. No new buffer then takes its address, so a stale
---pointer is known for what it is, and the contents can be looked at afterwards.
local MOST_HELD_BYTES = 256 << 20

---A pointer that is moved outside its buffer, as in `a - 1`, is still taken to be of that buffer.
---An offset that counts bytes in place of elements takes it further past the end.
local NEAR_BYTES, WIDEST_ITEM = 1 << 16, 8

local POINTER, MOST_IN_TURN = "<i8", 4

---The place in `list` of the last buffer that starts at or before the address.
local function place_of(list, address)
    local low, high = 0, #list
    while low < high do
        local middle = (low + high + 1) // 2
        if list[middle].address <= address then
            low = middle
        else
            high = middle - 1
        end
    end
    return low
end

---@param run gridsh.ProgramRun
---@param fields table
---@return gridsh.Buffer
function buffers.add(run, fields)
    local list, last = run.buffers, fields.address + fields.bytes
    local place = place_of(list, last - 1)
    while place > 0 and list[place].address + list[place].bytes > fields.address do
        table.remove(list, place) -- its memory was freed, and is now in use again
        place = place - 1
    end
    run.buffer_count = run.buffer_count + 1
    fields.number, fields.changes, fields.pending = run.buffer_count, 0, {}
    table.insert(list, place + 1, fields)
    if fields.kind ~= "pinned" then
        run.address_tops[string.pack("<i8", fields.address):sub(6)] = true
    end
    run.live_bytes = run.live_bytes + (fields.array and fields.bytes or 0)
    return fields
end

---@param run gridsh.ProgramRun
---@param address integer
---@return gridsh.Buffer? buffer which may have been freed
function buffers.at(run, address)
    local buffer = run.buffers[place_of(run.buffers, address)]
    return buffer and address < buffer.address + buffer.bytes and buffer or nil
end

---@param run gridsh.ProgramRun
---@param address integer
---@param bytes integer
---@return boolean whether a buffer has any of these bytes
function buffers.overlap(run, address, bytes)
    local buffer = run.buffers[place_of(run.buffers, address + bytes - 1)]
    return buffer ~= nil and address < buffer.address + buffer.bytes
end

---@param bytes integer
---@return gridsh.Array array on the device, to stand for memory that the program has elsewhere
function buffers.new_twin(bytes)
    local a, problem = native.allocate_for_program({ bytes }, "u8")
    return a or error(errors.new("device", assert(problem)))
end

---As buffers.at, but the address may also lie just outside device memory.
---@param run gridsh.ProgramRun
---@param address integer
---@return gridsh.Buffer?
function buffers.near(run, address)
    local place = place_of(run.buffers, address)
    local before, after = run.buffers[place], run.buffers[place + 1]
    local past = before and address - (before.address + before.bytes) or math.huge
    local short = after and after.address - address or math.huge
    local nearest = past < short and before or after
    local reach = nearest and nearest == before and math.max(NEAR_BYTES, WIDEST_ITEM * before.bytes)
        or NEAR_BYTES
    local is_near = math.min(past, short) <= reach and nearest.kind ~= "pinned"
    return (past < 0 or is_near) and nearest or nil
end

---@param run gridsh.ProgramRun
---@param most_bytes integer? of freed memory to keep
function buffers.release_held(run, most_bytes)
    while run.held[1] and run.held_bytes > (most_bytes or MOST_HELD_BYTES) do
        local oldest = table.remove(run.held, 1)
        oldest.array:free()
        oldest.array, run.held_bytes = nil, run.held_bytes - oldest.bytes
    end
end

---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@param site gridsh.CallSite
function buffers.free(run, buffer, site)
    buffer.freed = site
    if buffer.kind == "pinned" then -- the C library hands its addresses out again
        table.remove(run.buffers, place_of(run.buffers, buffer.address))
    else
        run.live_bytes = run.live_bytes - buffer.bytes
    end
    if buffer.array then
        table.insert(run.held, buffer)
        run.held_bytes = run.held_bytes + buffer.bytes
        buffers.release_held(run)
    end
end

---@param buffer gridsh.Buffer
---@return string
function buffers.name(buffer)
    return buffer.name and ("`%s`"):format(buffer.name)
        or ("the buffer from %s"):format(buffer.site)
end

---@param buffer gridsh.Buffer that has been freed
---@return gridsh.Reason
function buffers.when_freed(buffer)
    local text = ("%s was freed at %s."):format(
        buffers.name(buffer),
        sites.with_callers(buffer.freed)
    )
    return { site = buffer.freed, text = text }
end

---@param buffer gridsh.Buffer that is used after it was freed
---@return string
function buffers.cure_of_early_free(buffer)
    local site = assert(buffer.freed)
    if buffer.is_reset then
        return "cudaDeviceReset frees all device memory. Call it last, after every cudaFree "
            .. "and destructor."
    elseif site.is_in_destructor then
        return "a destructor runs for each copy of an object too. Pass the object by "
            .. "reference, and keep it until the last use of its memory."
    elseif not (site.is_direct or buffer.site.is_direct) then
        return "a container frees its memory when it grows or ends. Keep the container, and "
            .. "take its pointer again after it changes."
    end
    return "free the memory only after its last use."
end

---@param run gridsh.ProgramRun
---@param address integer of the host's memory
---@return integer? pointer that is stored there
function buffers.read_pointer(run, address)
    local stored = run.child:read(address, string.packsize(POINTER))
    return stored and (string.unpack(POINTER, stored))
end

---Two or three buffers often change places between launches. Each then goes by the pointer that now
---holds it. A holder may be a variable that has ended, so only a full circle is believed.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
function buffers.follow_swaps(run, buffer)
    local circle = {} -- each buffer's holder has the next
    local each = buffer ---@type gridsh.Buffer?
    repeat
        table.insert(circle, each)
        local pointer = each
            and each.name
            and each.holder
            and buffers.read_pointer(run, each.holder)
        each = pointer and buffers.at(run, pointer) or nil
    until not each or each == buffer or #circle == MOST_IN_TURN
    for i = each == buffer and #circle or 0, 2, -1 do
        local a, b = circle[i - 1], circle[i]
        a.name, b.name, a.holder, b.holder = b.name, a.name, b.holder, a.holder
    end
end

---For a pointer that was never set: the latest buffer that a function allocated and nothing has used.
---@param run gridsh.ProgramRun
---@return gridsh.Reason?
function buffers.lost_address(run)
    local lost
    for _, buffer in ipairs(run.buffers) do
        local is_lost = (
            buffer.name and buffer.site.callers[1]
            or not (buffer.name or run.built.is_optimised) and buffer.site.is_direct
        ) and not (buffer.last_fetch or buffer.launch or buffer.freed)
        lost = is_lost and buffer.number > (lost and lost.number or 0) and buffer or lost
    end
    if not lost then
        return nil
    end
    local text = ("no kernel has used the buffer that was allocated at %s. "):format(
        sites.with_callers(lost.site)
    )
    local by_value = "Its address went to `%s`, and if that is a parameter or a local variable, the "
        .. "caller's pointer was not set."
    return {
        site = lost.site,
        text = text
            .. (
                lost.name and by_value:format(lost.name)
                or "See that the call is given the pointer's address, as in &p."
            ),
    }
end

---@param buffer gridsh.Buffer
---@return string size such as "1,000 items of `float`, which is 4,000 bytes"
function buffers.size(buffer)
    local bytes, item = format.counted(buffer.bytes, "byte"), buffer.item_bytes or 1
    if buffer.pitch or item == 1 or not buffer.type_name or buffer.bytes % item > 0 then
        return bytes
    end
    local items = format.counted(buffer.bytes // item, "element")
    return ("%s of `%s`, which is %s"):format(items, buffer.type_name, bytes)
end

---Gives a buffer's array another element type, if its bytes divide into those.
---@param buffer gridsh.Buffer
---@param element_type string
function buffers.retype(buffer, element_type)
    local size, row_bytes =
        dtype.size[element_type], buffer.pitch and buffer.row_bytes or buffer.bytes
    if row_bytes % size == 0 then
        local extents = buffer.pitch and { buffer.rows, row_bytes // size } or { row_bytes // size }
        native.reinterpret(buffer.array, extents, element_type)
    end
end

---DWARF's encodings of numbers, each with the letter that starts its element type.
local LETTERS = { [2] = "u", [4] = "f", [5] = "i", [6] = "i", [7] = "u", [8] = "u" }

---@param buffer gridsh.Buffer
---@param variable gridsh.HostVariable? that takes its address
function buffers.name_after(buffer, variable)
    if not (variable and variable.is_pointer) then
        return
    end
    buffer.name, buffer.type_name = variable.name, variable.type_name
    buffer.item_bytes = variable.type_bytes > 0 and variable.type_bytes or nil
    local element_type = (LETTERS[variable.encoding] or "") .. 8 * variable.type_bytes
    buffer.element_type = dtype.size[element_type] and element_type or nil
    buffer.has_numbers = buffer.element_type ~= nil and variable.type_bytes > 1
    if buffer.element_type and buffer.array then
        buffers.retype(buffer, element_type)
    end
end

return buffers
