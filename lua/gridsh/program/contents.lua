-- Which elements of a program's buffers have been written, through copies as well as launches.
local buffers = require "gridsh.program.buffers"
local dtype = require "gridsh.util.dtype"
local native = require "gridsh.native"
local written = require "gridsh.array.written"

local contents = {}

---The rows of bytes that one side of a copy covers in a buffer.
---@class gridsh.Span
---@field offset integer
---@field width integer
---@field rows integer
---@field pitch integer

---@param span gridsh.Span
---@return integer offset of the first byte after it
function contents.end_of(span)
    return span.offset + (span.rows - 1) * span.pitch + span.width
end

---@param buffer gridsh.Buffer
---@param span gridsh.Span
---@return boolean
function contents.is_whole(buffer, span)
    if span.rows == 1 or span.pitch == span.width then
        return span.offset == 0 and span.rows * span.width == buffer.bytes
    end
    local has_all_rows = span.pitch == buffer.pitch and span.rows == buffer.rows
    return has_all_rows and span.offset == 0 and span.width >= buffer.row_bytes
end

---Calls `visit` with the first element and the count of each row. A part of an element counts.
local function each_row(a, span, visit)
    local size, is_solid = dtype.size[a.dtype], span.pitch == span.width
    local width = is_solid and span.rows * span.width or span.width
    for row = 0, is_solid and 0 or span.rows - 1 do
        local start = span.offset + row * span.pitch
        visit(start // size, (start + width + size - 1) // size - start // size)
    end
end

local function mark(a, span)
    local map = written.to_mark(a)
    if map then
        each_row(a, span, function(first, count)
            native.fill_range(native.address(map) + first, 1, count)
        end)
    end
end

---The record of written elements goes by the element type, so that type can change only until now.
---@param buffer gridsh.Buffer
---@param element_type string? as a kernel has it
function contents.settle(buffer, element_type)
    if element_type then
        buffer.used_as = buffer.used_as or {}
        buffer.used_as[element_type] = true
    end
    if buffer.is_settled then
        return
    elseif element_type then
        buffers.retype(buffer, element_type)
        buffer.has_numbers = dtype.size[element_type] > 1
    end
    for _, span in ipairs(buffer.filled or {}) do
        mark(buffer.array, span)
    end
    buffer.is_settled, buffer.filled = true, nil
end

---@param buffer gridsh.Buffer
---@param span gridsh.Span which the host has written
function contents.fill(buffer, span)
    buffer.changes = buffer.changes + 1
    written.note_change(buffer.array)
    if contents.is_whole(buffer, span) then
        written.complete(buffer.array)
    elseif buffer.is_settled then
        mark(buffer.array, span)
    elseif written.records[buffer.array] then
        buffer.filled = buffer.filled or {}
        table.insert(buffer.filled, span)
    end
end

local function map_of(buffer)
    if written.records[buffer.array] then
        contents.settle(buffer)
        return written.record(buffer.array)
    end
end

---What was unwritten stays so in a copy. Where the layouts differ, the copy counts as written.
---@param to gridsh.Buffer
---@param to_span gridsh.Span
---@param from gridsh.Buffer
---@param from_span gridsh.Span
function contents.copy(to, to_span, from, from_span)
    local map, size = map_of(from), dtype.size[from.array.dtype]
    local is_alike = dtype.size[to.array.dtype] == size and to_span.rows == 1
    if
        not (map and is_alike and (to_span.offset | from_span.offset | to_span.width) % size == 0)
    then
        return contents.fill(to, to_span)
    end
    contents.settle(to)
    to.changes = to.changes + 1
    written.note_change(to.array)
    local target, count = written.to_mark(to.array), to_span.width // size
    if target then
        native.copy_rows(
            target,
            to_span.offset // size,
            count,
            map,
            from_span.offset // size,
            count,
            count,
            1
        )
    end
end

---A struct counts only if none of it was written, since kernels leave its padding out.
---@param buffer gridsh.Buffer
---@param span gridsh.Span
---@return integer count of the items in the span that nothing has written
---@return integer? first the lowest one's index
function contents.unwritten(buffer, span)
    local map, count, lowest = map_of(buffer), 0, nil
    local per_item = math.max((buffer.item_bytes or 1) // dtype.size[buffer.array.dtype], 1)
    local function count_row(first, length)
        local marks = native.read_range(native.address(map) + first, length)
        local from, to = marks:find("%z+", marks:find("\0", 1, true) or length + 1)
        while from do
            local start, stop =
                (first + from - 1 + per_item - 1) // per_item, (first + to) // per_item
            count, lowest =
                count + math.max(stop - start, 0), lowest or stop > start and start or nil
            from, to = marks:find("%z+", to + 1)
        end
    end
    if map and (buffer.item_bytes or buffer.has_numbers) then
        each_row(buffer.array, span, count_row)
    end
    return count, lowest
end

return contents
