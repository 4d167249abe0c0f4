-- The calls on streams and events, and those that wait.
local mistakes = require "gridsh.program.mistakes"
local sites = require "gridsh.program.sites"
local slowness = require "gridsh.program.slowness"
local status = require "gridsh.program.status"
local stream_order = require "gridsh.program.stream_order"
local timeline = require "gridsh.program.timeline"

local streams = { calls = {} }
local calls = streams.calls

local NON_BLOCKING, DISABLE_TIMING = 1, 2

---Handles start high, so that a small number passed by mistake is none of them.
local FIRST_HANDLE = 0x6772696400000000

local function new_handle(run)
    run.handle_count = run.handle_count + 1
    return FIRST_HANDLE + 16 * run.handle_count
end

local function name_of_holder(run, call)
    local variable = sites.variable(run, call, call[1])
    return variable and ("`%s`"):format(variable.name)
end

---@param run gridsh.ProgramRun
---@param call gridsh.ProgramCall
---@param noun "stream"|"event"
---@return integer status
function streams.refuse_handle(run, call, noun)
    local article = noun == "event" and "an" or "a"
    return mistakes.fail(run, call, status.InvalidResourceHandle, {
        headline = ("is given %s %s that was never created, or has been destroyed"):format(
            article,
            noun
        ),
    })
end

function calls.cudaStreamCreateWithFlags(run, call)
    local handle = new_handle(run)
    run.streams[handle] = {
        clock = {},
        name = name_of_holder(run, call),
        is_blocking = call[2] & NON_BLOCKING == 0,
    }
    return status.Success, handle
end

function calls.cudaStreamDestroy(run, call)
    local stream = call[1] > FIRST_HANDLE and run.streams[call[1]]
    if not stream then
        return streams.refuse_handle(run, call, "stream")
    end
    stream_order.join(stream.is_blocking and run.streams[0].clock or run.retired, stream.clock)
    run.streams[call[1]], run.destroyed[stream] = nil, true
    stream_order.forget_finished(run)
    return status.Success
end

function calls.cudaStreamSynchronize(run, call)
    local stream = run.streams[call[1]]
    if not stream then
        return streams.refuse_handle(run, call, "stream")
    end
    return run:wait_for(stream_order.catch_up(run, stream))
end

calls.cudaStreamQuery = calls.cudaStreamSynchronize

function calls.cudaDeviceSynchronize(run)
    return run:wait_for_device()
end

function calls.cudaEventCreateWithFlags(run, call)
    local handle = new_handle(run)
    run.events[handle] = { clock = {}, is_timed = call[2] & DISABLE_TIMING == 0 }
    return status.Success, handle
end

function calls.cudaEventDestroy(run, call)
    if not run.events[call[1]] then
        return streams.refuse_handle(run, call, "event")
    end
    run.events[call[1]] = nil
    return status.Success
end

function calls.cudaEventRecord(run, call)
    local event, stream = run.events[call[1]], run.streams[call[2]]
    if not (event and stream) then
        return streams.refuse_handle(run, call, event and "stream" or "event")
    elseif event.is_timed then
        run:finish_kernels()
    end
    event.clock, event.time =
        stream_order.join({}, stream_order.catch_up(run, stream)), timeline.device_time(run)
    event.last_launch, event.stream, event.site = stream.last_launch, stream, sites.of(run, call)
    return status.Success
end

function calls.cudaStreamWaitEvent(run, call)
    local stream, event = run.streams[call[1]], run.events[call[2]]
    if not (event and stream) then
        return streams.refuse_handle(run, call, event and "stream" or "event")
    end
    stream_order.join(stream.clock, event.clock)
    stream.awaited = event.stream
        and {
            site = event.site,
            stream = event.stream,
            tick = event.stream.clock[event.stream] or 0,
        }
    return status.Success
end

function calls.cudaEventSynchronize(run, call)
    local event = run.events[call[1]]
    return event and run:wait_for(event.clock) or streams.refuse_handle(run, call, "event")
end

calls.cudaEventQuery = calls.cudaEventSynchronize

function calls.cudaEventElapsedTime(run, call)
    local start, stop = run.events[call[1]], run.events[call[2]]
    if not (start and stop) then
        return streams.refuse_handle(run, call, "event")
    elseif not (start.time and stop.time) then
        return mistakes.fail(run, call, status.InvalidResourceHandle, {
            headline = "is given an event that was never recorded",
            cure = "call cudaEventRecord on both events first.",
        })
    elseif not (start.is_timed and stop.is_timed) then
        local fields =
            { headline = "is given an event that was created with cudaEventDisableTiming" }
        return mistakes.fail(run, call, status.InvalidResourceHandle, fields)
    end
    slowness.on_elapsed_time(run, sites.of(run, call), stop.last_launch)
    return status.Success, math.floor((stop.time - start.time) * 1e9)
end

return streams
