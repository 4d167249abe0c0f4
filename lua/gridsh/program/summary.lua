-- What gridsh says when a program has ended.
local card_times = require "gridsh.program.card_times"
local colour = require "gridsh.util.colour"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local timeline = require "gridsh.program.timeline"

local summary = {}

local MOST_KERNEL_ROWS = 8
local OWN_WORK = { checking = true, guarding = true, compiling = true, estimating = true }

local function seconds_of(activity)
    return activity.is_kernel
            and activity.timed > 0
            and activity.seconds * activity.count / activity.timed
        or activity.seconds
end

local function row_of(activity)
    local amount = format.counted(
        activity.count,
        activity.is_kernel and "launch" or "call",
        activity.is_kernel and "launches" or nil
    )
    if activity.bytes > 0 then
        amount = ("%s, %s"):format(amount, format.bytes(activity.bytes))
    elseif activity.is_kernel and activity.timed > 0 and activity.timed < activity.count then
        amount = ("%s, estimated from the first %d"):format(amount, activity.timed)
    end
    local estimate = card_times.describe(activity)
    amount = estimate and amount .. "; " .. estimate or amount
    return {
        "  " .. activity.name:gsub("<.*>$", #activity.name > 40 and "<...>" or "%0"),
        format.duration(1000 * seconds_of(activity)),
        amount,
    }
end

---@param run gridsh.ProgramRun
---@return string table of where the time went
function summary.times(run)
    local rows = {
        { "  start-up", format.duration(1000 * run.built.start_up_seconds), "opening the device" },
    }
    local kernels, counted = {}, run.host_seconds
    for _, activity in ipairs(run.activities) do
        if activity.is_kernel then
            table.insert(kernels, activity)
        elseif not OWN_WORK[activity.name] then
            table.insert(rows, row_of(activity))
        end
        counted = counted + (OWN_WORK[activity.name] and 0 or seconds_of(activity))
    end
    table.sort(kernels, function(a, b)
        return seconds_of(a) > seconds_of(b)
    end)
    lists.append(
        rows,
        lists.map(lists.slice(kernels, 1, math.min(#kernels, MOST_KERNEL_ROWS)), row_of)
    )
    if #kernels > MOST_KERNEL_ROWS then
        table.insert(
            rows,
            { "  " .. format.counted(#kernels - MOST_KERNEL_ROWS, "quicker kernel"), "", "" }
        )
    end
    table.insert(rows, { "  the host's own code", format.duration(1000 * run.host_seconds), "" })
    if run.checks ~= "none" then
        table.insert(
            rows,
            { "  gridsh's checks", format.duration(1000 * math.max(run.seconds - counted, 0)), "" }
        )
    end
    return ("time on the %s:\n%s"):format(
        run.device.name,
        table.concat(format.columns(rows, "lrl"), "\n")
    )
end

---@param run gridsh.ProgramRun
---@return string? note on what makes the program's own timings unlike those of its build by nvcc
function summary.distortion(run)
    local reasons = {}
    if run.device.backend == "cpu" then
        table.insert(reasons, "its kernels run on the emulator, which is far slower than a GPU")
    end
    if run.checks ~= "none" then
        table.insert(
            reasons,
            "its launches are guarded"
                .. (run.is_checking and " and checked" or "")
                .. " (--checks none turns that off)"
        )
    end
    if not run.built.is_optimised then
        table.insert(reasons, "its host code is not optimised (-O2 turns that on)")
    end
    return run.times_itself
            and reasons[1]
            and ("The program's own timings are distorted: %s."):format(table.concat(reasons, "; "))
        or nil
end

---@param run gridsh.ProgramRun
---@return string? note on the times of the kernels that use textures
function summary.sampling(run)
    local names = {}
    for _, activity in ipairs(run.activities) do
        if activity.known and activity.known.kernel.uses_textures then
            table.insert(names, activity.name)
        end
    end
    local text = require("gridsh.launch.sampling_note").text
    return names[1] and text(format.list(names)) .. "."
end

---@param run gridsh.ProgramRun
---@return string[] notes on what was not judged
function summary.unjudged(run)
    local notes, partly, never = lists.sorted_keys(run.unjudged), {}, {}
    if run.checks == "none" then
        return { "what the kernels do, and most of the host's mistakes, since checks are off" }
    elseif not run.is_checking then
        return lists.append(
            { "races and unwritten memory in kernels, since launches are only guarded" },
            notes
        )
    end
    local libraries = 0
    for _, activity in ipairs(run.activities) do
        local known = activity.known
        if known and known.kernel.is_from_library then
            libraries = libraries + activity.count
        elseif known and not known.checked then
            local why = known.why_unchecked
                or known.why_unguarded and "unguarded too, since " .. known.why_unguarded
                or ("the %d s for checking had run out"):format(timeline.CHECK_SECONDS)
            table.insert(never, ("%s (%s)"):format(activity.name, why))
        elseif known and known.checked < activity.count then
            table.insert(
                partly,
                ("%s of the %s of %s"):format(
                    format.count(activity.count - known.checked),
                    format.count(activity.count),
                    activity.name
                )
            )
        end
    end
    lists.append(never, { libraries > 0 and "Thrust or CUB" or nil })
    if partly[1] then
        table.insert(
            notes,
            1,
            (
                "races and unwritten memory in launches that were only guarded: %s. --checks "
                .. "all checks every launch"
            ):format(format.list(partly))
        )
    end
    if never[1] then
        table.insert(
            notes,
            1,
            "races and unwritten memory in any launch of " .. format.list(never, "or")
        )
    end
    return notes
end

local function verdict(result, run)
    local launches = format.counted(run.launch_count, "launch", "launches")
    local ending = run.stopped
            and "; the program " .. (run.stopped:find("^stopped") and "was " or "") .. run.stopped
        or result.status ~= 0 and ("; the program's exit status is %d"):format(result.status)
        or ""
    if result.findings[1] then
        return ("%s, %s%s"):format(
            launches,
            colour.paint("error", format.counted(#result.findings, "fault")),
            ending
        )
    end
    return ("%s, %s%s"):format(
        launches,
        run.checks == "none" and "not checked" or colour.paint("good", "no faults found"),
        ending
    )
end

---@param result gridsh.ProgramResult
---@param run gridsh.ProgramRun
---@return string
function summary.text(result, run)
    local lines = {}
    if run.bitmap then
        table.insert(lines, require("gridsh.view.show").render(run.bitmap, {}))
    end
    if run.first_call then
        table.insert(lines, summary.times(run))
    end
    for _, part in ipairs {
        { "note", result.notes },
        { "advice", result.advice },
        { "not judged", result.unjudged },
    } do
        for _, text in ipairs(part[2]) do
            table.insert(lines, format.paragraph(part[1] .. ": ", text))
        end
    end
    for _, found in ipairs(result.findings) do
        local label = found.kind .. ":"
        table.insert(lines, colour.paint("error", label) .. found.message:sub(#label + 1))
    end
    table.insert(lines, verdict(result, run))
    return table.concat(lines, "\n")
end

return summary
