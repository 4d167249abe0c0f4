-- Work in two streams that uses the same elements, with nothing to order it. Kernels often share a
-- buffer out among streams, so a kernel is run again under the checker to learn what it touches.
local buffers = require "gridsh.program.buffers"
local contents = require "gridsh.program.contents"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local mistakes = require "gridsh.program.mistakes"
local native = require "gridsh.native"
local slots = require "gridsh.launch.slots"
local stream_order = require "gridsh.program.stream_order"
local timeline = require "gridsh.program.timeline"
local written = require "gridsh.array.written"

local stream_races = {}

---How often one pair of lines is tried on one buffer, and how long each run may take.
local MOST_TRIALS, TRIAL_SECONDS = 3, 2

---Runs a use's kernel with `map` as its buffer's record of written elements.
local function begin_trial(use, map)
    local plan = use.work.launch.plan
    local maps = slots.maps(plan, function(a)
        return a == use.buffer.array and map or nil
    end)
    return plan.call:begin_check(plan.geometry, TRIAL_SECONDS, maps, false)
end

---Whether a kernel writes, or else reads, an element that has 0 in `map`.
local function touches(use, map, counts_reads)
    local contested = map.size - map:sum()
    local session <close> = begin_trial(use, map)
    local reads = lists.any(session:run(true), function(record)
        return record.kind == "uninitialized"
            and record.region.address == native.address(use.buffer.array)
    end)
    local totals = use.writes and session:totals(use.slot)
    return counts_reads and reads or totals and totals.unwritten < contested
end

---A map with 0 for each element that a copy covers, or that a kernel writes; nil if there are none.
local function footprint(use)
    local a = use.buffer.array
    if use.span then
        local map, size = written.new_map(a), dtype.size[a.dtype]
        native.fill_bytes(map, 1)
        native.fill_range(native.address(map) + use.span.offset // size, 0, use.span.width // size)
        return map
    end
    local session <close> = begin_trial(use, nil)
    session:run(true)
    if session:totals(use.slot) then
        local coverage <close> = session:coverage(use.slot)
        local map <close> =
            require("gridsh.builtins.map").map("writers == 0", { writers = coverage })
        return map:astype("u8")
    end
end

local function kernel_meets(use, other)
    local map <close> = (other.span or other.writes) and footprint(other) or nil
    return map and touches(use, map, other.writes)
end

local function is_solid(use)
    return not use.span or use.span.rows == 1
end

local function do_copies_overlap(a, b)
    if contents.end_of(a.span) <= b.span.offset or contents.end_of(b.span) <= a.span.offset then
        return false
    end
    return (is_solid(a) and is_solid(b) or a.span.offset == b.span.offset) or nil
end

local function do_kernels_meet(a, b)
    return not a.span and kernel_meets(a, b) or not b.span and kernel_meets(b, a) or false
end

local function can_be_tried(use)
    local launch = use.work.launch
    return use.span and is_solid(use) or launch and launch.is_repeatable
end

---Whether two uses of one buffer have an element in common that one of them writes.
---@param run gridsh.ProgramRun
---@param a gridsh.BufferUse
---@param b gridsh.BufferUse
---@return boolean? overlap nil if that cannot be told
function stream_races.overlap(run, a, b)
    if a.span and b.span then
        return do_copies_overlap(a, b)
    end
    local are_atomic = not (a.span or b.span)
        and a.work.launch.kernel.has_atomics
        and b.work.launch.kernel.has_atomics
    if
        are_atomic
        or a.buffer.pitch
        or not (can_be_tried(a) and can_be_tried(b) and timeline.may_check(run))
    then
        return nil
    end
    local _ <close> = timeline.measure(run, "checking")
    return (select(2, errors.attempt({ interrupted = true }, do_kernels_meet, a, b)))
end

local function is_race(run, use, rival)
    local key = ("%s %s %d"):format(use.work.site, rival.work.site, use.buffer.number)
    run.race_trials[key] = (run.race_trials[key] or 0) + (use.span and rival.span and 0 or 1)
    local overlap
    if run.race_trials[key] <= MOST_TRIALS then
        overlap = stream_races.overlap(run, use, rival)
    end
    if overlap == nil then
        run.unjudged[stream_order.SOME_RACES] = true
    end
    return overlap
end

local function describe(use)
    local stream = use.work.stream.name or "another stream"
    return ("%s in %s"):format(use.work.what, stream), use.writes and "writes" or "reads"
end

---@return gridsh.Reason? reason that says more than the two lines do
---@return string cure
local function explain(use, rival)
    local launch, awaited = use.work.launch, use.work.stream.awaited
    local earlier = rival.work.stream.last_launch and rival.work.stream.last_launch.launch
    local ordering = "put both in one stream, or record an event after the earlier and give it to "
        .. "cudaStreamWaitEvent before the later."
    if awaited and awaited.stream == rival.work.stream and awaited.tick >= rival.work.tick then
        local text =
            "the event that the later waits for is recorded at %s, before the earlier is queued."
        return mistakes.reason(awaited.site, text, awaited.site),
            "an event stands only for the work before it. Record the event after the "
                .. "earlier, and then wait for it."
    elseif
        launch
        and earlier
        and launch.kernel == earlier.kernel
        and launch.bytes == earlier.bytes
    then
        local text = "%s is launched with the same arguments in both streams."
        return mistakes.reason(nil, text, launch.name),
            "if each stream is meant to have a part of its own, add that part's offset "
                .. "to the pointer. Otherwise "
                .. ordering
    end
    return nil, ordering
end

---Records a use, and reports a race with an earlier one.
---@param run gridsh.ProgramRun
---@param use gridsh.BufferUse
function stream_races.add_use(run, use)
    for _, rival in ipairs(stream_order.add_use(run, use)) do
        if run.checks ~= "none" and is_race(run, use, rival) then
            local name, earlier = buffers.name(use.buffer), describe(rival)
            local cause = "%s, at %s, uses some of the same elements, and one of the two writes them. "
                .. "Nothing makes the later wait for the earlier."
            local reason, cure = explain(use, rival)
            mistakes.add(run, {
                kind = "stream-race",
                site = use.work.site,
                buffer = name,
                headline = ("%s uses %s while earlier work may still be using it"):format(
                    describe(use),
                    name
                ),
                reasons = {
                    mistakes.reason(rival.work.site, cause, earlier, rival.work.site),
                    reason,
                },
                cure = cure,
            })
            return
        end
    end
end

return stream_races
