-- Findings about threads that cannot meet as they ask to: a wrong mask in a shuffle, a vote or
-- __syncwarp, and a named barrier with a count that its block cannot give.
local finding = require "gridsh.launch.finding"
local lists = require "gridsh.util.lists"
local set_of = require "gridsh.util.set_of"
local warp_calls = require "gridsh.check.warp_calls"

local meetings = {}

---What the lowest thread asked for, and why it cannot be.
---@class gridsh.BadMeeting
---@field fault "outside-mask"|"lane-at-barrier"|"lane-elsewhere"|"other-mask"|"barrier-count"|"part-of-grid"|"part-of-warp"|"other-tile"|"other-stride"
---@field asked integer the mask, the barrier's count of threads, or the thread that misses grid.sync()
---@field lane integer the lane that the mask leaves out, or names in vain
---@field call_number integer
---@field call string? of the tensor cores; `asked` then has the lanes that make it alike
---@field other_call string? that other lanes of the warp make instead
---@field lane_line integer? where that lane waits

local WARP_SIZE = 32

local function on_line(line)
    return line and " on line " .. line or ""
end

local function absent_lane(meeting, place)
    local text = "the call waits for every lane in its mask that has not exited, but lane %d waits "
        .. "%s%s. A GPU may hang here. Let the whole warp make the call, or name only the lanes that do."
    return finding.cause("mask-too-wide", text, meeting.lane, place, on_line(meeting.lane_line))
end

---@type table<string, fun(meeting: gridsh.BadMeeting, plan: gridsh.Plan): gridsh.Cause>
local CAUSES = {}

CAUSES["outside-mask"] = function(meeting)
    local text = "a mask has a bit for each lane that makes the call, and bit %d of this one is 0. "
        .. "Use 0xffffffff for a whole warp, or let only the lanes in the mask make the call."
    return finding.cause("mask-too-narrow", text, meeting.lane)
end

CAUSES["lane-at-barrier"] = function(meeting)
    return absent_lane(meeting, "at a barrier")
end

CAUSES["lane-elsewhere"] = function(meeting)
    return absent_lane(meeting, "at a call of another kind, or with another mask,")
end

CAUSES["other-mask"] = function(meeting)
    local text = "lane %d is in this mask, but makes the call with another. All the lanes that a mask "
        .. "names have to pass that same mask."
    return finding.cause("masks-differ", text, meeting.lane)
end

CAUSES["barrier-count"] = function(meeting, plan)
    local block = plan.geometry.block
    local text = "the block has only %d threads, so the barrier can never fill. Count only the "
        .. "threads that come to it."
    if meeting.asked % WARP_SIZE ~= 0 then
        text = "a barrier counts whole warps, so its count has to be a multiple of 32."
    end
    return finding.cause("barrier-count", text, block[1] * block[2] * block[3])
end

CAUSES["part-of-grid"] = function()
    local text = "every thread of the grid has to call grid.sync(). Move it out of the branch, and "
        .. "let no thread return before it."
    return finding.cause("part-of-grid", text)
end

local function in_source_order(a, b)
    if a.line ~= b.line then
        return (a.line or 0) < (b.line or 0)
    end
    return a.variant < b.variant
end

local ENDS_THREAD = set_of [[outside-mask barrier-count assert trap bad-texture not-cooperative
    stack-overflow gave-up]]

---A thread that a fault has ended is missed at grid.sync(), which is no second fault.
local function ends_thread(record)
    return ENDS_THREAD[record.meeting and record.meeting.fault or record.kind]
        or warp_calls.is_fault(record)
end

---One finding for each line and each way in which its meeting fails.
---@param plan gridsh.Plan
---@param records gridsh.RuntimeRecord[]
---@return gridsh.Finding[] findings not yet finished
function meetings.findings(plan, records)
    local has_ended_threads = lists.any(records, ends_thread)
    local failed = lists.filter(records, function(record)
        local fault = record.rank and record.meeting and record.meeting.fault
        return fault and not (fault == "part-of-grid" and has_ended_threads)
    end)
    table.sort(failed, in_source_order)
    local of_calls, has_bad_call = lists.filter(failed, warp_calls.is_fault), {}
    for _, record in ipairs(of_calls) do
        has_bad_call[record.line or 0] = true
    end
    failed = lists.filter(failed, function(record) -- the mask of such a call is not the user's
        return not has_bad_call[record.line or 0]
    end)
    local of_masks = lists.map(failed, function(record)
        local meeting = assert(record.meeting)
        local fields = { kind = "barrier-divergence", count = record.count, meeting = meeting }
        fields.line, fields.block, fields.thread = record.line, record.block, record.thread
        fields.other = meeting.lane_line and { line = meeting.lane_line }
        return finding.new(plan, fields, CAUSES[meeting.fault](meeting, plan))
    end)
    return lists.append(warp_calls.findings(plan, of_calls), of_masks)
end

return meetings
