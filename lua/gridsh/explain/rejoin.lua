-- Mends the story of a value that travelled in pieces, as a double does through a shuffle, or any
-- number through memcpy. Where its pieces meet again, it is taken to have gone the lowest one's way.
local set_of = require "gridsh.util.set_of"
local tables = require "gridsh.util.tables"

local rejoin = {}

rejoin.COPIES = set_of "copy load store"

---@param node gridsh.Node
---@return boolean?
function rejoin.copies_all(node)
    return rejoin.COPIES[node.kind] and node[1] and node[1].bytes == node.bytes
end

local function are_neighbours(low, high)
    if low.kind ~= high.kind then
        return false
    elseif low.kind == "input" then
        return high.address == low.address + low.bytes
    end
    local is_next = (high.first_byte or 0) == (low.first_byte or 0) + low.bytes
    if low.kind == "part" then
        return is_next and low[1] == high[1]
    end
    local is_one_event = is_next and low.event == high.event and low.thread == high.thread
    return low.kind == "literal" or low.kind == "given" and is_one_event
end

local function widen(node, join)
    local piece_bytes = node.piece_bytes or node.bytes
    return tables.merged(node, { bytes = join.bytes, bits = join.bits, piece_bytes = piece_bytes })
end

---@param join gridsh.Node
---@param widened table<gridsh.Node, gridsh.Node> the steps that have been joined to this upper piece
---@param start_of table<gridsh.Node, gridsh.Node>
---@return gridsh.Node last of the steps that the whole value takes
local function reroute(join, widened, start_of)
    local way, node = {}, join[1]
    while not widened[node] and rejoin.copies_all(node) do
        way[#way + 1], node = node, node[1]
    end
    local is_whole = node.kind == "part" and node[1].bytes == join.bytes
    local wider = widened[node] or is_whole and node[1] or widen(node, join)
    widened[node] = wider
    for i = #way, 1, -1 do
        local input = wider
        wider = widen(way[i], join)
        wider[1], widened[way[i]], start_of[wider] = input, wider, start_of[input] or input
    end
    return wider
end

local function before_copies(node)
    while rejoin.copies_all(node) do
        node = node[1]
    end
    return node
end

---The operand of `node`, if that is this operation on so many bytes. A shift has to be by 32.
local function operand_of(node, op, bytes)
    node = node and before_copies(node)
    local is_that = node and node.op == op and node.bytes == bytes
    return is_that and (not node[2] or node[2].bits == 32) and node[1] or nil
end

local function make_part(narrowing, whole, first_byte)
    narrowing.kind, narrowing.op, narrowing.first_byte, narrowing[1] =
        "part", nil, first_byte, whole
end

---The headers of CUDA 13.5 split a double by `v >> 32`, and join it by `high << 32 | low`.
local function see_join_in_shifts(node)
    local high = operand_of(operand_of(node[1], "shl", 8), "cvt", 8)
    local low = operand_of(node[2], "cvt", 8)
    local whole, shifted =
        operand_of(low, "cvt", 4), operand_of(operand_of(high, "cvt", 4), "shr", 8)
    if not (whole and shifted and before_copies(whole) == before_copies(shifted)) then
        return
    end
    if node.bits and node.bits == whole.bits then
        make_part(before_copies(low), whole, nil)
        make_part(before_copies(high), whole, 4)
        node.kind, node.op, node[1], node[2] = "join", nil, low, high
    end
end

---@param nodes gridsh.Node[] each after its inputs
---@return table<gridsh.Node, gridsh.Node> whole_of the joins that it has taken out of the inputs
function rejoin.pieces(nodes)
    local start_of, whole_of, widened = {}, {}, {}
    for _, node in ipairs(nodes) do
        for i, input in ipairs(node) do
            node[i] = whole_of[input] or input
        end
        if node.op == "or" and node.bytes == 8 then
            see_join_in_shifts(node)
        end
        if rejoin.copies_all(node) then
            start_of[node] = start_of[node[1]] or node[1]
        elseif node.kind == "join" and node.bits then
            local low, high = start_of[node[1]] or node[1], start_of[node[2]] or node[2]
            if are_neighbours(low, high) then
                widened[high] = widened[high] or {}
                whole_of[node] = reroute(node, widened[high], start_of)
            end
        end
    end
    return whole_of
end

return rejoin
