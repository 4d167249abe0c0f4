-- The vectors and matrices in a call of cuBLAS or cuRAND: each is held against its buffer, and then
-- counts as read or written in the call's stream.
local buffers = require "gridsh.program.buffers"
local contents = require "gridsh.program.contents"
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local library_calls = require "gridsh.program.library_calls"
local library_sizes = require "gridsh.program.library_sizes"
local library_types = require "gridsh.program.library_types"
local native = require "gridsh.native"
local pages = require "gridsh.program.pages"
local short_grids = require "gridsh.program.short_grids"
local sites = require "gridsh.program.sites"
local status = require "gridsh.program.status"
local stream_order = require "gridsh.program.stream_order"
local stream_races = require "gridsh.program.stream_races"
local timeline = require "gridsh.program.timeline"
local unfetched = require "gridsh.program.unfetched"
local written = require "gridsh.array.written"
local wrong_sizes = require "gridsh.program.wrong_sizes"

local library_arrays = {}

---A batch of column-major matrices. A vector is a matrix of one row.
---@class gridsh.LibraryOperand
---@field role string as the library's manual has it, such as "A"
---@field address integer
---@field dtype string
---@field rows integer
---@field columns integer
---@field leading integer the elements from one column to the next
---@field is_matrix boolean?
---@field is_of_gemv boolean?
---@field other_factor gridsh.LibraryOperand? B for the A of a product, and A for its B
---@field place_of_size integer? among the call's arguments, of one that is an element's size
---@field cure_of_host string? if it is not on the device
---@field is_reversed boolean? of a vector whose increment is negative
---@field stride integer? the elements from one matrix to the next
---@field batches integer?
---@field reads boolean?
---@field writes boolean?
---@field cure_of_reading string? if it is read before anything has written it
---@field buffer gridsh.Buffer once it has been found

---@param role string
---@param address integer
---@param element_type string
---@param count integer
---@param increment integer
---@param use "reads"|"writes"|"updates"
---@return gridsh.LibraryOperand
function library_arrays.vector(role, address, element_type, count, increment, use)
    return {
        role = role,
        address = address,
        dtype = element_type,
        rows = 1,
        columns = increment == 0 and 1 or count,
        leading = math.abs(increment),
        is_reversed = increment < 0,
        reads = use ~= "writes",
        writes = use ~= "reads",
    } --[[@as any]]
end

local function describe(x)
    if not x.is_matrix then
        local apart = x.leading > 1 and (", %s apart"):format(format.count(x.leading)) or ""
        return ("%s, of %s%s"):format(x.role, format.counted(x.columns, "element"), apart)
    end
    local text = ("%s, of %d x %d with a leading dimension of %d"):format(
        x.role,
        x.rows,
        x.columns,
        x.leading
    )
    local batch = (x.batches or 1) > 1
        and (", %s times with a stride of %s"):format(
            format.count(x.batches),
            format.count(x.stride)
        )
    return text .. (batch or "")
end

local function out_of_bounds(asked, x, first, after)
    local buffer, name = x.buffer, buffers.name(x.buffer)
    local headline = ("%s %s %s: %s, "):format(
        x.writes and "writes" or "reads",
        first < 0 and "before the start of" or "past the end of",
        name,
        describe(x)
    )
    local needed = math.floor(math.min(after, 2 ^ 62))
    local extent = first < 0 and "begins too early"
        or ("needs %s, and there are %s"):format(
            format.counted(needed, "byte"),
            format.count(buffer.bytes)
        )
    local reason, cure = library_sizes.cause_of_overrun(asked, x, needed)
    return {
        kind = "out-of-bounds",
        headline = headline .. extent,
        reasons = { reason },
        cure = cure,
    }
end

local function outside_device(run, call, x)
    if x.address == 0 then
        return {
            kind = "null-pointer",
            headline = ("is given a null pointer as %s"):format(x.role),
            reasons = { buffers.lost_address(run) },
        }
    end
    local variable, is_host = sites.variable(run, call, x.address), run.child:read(x.address, 1)
    local what = not is_host and "a pointer that leads to no memory"
        or variable and ("`%s`, which is host memory,"):format(variable.name)
        or "host memory"
    return {
        kind = is_host and "host-pointer" or "wild-pointer",
        headline = ("is given %s as %s"):format(what, x.role),
        cure = x.cure_of_host or "pass the pointer that cudaMalloc gave.",
    }
end

---@return table? fields of its fault
---@return integer? failure that a GPU would come to
local function fault_of(asked, x)
    local run = asked.run
    local buffer = buffers.at(run, x.address)
        or not run.child:read(x.address, 1) and buffers.near(run, x.address)
    if not buffer then
        return outside_device(run, asked.call, x), status.IllegalAddress
    end
    x.buffer = buffer
    local first, after = library_sizes.reach(x)
    if buffer.freed then
        return {
            kind = "use-after-free",
            headline = ("is given %s, which has been freed, as %s"):format(
                buffers.name(buffer),
                x.role
            ),
            reasons = { buffers.when_freed(buffer) },
            cure = buffers.cure_of_early_free(buffer),
        }
    elseif x.address % dtype.size[x.dtype] ~= 0 then
        local headline = "is given an address for %s that is no multiple of its elements' size"
        return { kind = "misaligned", headline = headline:format(x.role) }, status.MisalignedAddress
    end
    local wrong_type = run.checks ~= "none" and library_types.of_operand(x)
    if first < 0 or after > buffer.bytes then
        return wrong_type or out_of_bounds(asked, x, first, after)
    elseif wrong_type then
        buffer.is_explained = true
        library_calls.report(asked, wrong_type)
    end
end

---Finds each operand's buffer, and makes the device's copy of it current. Ends the call at a fault.
---@param asked gridsh.LibraryCall
---@param list gridsh.LibraryOperand[]
function library_arrays.find(asked, list)
    local run = asked.run
    for _, x in ipairs(list) do
        local fields, failure = fault_of(asked, x)
        if fields then
            for _, each in ipairs(list) do
                (buffers.at(run, each.address) or {}).is_explained = true
            end
            run.coming_failure = run.coming_failure or failure
            fields.buffer = x.buffer and buffers.name(x.buffer)
            fields.notes = { "The library itself does not test for this. gridsh skips the call." }
            library_calls.skip(asked, fields)
        elseif x.buffer.kind == "managed" or x.buffer.kind == "pinned" then
            pages.upload(run, x.buffer)
        end
        contents.settle(x.buffer, x.dtype)
    end
end

---@param x gridsh.LibraryOperand that has been found
---@return any pointer to its first element, which in a reversed vector is the last in memory
---@return integer step to the next column
function library_arrays.start(x)
    local skipped = x.is_reversed and (x.columns - 1) * x.leading * dtype.size[x.dtype] or 0
    return native.untyped_pointer(x.buffer.array, x.address - x.buffer.address + skipped),
        x.is_reversed and -x.leading or x.leading
end

local function span_of(offset, width, rows, pitch)
    if rows == 1 or pitch == width then
        return { offset = offset, width = rows * width, rows = 1, pitch = rows * width }
    end
    return { offset = offset, width = width, rows = rows, pitch = pitch }
end

---@return gridsh.Span[] spans one, unless both the columns and the matrices have gaps between them
local function spans_of(x)
    local size, offset = dtype.size[x.dtype], x.address - x.buffer.address
    local one = span_of(offset, x.rows * size, x.columns, x.leading * size)
    local stride = (x.stride or 0) * size
    local batches, spans = stride ~= 0 and x.batches or 1, {}
    if one.rows == 1 and stride >= one.width then
        return { span_of(offset, one.width, batches, stride) }
    elseif stride == one.rows * one.pitch then
        return { span_of(offset, one.width, batches * one.rows, one.pitch) }
    end
    for batch = 1, batches do
        spans[batch] = span_of(offset + (batch - 1) * stride, one.width, one.rows, one.pitch)
    end
    return spans
end

local function judge_reading(asked, x, spans)
    local buffer, count, lowest = x.buffer, 0, nil
    for _, span in ipairs(written.records[buffer.array] and spans or {}) do
        local unwritten, first = contents.unwritten(buffer, span)
        count, lowest = count + unwritten, lowest or first
    end
    if count > 0 and not buffer.is_explained then
        local name, reasons, cure =
            buffers.name(buffer), wrong_sizes.of_unwritten(asked.run, buffer)
        local headline = "reads %s of %s that nothing wrote, from element %s on"
        library_calls.report(asked, {
            kind = "uninitialized",
            buffer = name,
            count = count,
            element = lowest,
            headline = headline:format(
                format.counted(count, "element"),
                name,
                format.count(assert(lowest))
            ),
            reasons = reasons,
            cure = x.cure_of_reading or cure,
        })
    end
end

local function note_use(asked, work, x)
    local run, buffer, spans = asked.run, x.buffer, spans_of(x)
    buffer.used_until = run.buffer_count
    run.watched[buffer] = buffer.kind == "managed" or buffer.kind == "pinned" or nil
    if x.reads then
        buffer.was_copied = true
        unfetched.read(buffer)
    end
    if x.reads and run.checks ~= "none" then
        judge_reading(asked, x, spans)
    end
    for _, span in ipairs(spans) do
        stream_races.add_use(
            run,
            { work = work, buffer = buffer, writes = x.writes or false, span = span }
        )
    end
end

local function note_write(run, work, x)
    local buffer = x.buffer
    for _, span in ipairs(spans_of(x)) do
        contents.fill(buffer, span)
        short_grids.note_transfer(buffer, false, contents.is_whole(buffer, span))
    end
    buffer.writer, buffer.is_stale = work, run.watched[buffer]
end

---Queues a call's work in its stream, and does it.
---@param asked gridsh.LibraryCall
---@param list gridsh.LibraryOperand[]
---@param perform fun()
function library_arrays.work_on(asked, list, perform)
    local run, stream = asked.run, library_calls.stream(asked)
    library_arrays.find(asked, list)
    local site = sites.of(run, asked.call)
    local work =
        stream_order.submit(run, { stream = stream, site = site, what = "the " .. asked.name })
    for _, x in ipairs(list) do
        note_use(asked, work, x)
    end
    native.sync()
    do
        local _ <close> = timeline.measure(run, asked.name)
        perform()
        native.sync()
    end
    for _, x in ipairs(list) do
        if x.writes then
            note_write(run, work, x)
        end
    end
end

return library_arrays
