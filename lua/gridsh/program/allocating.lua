-- The calls that allocate and free memory, and what goes wrong with them.
local buffers = require "gridsh.program.buffers"
local damage = require "gridsh.program.damage"
local format = require "gridsh.util.format"
local leaks = require "gridsh.program.leaks"
local make = require "gridsh.array.make"
local mistakes = require "gridsh.program.mistakes"
local native = require "gridsh.native"
local pages = require "gridsh.program.pages"
local registry = require "gridsh.program.registry"
local sites = require "gridsh.program.sites"
local status = require "gridsh.program.status"
local timeline = require "gridsh.program.timeline"

local allocating = { calls = {} }
local calls = allocating.calls

local CHUNK, MOST_TRIES = 2 << 20, 8

---Keeps the program from using a buffer's addresses for anything else, so that no pointer is both a
---host's and a device's, and a touch by the host is a crash.
local function reserve(run, address, bytes)
    local chunk, last = address // CHUNK, (address + bytes) // CHUNK
    while chunk <= last do
        local first = chunk
        while chunk <= last and not run.is_reserved[chunk] do
            chunk = chunk + 1
        end
        if chunk > first and not run:order("reserve", first * CHUNK, (chunk - first) * CHUNK) then
            return false
        end
        for each = first, chunk - 1 do
            run.is_reserved[each] = true
        end
        chunk = chunk + 1
    end
    return true
end

local function new_array(run, extents, is_pitched, owns_pages)
    local unusable = {}
    for _ = 1, MOST_TRIES do
        local a = native.allocate_for_program(extents, "u8", is_pitched, owns_pages)
        if a and reserve(run, native.address(a), a.height * a.pitch) then
            return a
        elseif not a and not run.held[1] then
            return nil
        end
        table.insert(unusable, a or false) -- kept for now, so that the next try is elsewhere
        buffers.release_held(run, not a and 0 or nil)
    end
end

local function refuse_size(run, call, bytes)
    local headline = bytes < 0
            and ("is asked for %s bytes, which is negative"):format(format.count(bytes))
        or ("is asked for %s, and the device has %s free"):format(
            format.bytes(bytes),
            format.bytes(math.max(allocating.free_bytes(run), 0))
        )
    local cause = "a size of type `int` has gone below zero, as a product of 2 GiB or more can."
    return mistakes.fail(run, call, status.MemoryAllocation, {
        headline = headline,
        reasons = { bytes < 0 and mistakes.reason(nil, cause) or nil },
        may_be_deliberate = bytes > 0,
    })
end

local function refuse_holder(run, call)
    return mistakes.fail(run, call, status.InvalidValue, {
        headline = "is given a null pointer to store the address in",
        cure = ("pass the address of the pointer, as in %s(&p, ...)."):format(call.name),
    })
end

local function add_buffer(run, call, fields)
    fields.site, fields.holder = sites.of(run, call), call[1]
    local buffer = buffers.add(run, fields)
    local key = ("%d %d"):format(call[1], call[2])
    local known = run.holders[buffer.site] or {}
    if known.key ~= key then
        known = { key = key, variable = sites.variable(run, call, call[1]) }
        run.holders[buffer.site] = known
    end
    buffers.name_after(buffer, known.variable)
    leaks.note_allocation(run, buffer)
    timeline.count_at(run, buffer.site, "allocation", buffer.bytes)
    return buffer
end

local function allocate(run, call, kind, row_bytes, rows)
    local _ <close> = timeline.measure(run, "allocation")
    local bytes = row_bytes * (rows or 1)
    if rows and (row_bytes < 0 or rows < 0 or row_bytes * 1.0 * rows > math.maxinteger) then
        bytes = math.min(row_bytes, rows) < 0 and math.min(row_bytes, rows) or math.maxinteger
    end
    if call[1] == 0 then
        return refuse_holder(run, call)
    elseif bytes == 0 then
        return status.Success, 0, 0
    end
    local extents = rows and { rows, row_bytes } or { bytes }
    local a = bytes > 0
        and bytes <= allocating.free_bytes(run)
        and new_array(run, extents, rows ~= nil, kind == "managed")
    if not a then
        return refuse_size(run, call, bytes)
    end
    local fields = {
        kind = kind,
        array = a,
        address = native.address(a),
        bytes = rows and rows * a.pitch or bytes,
    }
    fields.pitch, fields.row_bytes, fields.rows = rows and a.pitch, row_bytes, rows
    local buffer = add_buffer(run, call, fields)
    if kind == "managed" then
        buffer.owns_pages = true
        pages.open(run, buffer)
    elseif run.checks ~= "none" then
        make.unwritten(a)
    end
    return status.Success, buffer.address, buffer.pitch
end

---What gridsh holds for itself is left out, so that the figure follows the program's own calls.
---@param run gridsh.ProgramRun
---@return integer bytes
function allocating.free_bytes(run)
    run.free_at_start = run.free_at_start or native.memory() + run.live_bytes
    return run.free_at_start - run.live_bytes
end

function calls.cudaMemGetInfo(run)
    return status.Success, math.max(allocating.free_bytes(run), 0), run.device.memory
end

function calls.cudaMalloc(run, call)
    return allocate(run, call, "device", call[2])
end

function calls.cudaMallocManaged(run, call)
    return allocate(run, call, "managed", call[2])
end

function calls.cudaMallocPitch(run, call)
    return allocate(run, call, "device", call[2], call[3])
end

function calls.cudaHostAlloc(run, call)
    local _ <close> = timeline.measure(run, "allocation")
    local bytes, address = call[2], call[3]
    if call[1] == 0 then
        return refuse_holder(run, call)
    elseif address == -1 then
        return mistakes.fail(run, call, status.MemoryAllocation, {
            headline = ("is asked for %s bytes, which the host does not have"):format(
                format.count(bytes)
            ),
            may_be_deliberate = true,
        })
    elseif bytes > 0 then
        damage.unless(run:has_range(address, bytes) or run:has_ended())
        add_buffer(run, call, {
            kind = "pinned",
            address = address,
            bytes = bytes,
            owns_pages = true,
            is_protected = false,
        })
    end
    return status.Success, address
end

function calls.cudaHostRegister(run, call)
    local address, bytes = call[1], call[2]
    if address == 0 or bytes <= 0 then
        return mistakes.fail(run, call, status.InvalidValue, { headline = "is given no memory" })
    elseif buffers.overlap(run, address, bytes) then
        local fields = { headline = "is given memory that the runtime already has" }
        return mistakes.fail(run, call, status.HostMemoryAlreadyRegistered, fields)
    elseif not run:has_range(address, bytes) then
        local fields = { headline = "is given memory that the program does not have" }
        return mistakes.fail(run, call, status.InvalidValue, fields)
    end
    buffers.add(
        run,
        { kind = "pinned", address = address, bytes = bytes, site = sites.of(run, call) }
    )
    run.unjudged["whether the host touches memory from cudaHostRegister before its synchronise"] =
        true
    return status.Success
end

function calls.cudaHostGetDevicePointer(run, call)
    local buffer = buffers.at(run, call[1])
    if not buffer or buffer.kind == "device" then
        return mistakes.fail(run, call, status.InvalidValue, {
            headline = "is given memory that is not pinned",
            cure = "allocate the memory with cudaHostAlloc, or pass it to cudaHostRegister first.",
        })
    end
    return status.Success, call[1]
end

local FREED_BY = { device = "cudaFree", managed = "cudaFree", pinned = "cudaFreeHost" }

---@return table? fields of the mistake
local function judge_free(run, call, buffer)
    if not buffer or buffer.kind == "symbol" then
        local variable = sites.variable(run, call, call[1])
        local pointer = variable and variable.is_pointer and variable.name
        return {
            headline = pointer and ("is given the address of the pointer `%s`"):format(pointer)
                or "is given memory that the runtime did not allocate",
            cure = pointer and "leave out the &."
                or "memory from malloc goes back through free, and memory from new through delete.",
        }
    end
    local name = buffers.name(buffer)
    local wanted = buffer.kind == "pinned" and not buffer.owns_pages and "cudaHostUnregister"
        or buffer.texels and "cudaFreeArray"
        or FREED_BY[buffer.kind]
    if buffer.freed then
        local reason =
            mistakes.reason(buffer.freed, "%s was already freed at %s.", name, buffer.freed)
        return {
            kind = "use-after-free",
            headline = ("frees %s a second time"):format(name),
            reasons = { reason },
            cure = (buffer.is_reset or buffer.freed.is_in_destructor)
                    and buffers.cure_of_early_free(buffer)
                or nil,
        }
    elseif call[1] ~= buffer.address then
        local headline = "is given an address %s into %s, and not its start"
        return {
            headline = headline:format(format.counted(call[1] - buffer.address, "byte"), name),
        }
    elseif call.name:gsub("Async$", "") ~= wanted then
        local what = buffer.texels and "a CUDA array" or buffer.kind .. " memory"
        local headline = ("is given %s, which is %s"):format(name, what)
        return { headline = headline, cure = ("call %s."):format(wanted) }
    end
end

local function free(run, call, code)
    local _ <close> = timeline.measure(run, "allocation")
    local buffer = buffers.at(run, call[1])
    local fault = call[1] ~= 0 and judge_free(run, call, buffer)
    if fault then
        return mistakes.fail(run, call, code or status.InvalidValue, fault)
    elseif call.name ~= "cudaFreeAsync" then
        run:wait_for_device()
    end
    if not buffer then
        return status.Success
    elseif buffer.kind ~= "device" then
        pages.open(run, buffer)
    end
    if buffer.kind == "managed" then
        pages.upload(run, buffer) -- for those who look at it afterwards
        run:order("protect", buffer.address, buffer.bytes, 0)
    end
    buffers.free(run, buffer, sites.of(run, call))
    return status.Success, buffer.owns_pages and buffer.bytes or 0
end

calls.cudaFree, calls.cudaFreeAsync, calls.cudaFreeHost = free, free, free

function calls.cudaHostUnregister(run, call)
    return free(run, call, status.HostMemoryNotRegistered)
end

function calls.cudaDeviceReset(run, call)
    run:wait_for_device()
    leaks.find(run)
    for _, buffer in ipairs(run.buffers) do
        if buffer.kind == "device" and not buffer.freed then
            buffer.is_reset = true
            buffers.free(run, buffer, sites.of(run, call))
        end
    end
    registry.reset(run)
    run.sticky = nil
    return status.Success
end

local MEMORY_TYPES = { pinned = 1, device = 2, symbol = 2, managed = 3 }

function calls.cudaPointerGetAttributes(run, call)
    local buffer = buffers.at(run, call[1])
    return status.Success, buffer and not buffer.freed and MEMORY_TYPES[buffer.kind] or 0
end

return allocating
