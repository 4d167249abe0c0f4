-- Findings about calls of the tensor cores that the 32 lanes of a warp do not all make alike.
local finding = require "gridsh.launch.finding"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"

local warp_calls = {}

local WARP = geometry.WARP
local FAULTS = set_of "part-of-warp other-tile other-stride"

---By PtxWarpCall.
local NAMES = {
    [0] = "load_matrix_sync",
    "store_matrix_sync",
    "mma_sync",
    "mma.sync",
    "ldmatrix",
    "movmatrix",
}

---@param record gridsh.RuntimeRecord
---@return boolean
function warp_calls.is_fault(record)
    return record.meeting and FAULTS[record.meeting.fault] or false
end

local function cause_of(plan, record)
    local call = record.meeting.call
    local fault, threads = record.meeting.fault, geometry.volume(plan.geometry.block)
    local padded = (threads + WARP - 1) // WARP * WARP
    if fault == "other-tile" then
        local text = "the 32 lanes of a warp share one tile, so all have to pass %s the same pointer. "
            .. "Work it out from the number of the warp, such as threadIdx.x / warpSize."
        return finding.cause("tile-per-lane", text, call)
    elseif fault == "other-stride" then
        local text = "the 32 lanes of a warp share one tile, so all have to pass %s the same leading "
            .. "dimension."
        return finding.cause("stride-per-lane", text, call)
    elseif record.rank % padded >= threads // WARP * WARP then
        local text = "all 32 lanes of a warp have to call %s, but a block of %d threads has only %d "
            .. "in its last warp. Give a block a multiple of 32 threads."
        return finding.cause("short-warp", text, call, threads, threads % WARP)
    end
    local text = "all 32 lanes of a warp have to call %s together, even those that have no use for "
        .. "it. Let no lane branch around the call, or return before it, unless its whole warp does."
    return finding.cause("part-of-warp", text, call)
end

---Once some lanes have been ended at a call, the rest of their warp is incomplete at its next. So a
---warp has one finding, with that other call as its other side.
---@param plan gridsh.Plan
---@param records gridsh.RuntimeRecord[] of such faults, in the order of the source
---@return gridsh.Finding[] findings not yet finished
function warp_calls.findings(plan, records)
    local firsts, of_warp = {}, {}
    for _, record in ipairs(records) do
        local meeting, warp = assert(record.meeting), record.rank // WARP
        meeting.call = NAMES[meeting.call_number]
        local earlier = of_warp[warp]
        if not earlier then
            local fields = { kind = "barrier-divergence", count = record.count, meeting = meeting }
            fields.line, fields.block, fields.thread = record.line, record.block, record.thread
            of_warp[warp] = fields
            table.insert(firsts, record)
        elseif not earlier.other and meeting.fault == "part-of-warp" then
            earlier.other = { line = record.line, block = record.block, thread = record.thread }
            earlier.meeting.other_call = meeting.call
        end
    end
    return lists.map(firsts, function(record)
        return finding.new(plan, of_warp[record.rank // WARP], cause_of(plan, record))
    end)
end

return warp_calls
