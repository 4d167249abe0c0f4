-- How far an operand of cuBLAS or cuRAND reaches, and why it goes outside its buffer.
local buffers = require "gridsh.program.buffers"
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local mistakes = require "gridsh.program.mistakes"
local sites = require "gridsh.program.sites"
local tables = require "gridsh.util.tables"
local wrong_sizes = require "gridsh.program.wrong_sizes"

local library_sizes = {}

local ROW_MAJOR_CALL =
    "gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &alpha, B, n, A, k, &beta, C, n)"

---In floats, since wrong arguments may overflow an integer.
---@param x gridsh.LibraryOperand that has been found
---@param changes table? fields to take in place of its own
---@return number first byte, from the buffer's start
---@return number after the last
function library_sizes.reach(x, changes)
    x = changes and tables.merged(x, changes) or x
    local size, offset = dtype.size[x.dtype] * 1.0, x.address - x.buffer.address
    local along_batch = size * (x.stride or 0) * ((x.batches or 1) - 1)
    local one = size * x.leading * (x.columns - 1) + size * x.rows
    return offset + math.min(along_batch, 0), offset + math.max(along_batch, 0) + one
end

local function fits(x, changes)
    local first, after = library_sizes.reach(x, changes)
    return first >= 0 and after <= x.buffer.bytes
end

---A row-major matrix shows in a leading dimension that is the length of its rows.
---@param x gridsh.LibraryOperand
---@return gridsh.Reason? reason
---@return string? cure
function library_sizes.row_major_cause(x)
    if not x.is_matrix or x.leading ~= x.columns or x.rows == x.columns then
        return nil
    end
    local text = "the leading dimension of %s is its number of columns, which suits a row-major "
        .. "matrix. cuBLAS takes matrices as column-major, so it sees a row-major one transposed."
    local cure = "for a row-major C = A B, ask for the transpose: swap A with B and m with n, as in "
        .. ROW_MAJOR_CALL
        .. "."
    if x.is_of_gemv then
        cure = "for a row-major A, swap m with n, and CUBLAS_OP_N with CUBLAS_OP_T."
    end
    return mistakes.reason(nil, text, x.role), cure
end

local function as_row_major(_, x)
    if fits(x, { leading = x.rows }) then
        return library_sizes.row_major_cause(x)
    end
end

---Whether the matrices of `x` would fill the buffer of `other` exactly.
local function would_fill(run, x, other)
    local buffer = buffers.at(run, other.address)
    local matrices = x.stride ~= 0 and x.batches or 1
    local bytes = 1.0 * dtype.size[x.dtype] * x.rows * x.columns * matrices
    return buffer and buffer.address + buffer.bytes - other.address == bytes
end

local function as_exchanged(asked, x)
    local run, other = asked.run, x.other_factor
    if not (other and would_fill(run, x, other) and would_fill(run, other, x)) then
        return nil
    elseif would_fill(run, x, x) then -- the two are of one size
        return nil
    end
    local text = "the sizes given for A are those of B's buffer, and those for B are those of A's."
    local cure = "m and n change places only together with A and B. For a row-major C = A B, swap "
        .. "both, as in %s. For a column-major one, swap neither."
    return mistakes.reason(nil, text), cure:format(ROW_MAJOR_CALL)
end

---Whether the operand would fit if some of its sizes were divided by the size of an element.
local function fits_in_elements(x)
    local size, choices = dtype.size[x.dtype], { x }
    for _, key in ipairs { "rows", "columns", "leading", "stride" } do
        for i = 1, x[key] and x[key] % size == 0 and #choices or 0 do
            table.insert(choices, tables.merged(choices[i], { [key] = x[key] // size }))
        end
    end
    return lists.any(choices, function(choice)
        return choice.leading >= choice.rows and fits(choice)
    end)
end

local function as_written_in_bytes(asked, x)
    local run, site, in_bytes = asked.run, sites.of(asked.run, asked.call), {}
    for place, text in ipairs(sites.arguments(run, site, asked.name)) do
        local quoted = ("`%s`"):format(text)
        local is_wrong = place ~= x.place_of_size and wrong_sizes.counts_bytes(run, site, text)
        if is_wrong and not lists.contains(in_bytes, quoted) then
            table.insert(in_bytes, quoted)
        end
    end
    if in_bytes[1] and fits_in_elements(x) then
        local text = "%s counts elements, and is given bytes in %s."
        return mistakes.reason(nil, text, asked.name, format.list(in_bytes)),
            "pass the number of elements, without the sizeof."
    end
end

local function as_pitch(_, x)
    local size = dtype.size[x.dtype]
    if x.leading == x.buffer.pitch and fits(x, { leading = x.leading // size }) then
        local text = "%s is the pitch of %s in bytes, and cuBLAS counts elements."
        return mistakes.reason(nil, text, format.count(x.leading), buffers.name(x.buffer)),
            ("divide the pitch by the size of an element, which is %d."):format(size)
    end
end

---One number serves as the buffer's bytes and as the count. Without a sizeof, either may be wrong.
local function as_size_of_buffer(asked, x)
    local buffer, size = x.buffer, dtype.size[x.dtype]
    local is_all = not x.is_matrix and x.leading == 1 and x.address == buffer.address
    if not (is_all and x.columns == buffer.bytes and buffer.bytes % size == 0) then
        return nil
    end
    local text = "%s counts elements, and %s is the size of %s in bytes, as allocated at %s."
    local count, room = format.count(x.columns), format.counted(buffer.bytes // size, "element")
    local cure = ("pass the number of elements. The buffer has room for %s."):format(room)
    if not wrong_sizes.is_allocated_by_sizeof(asked.run, buffer) then
        local either = "if the buffer is meant to hold %s, pass that count. If it is meant to hold "
            .. "%s, multiply the allocation's size by %d."
        cure = either:format(room, count, size)
    end
    local name, place = buffers.name(buffer), sites.with_callers(buffer.site)
    return mistakes.reason(buffer.site, text, asked.name, count, name, place), cure
end

local IN_BYTES = { as_written_in_bytes, as_pitch, as_size_of_buffer }

local function first_cause(causes, asked, x)
    for _, explain in ipairs(causes) do
        local reason, cure = explain(asked, x)
        if reason then
            return reason, cure
        end
    end
end

---@param asked gridsh.LibraryCall
---@param x gridsh.LibraryOperand that has been found
---@return gridsh.Reason? reason if it goes outside its buffer because a size is in bytes
---@return string? cure
function library_sizes.cause_in_bytes(asked, x)
    if not fits(x) then
        return first_cause(IN_BYTES, asked, x)
    end
end

---@param asked gridsh.LibraryCall
---@param x gridsh.LibraryOperand that goes outside its buffer
---@param needed integer bytes
---@return gridsh.Reason reason
---@return string? cure
function library_sizes.cause_of_overrun(asked, x, needed)
    local reason, cure =
        first_cause({ library_sizes.cause_in_bytes, as_row_major, as_exchanged }, asked, x)
    if reason then
        return reason, cure
    end
    return wrong_sizes.of_allocation(asked.run, x.buffer, needed)
end

return library_sizes
