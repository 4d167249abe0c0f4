-- Why a program's own timings mislead, or its use of the GPU does not pay.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local sites = require "gridsh.program.sites"
local stream_order = require "gridsh.program.stream_order"

local slowness = { calls = {} }

---A call is in a hot loop once it has come between launches this often.
local HOT_ROUNDS = 20

---A copy or a launch has a fixed cost of some microseconds, which work below these sizes cannot repay.
local SMALL_COPY_BYTES, MANY_COPIES, FEW_THREADS = 1024, 500, 4096

local function add(run, key, template, ...)
    if not run.timing_advice[key] then
        run.timing_advice[key] = true
        table.insert(run.timing_advice, template:format(...))
    end
end

local function running_launch(run)
    for _, stream in pairs(run.streams) do
        local work = stream.last_launch
        if
            work
            and not stream_order.has_ended(run.host_clock, work)
            and work ~= stream.launch_at_reading
        then
            return work
        end
    end
end

function slowness.calls.clock(run, call)
    local site = sites.of(run, call)
    if not site.file then
        return
    end
    local work, earlier = running_launch(run), run.last_reading
    if work and earlier then
        local text = "The clock is read at %s before %s at %s has ended. A launch only queues the "
            .. "kernel, so this times the queueing. Call cudaDeviceSynchronize() first, or "
            .. "time with events."
        add(run, tostring(work.site), text, sites.apart_from(site, work.site), work.what, work.site)
    end
    if
        earlier
        and run.first_call
        and not run.has_timed_start
        and run.reading_at_start == earlier
    then
        local text = "The timing from %s to %s includes the program's first use of the device, at "
            .. "%s. On a GPU that call starts CUDA up, which takes a tenth of a second or "
            .. "more. Call cudaFree(0) before the timing starts."
        add(
            run,
            "start",
            text,
            sites.apart_from(earlier, site),
            sites.apart_from(site, earlier),
            run.first_call
        )
    end
    run.has_timed_start = run.first_call ~= nil
    for _, stream in pairs(run.streams) do
        stream.launch_at_reading = stream.last_launch
    end
    run.last_reading, run.times_itself = site, run.times_itself or earlier ~= nil
end

---@param run gridsh.ProgramRun
---@param site gridsh.CallSite
---@param work gridsh.Work? the last launch before the later event
function slowness.on_elapsed_time(run, site, work)
    run.times_itself = true
    if work and not stream_order.has_ended(run.host_clock, work) then
        local text = "cudaEventElapsedTime is called at %s before %s at %s is known to have ended. "
            .. "On a GPU the call then fails with cudaErrorNotReady, and gives no time. Call "
            .. "cudaEventSynchronize on the later event first."
        add(run, tostring(site), text, sites.with_callers(site), work.what, work.site)
    end
end

---A line that is reached by several chains of calls is counted once.
local function tallies_by_line(run)
    local merged = {}
    for _, tally in ipairs(run.tallies) do
        local key = sites.brief(tally.site) .. tally.activity
        local sum = merged[key]
        if not sum then
            sum = { site = tally.site, activity = tally.activity, count = 0, bytes = 0, rounds = 0 }
            merged[key], merged[#merged + 1] = sum, sum
        end
        sum.count, sum.bytes = sum.count + tally.count, sum.bytes + tally.bytes
        sum.rounds = sum.rounds + tally.rounds
    end
    return merged
end

local function on_loops(run, said)
    local allocations, transfers, small = {}, {}, {}
    for _, tally in ipairs(tallies_by_line(run)) do
        local place, is_small =
            sites.brief(tally.site), tally.bytes < SMALL_COPY_BYTES * tally.count
        local crosses = tally.activity:find("^copies to")
        if tally.activity == "allocation" and tally.rounds >= HOT_ROUNDS then
            table.insert(
                allocations,
                ("%s (%s)"):format(place, format.counted(tally.count, "time"))
            )
        elseif crosses and is_small and tally.count >= MANY_COPIES then
            table.insert(
                small,
                ("%s (%s)"):format(place, format.counted(tally.count, "copy", "copies"))
            )
        elseif crosses and not is_small and tally.rounds >= HOT_ROUNDS then
            table.insert(
                transfers,
                ("%s (%s, %s)"):format(
                    place,
                    format.counted(tally.count, "time"),
                    format.bytes(tally.bytes)
                )
            )
        end
    end
    for _, each in ipairs {
        {
            allocations,
            "Memory is allocated in a loop of launches, at %s. Allocating and freeing are "
                .. "slow, and freeing waits for the device. Allocate once, before the loop.",
        },
        {
            transfers,
            "Data crosses between the host and the device in a loop of launches, at %s. "
                .. "Memory on the device keeps its contents between launches, so copy only what "
                .. "the other side needs in each round.",
        },
        {
            small,
            "Many small copies are made at %s. Each costs several microseconds whatever its "
                .. "size, so gather the data and copy it once.",
        },
    } do
        if each[1][1] then
            table.insert(said, each[2]:format(format.list(each[1])))
        end
    end
end

local function on_small_launches(run, said)
    local kernels = lists.filter(run.activities, function(activity)
        return activity.is_kernel
    end)
    local largest = kernels[1]
    for _, activity in ipairs(kernels) do
        largest = activity.known.most_threads > largest.known.most_threads and activity or largest
    end
    local threads = largest and largest.known.most_threads
    if
        largest
        and threads < FEW_THREADS
        and (run.times_itself or run.launch_count >= MANY_COPIES)
    then
        local text = "The largest launch, of %s at %s, has %s. A GPU runs tens of thousands at once, "
            .. "and each launch and copy costs several microseconds, so a CPU may well be "
            .. "faster. If there is more work than that, share it among more threads."
        table.insert(
            said,
            text:format(largest.name, largest.known.site, format.counted(threads, "thread"))
        )
    end
end

---@param run gridsh.ProgramRun
---@return string[]
function slowness.list(run)
    local said = lists.append({}, run.timing_advice)
    on_loops(run, said)
    on_small_launches(run, said)
    return said
end

return slowness
