-- What a GPU would have finished by now. gridsh runs all work in the order of the calls, and keeps
-- vector clocks of the order that streams, events and waits promise.
local lists = require "gridsh.util.lists"

local stream_order = {}

---For each stream, how many pieces of its work are known to have ended.
---@alias gridsh.Clock table<gridsh.Stream, integer>

---@class gridsh.Stream
---@field clock gridsh.Clock
---@field name string?
---@field is_blocking boolean? it takes turns with the default stream
---@field is_finished boolean? it is destroyed, and the host has waited for all its work
---@field last_launch gridsh.Work?
---@field awaited gridsh.AwaitedEvent? the latest

---@class gridsh.AwaitedEvent
---@field stream gridsh.Stream in which it was recorded
---@field site gridsh.CallSite of that record
---@field tick integer of that stream's latest work when the wait was called

---A launch, a copy or a memset.
---@class gridsh.Work
---@field stream gridsh.Stream
---@field tick integer
---@field site gridsh.CallSite
---@field what string such as "the launch of add"
---@field launch gridsh.ProgramLaunch?

---@class gridsh.BufferUse
---@field work gridsh.Work
---@field buffer gridsh.Buffer
---@field writes boolean
---@field span gridsh.Span? nil for a kernel, which may use any part
---@field slot integer? of a kernel: its parameter, or its place among the inner arrays

---The handles cudaStreamLegacy and cudaStreamPerThread.
local LEGACY, PER_THREAD = 1, 2

---Only this many of a buffer's uses are compared with each new one.
local MOST_PENDING = 64

stream_order.SOME_RACES = "whether some launches and copies race with work in other streams"

---@param run gridsh.ProgramRun
function stream_order.begin(run)
    local default = { clock = {}, name = "the default stream" }
    run.streams =
        { [0] = default, [LEGACY] = default, [PER_THREAD] = { clock = {}, is_blocking = true } }
    run.host_clock, run.retired, run.destroyed = {}, {}, {}
end

---@param clock gridsh.Clock
---@param other gridsh.Clock
---@return gridsh.Clock clock which now has what the other has
function stream_order.join(clock, other)
    for stream, tick in pairs(other) do
        if stream.is_finished then
            other[stream] = nil
        else
            clock[stream] = math.max(clock[stream] or 0, tick)
        end
    end
    return clock
end

---@param clock gridsh.Clock
---@param work gridsh.Work
---@return boolean
function stream_order.has_ended(clock, work)
    return work.stream.is_finished or (clock[work.stream] or 0) >= work.tick
end

---Brings a stream's clock up to all that its next piece of work has to wait for.
---@param run gridsh.ProgramRun
---@param stream gridsh.Stream
---@return gridsh.Clock
function stream_order.catch_up(run, stream)
    local default = run.streams[0]
    for _, other in pairs(stream == default and run.streams or {}) do
        stream_order.join(stream.clock, other.is_blocking and other.clock or {})
    end
    return stream_order.join(
        stream_order.join(stream.clock, stream.is_blocking and default.clock or {}),
        run.host_clock
    )
end

---@param run gridsh.ProgramRun
---@param work table the fields of a gridsh.Work, but for its tick
---@return gridsh.Work
function stream_order.submit(run, work)
    local clock = stream_order.catch_up(run, work.stream)
    work.tick = (clock[work.stream] or 0) + 1
    clock[work.stream] = work.tick
    return work
end

---Finished streams drop out of the clocks, or a loop that makes one in each round would slow down.
---@param run gridsh.ProgramRun
function stream_order.forget_finished(run)
    for stream in pairs(run.destroyed) do
        if (run.host_clock[stream] or 0) >= (stream.clock[stream] or 0) then
            stream.is_finished, run.destroyed[stream] = true, nil
        end
    end
end

---@param run gridsh.ProgramRun
function stream_order.wait_for_device(run)
    for _, stream in pairs(run.streams) do
        stream_order.join(run.host_clock, stream.clock)
    end
    stream_order.join(run.host_clock, run.retired)
end

---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@return gridsh.BufferUse[] uses that the host has not waited for
function stream_order.pending(run, buffer)
    buffer.pending = buffer.pending[1]
            and lists.filter(buffer.pending, function(use)
                return not stream_order.has_ended(run.host_clock, use.work)
            end)
        or buffer.pending
    return buffer.pending
end

---Records a use of a buffer by work that has just been submitted.
---@param run gridsh.ProgramRun
---@param use gridsh.BufferUse
---@return gridsh.BufferUse[] rivals that nothing orders before it, of which it or they may write
function stream_order.add_use(run, use)
    local pending, clock = stream_order.pending(run, use.buffer), use.work.stream.clock
    local rivals = lists.filter(pending, function(other)
        return (use.writes or other.writes) and not stream_order.has_ended(clock, other.work)
    end)
    table.insert(pending, use)
    local forgotten = use.buffer.forgotten
    if forgotten and not stream_order.has_ended(clock, forgotten) then
        run.unjudged[stream_order.SOME_RACES] = true
    end
    if #pending > MOST_PENDING then
        use.buffer.forgotten = table.remove(pending, 1).work
    end
    return rivals
end

return stream_order
