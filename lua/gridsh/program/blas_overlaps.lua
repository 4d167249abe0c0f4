-- Outputs of cuBLAS that share elements with an input, or with each other. Parts of one matrix may
-- interleave without sharing any, so the test goes by columns and not by ranges.
local buffers = require "gridsh.program.buffers"
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local library_calls = require "gridsh.program.library_calls"

local blas_overlaps = {}

---In a batch that interleaves, every pair is a candidate. The first matrix's pairs come first.
local MOST_PAIRS = 100000

---One matrix or vector, in bytes.
---@class gridsh.OperandPiece
---@field operand gridsh.LibraryOperand
---@field start integer
---@field after integer
---@field width integer of a column
---@field pitch integer
---@field columns integer

local function add_pieces(pieces, x, is_alone)
    local size, stride = dtype.size[x.dtype], x.stride or 0
    local width, pitch = x.rows * size, math.max(x.leading, x.rows) * size
    local count = x.batches or 1
    if stride == 0 then
        count = math.min(count, x.writes and 2 or 1)
    elseif is_alone then -- any matrix lies against the later ones as the first does
        count = math.min(count, x.columns * x.leading // math.abs(stride) + 1)
    end
    for batch = 0, count - 1 do
        local start = x.address + batch * stride * size
        local piece =
            { operand = x, start = start, width = width, pitch = pitch, columns = x.columns }
        piece.after = start + (x.columns - 1) * pitch + width
        table.insert(pieces, piece)
    end
end

---@param a gridsh.OperandPiece
---@param b gridsh.OperandPiece that starts no earlier
local function share_bytes(a, b)
    -- With one pitch, all of b's columns lie against a's as the first does.
    for column = 0, a.pitch == b.pitch and 0 or b.columns - 1 do
        local offset = b.start + column * b.pitch - a.start
        local place, within = offset // a.pitch, offset % a.pitch
        if
            within < a.width and place < a.columns
            or within + b.width > a.pitch and place + 1 < a.columns
        then
            return true
        end
    end
    return false
end

---@return gridsh.LibraryOperand? output
---@return gridsh.LibraryOperand? other
local function find_overlap(run, list)
    local is_written, users, pieces, budget = {}, {}, {}, MOST_PAIRS
    for _, x in ipairs(list) do
        is_written[x.buffer] = is_written[x.buffer] or x.writes
        users[x.buffer] = (users[x.buffer] or 0) + 1
    end
    for _, x in ipairs(list) do
        if is_written[x.buffer] then
            add_pieces(pieces, x, users[x.buffer] == 1)
        end
    end
    table.sort(pieces, function(a, b)
        return a.start < b.start
    end)
    for i, a in ipairs(pieces) do
        for j = i + 1, #pieces do
            local b = pieces[j]
            local x, y = a.operand, b.operand
            if b.start >= a.after then
                break
            elseif budget == 0 then
                run.unjudged["whether the matrices of a large batch overlap"] = true
                return
            elseif (x.writes or y.writes) and share_bytes(a, b) then
                return x.writes and x or y, x.writes and y or x
            end
            budget = budget - 1
        end
    end
end

local function cure_of_batch(c)
    local apart = c.leading * c.columns
    if c.batches == 1 then
        return "give each product of the batch an output of its own."
    end
    return ("strideC is %s. A stride of ldc * n, which is %s, keeps them apart."):format(
        format.count(c.stride),
        format.count(apart)
    )
end

---@param asked gridsh.LibraryCall
---@param list gridsh.LibraryOperand[] that have been found within their buffers
function blas_overlaps.judge(asked, list)
    if asked.run.checks == "none" then
        return
    end
    local output, other = find_overlap(asked.run, list)
    if not (output and other) then
        return
    end
    local name = buffers.name(output.buffer)
    local fields = {
        kind = "overlap",
        buffer = name,
        headline = ("writes %s over elements of %s, in %s"):format(output.role, other.role, name),
        cure = ("the call does not work in place. Give %s memory of its own."):format(output.role),
        notes = { "The library itself does not test for this, and the result is undefined." },
    }
    if other.writes then
        fields.headline = ("writes several products of its batch to the same elements of %s"):format(
            name
        )
        fields.cure = cure_of_batch(output)
    end
    output.buffer.is_explained = true
    library_calls.report(asked, fields)
end

return blas_overlaps
