-- A launch, a guard or an argument that check suggests is tried first, since one site's trace cannot
-- show what it does to the rest of the kernel.
local altered = require "gridsh.launch.altered"
local coverage = require "gridsh.check.coverage"
local edits = require "gridsh.cxx.edits"
local errors = require "gridsh.util.errors"
local faults = require "gridsh.launch.faults"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local marked_source = require "gridsh.compile.marked_source"
local padding = require "gridsh.compile.padding"
local miswritten = require "gridsh.check.causes.miswritten"
local pretty = require "gridsh.util.pretty"
local races = require "gridsh.check.races"
local slots = require "gridsh.launch.slots"
local written = require "gridsh.array.written"

local suggestions = {}

---A trial may run for a second, plus four times what the check took.
local function patience(kernel_ms)
    return 1 + 4 * kernel_ms / 1000
end

-- A run that takes too long or too much memory has no outcome; only Ctrl-C ends the whole check.
local FATAL = { interrupted = true }

---@class gridsh.Outcome
---@field findings gridsh.Finding[]
---@field untouched table<integer, integer> by slot: elements that the launch does not write

---@class gridsh.Trials
---@field plan gridsh.Plan
---@field findings gridsh.Finding[] of the launch that was checked, as are its outputs
---@field outputs gridsh.CoveredOutput[]
---@field maps gridsh.Maps
---@field timeout number
---@field outcomes table<string, gridsh.Outcome|false> by what was changed; false if it did not run

---@return gridsh.Outcome
local function run(trials, changes)
    local plan = altered.plan(trials.plan, changes)
    marked_source.compile(plan.kernel.unit)
    padding.declare(plan.kernel.unit)
    local session <close> = plan.call:begin_check(plan.geometry, trials.timeout, trials.maps, false)
    local records, _, _, verdict = session:run()
    local outcome = { findings = faults.list(plan, races.settle(records, verdict)), untouched = {} }
    for _, output in ipairs(coverage.take(plan, session, true)) do
        outcome.untouched[output.memory.slot] = output.untouched
        if output.unwritten > 0 then
            local unwritten =
                { kind = "unwritten", memory = output.memory, count = output.unwritten }
            table.insert(outcome.findings, unwritten)
        end
    end
    return outcome
end

---@param changes gridsh.Alteration
---@return gridsh.Outcome|false
local function outcome_of(trials, changes)
    local suggested = geometry.as_cuda("", changes.geometry or trials.plan.geometry)
    local key = suggested .. pretty.format(changes.arguments) .. (changes.source or "")
    if trials.outcomes[key] == nil then
        local _, outcome = errors.attempt(FATAL, run, trials, changes)
        trials.outcomes[key] = outcome or false
    end
    return trials.outcomes[key]
end

---Runs a changed launch under the checker.
---@param plan gridsh.Plan
---@param changes gridsh.Alteration
---@param kernel_ms number that the check of the unchanged launch took
---@return gridsh.Outcome? outcome nil if the launch is refused or takes too long
function suggestions.try(plan, changes, kernel_ms)
    local trials =
        { plan = plan, maps = slots.maps(plan, written.record), timeout = patience(kernel_ms) }
    return (select(2, errors.attempt(FATAL, run, trials, changes)))
end

---@return gridsh.Outcome|false outcome if threads return at once where `condition` holds
local function with_guard(trials, condition, suggested)
    local kernel, statement = trials.plan.kernel, ("if (%s) return;"):format(condition)
    local source = edits.start_with(kernel.recipe.source, kernel.base_name, statement)
    return source ~= nil and outcome_of(trials, { source = source, geometry = suggested })
end

local function place_of(found)
    return ("%s %s %s"):format(found.kind, found.line, found.memory and found.memory.name)
end

---How often a run has the fault that `found` is about.
---@param outcome {findings: gridsh.Finding[]}
local function count_in(outcome, found)
    local same = lists.find(outcome.findings, function(other)
        return place_of(other) == place_of(found)
    end)
    return same and same.count or 0
end

---The findings that are new, and those that leave more elements unwritten.
local function harm_in(trials, outcome)
    return lists.filter(outcome.findings, function(found)
        local before = count_in(trials, found)
        return before == 0 or (found.kind == "unwritten" and found.count > before)
    end)
end

local function is_stray(found)
    return found.kind == "out-of-bounds"
end

local function is_stray_or_unwritten(found)
    return is_stray(found) or found.kind == "unwritten"
end

---@return string? name of a larger array that the guard leaves with fewer elements written
local function robbed_array(trials, outcome, found)
    local size = found.memory.array and found.memory.array.size or 0
    for _, output in ipairs(trials.outputs) do
        local untouched = outcome.untouched[output.memory.slot] or output.array.size
        if output.array.size > size and untouched > output.untouched then
            return output.name
        end
    end
end

---The model has shown that a test around the access will do. An early return has to be tried.
local function guard_holds(trials, found, cause)
    local guard = cause.guard
    local outcome = guard.condition and with_guard(trials, guard.condition)
    local is_enough = outcome and count_in(outcome, found) == 0 and not harm_in(trials, outcome)[1]
    local robbed = outcome and robbed_array(trials, outcome, found)
    if robbed and not (is_enough and guard.is_named) then
        local text =
            "%s The extra threads have elements of `%s` to write, so the sizes do not agree."
        cause.id, cause.text = "wrong-size", text:format(guard.fact, robbed)
    elseif outcome and count_in(outcome, found) > 0 then
        return false
    elseif is_enough then
        cause.text = guard.text
    end
    return true
end

local function arguments_hold(trials, found, cause)
    local outcome = outcome_of(trials, { arguments = cause.arguments })
    local robbed = outcome and robbed_array(trials, outcome, found)
    if robbed then
        local text =
            "%s The bound does suit `%s`, so the mistake may also be this array's size or its index."
        cause.text = text:format(cause.text, robbed)
    end
    return outcome and count_in(outcome, found) < found.count
end

---The first of a cause and its alternatives that is not shown to be wrong by a changed source.
local function first_to_mend(trials, found, cause)
    local outcome = cause.source and outcome_of(trials, { source = cause.source })
    local mends = not cause.source
        or outcome
            and not lists.any(outcome.findings, function(other)
                local is_new_hang = other.kind == "barrier-divergence"
                    and count_in(trials, other) == 0
                return is_new_hang
                    or (other.kind == found.kind and other.memory.name == found.memory.name)
            end)
    local otherwise = cause.otherwise
    cause.source, cause.otherwise = nil, nil
    return mends and cause or otherwise and first_to_mend(trials, found, otherwise)
end

---A grid that is rounded up to fill an array runs past its end, unless the kernel has a guard.
local function only_needs_guard(trials, found, cause, outcome)
    local function is_overrun(other)
        return is_stray(other) and other.memory.name == found.memory.name
    end
    if not (cause.leftover and lists.any(outcome.findings, is_overrun)) then
        return false
    end
    local guarded = cause.leftover.condition
        and with_guard(trials, cause.leftover.condition, cause.launch)
    return not guarded
        or not (
            lists.any(guarded.findings, is_overrun) or lists.any(harm_in(trials, guarded), is_stray)
        )
end

local function launch_holds(trials, found, cause)
    local call = trials.plan.call
    if not pcall(call.check_limits, call, cause.launch) then
        cause.launch = nil
        return true
    end
    local outcome = outcome_of(trials, { geometry = cause.launch })
    if not outcome then
        cause.text = cause.text
            .. " The launch below is untested: trying it took too much time or memory."
        return true
    end
    local harm, left = harm_in(trials, outcome), count_in(outcome, found)
    if cause.needs_clean_run and harm[1] then
        cause.launch = nil
    elseif found.kind == "bad-launch" then -- nothing ran before, so the faults are not known to be new
        local remark = harm[1]
            and (" The launch below starts, but has a finding of its own: %s."):format(harm[1].kind)
        cause.text = cause.text .. (remark or "")
    elseif found.kind == "unwritten" and only_needs_guard(trials, found, cause, outcome) then
        cause.text = cause.text .. " The threads that are then left over need a guard."
    elseif lists.any(harm, is_stray_or_unwritten) or (found.kind ~= "unwritten" and left > 0) then
        cause.launch = nil
    end
    return found.kind ~= "unwritten" or left < found.count
end

---A judge of edited sources, which gives how often the fault is left; nil if the edit does harm.
---@return gridsh.EditJudge
local function judge_of_edits(trials, found)
    return function(source)
        local outcome = outcome_of(trials, { source = source })
        if not outcome or harm_in(trials, outcome)[1] then
            return nil
        end
        local writes_less = lists.any(trials.outputs, function(output)
            return (outcome.untouched[output.memory.slot] or output.array.size) > output.untouched
        end)
        return not writes_less and count_in(outcome, found) or nil
    end
end

---Tries what each cause suggests. Drops a launch that does harm or leaves the fault, and a cause
---whose guard, argument or launch shows that it was not the cause. Then tries slips in the source.
---@param plan gridsh.Plan
---@param findings gridsh.Finding[]
---@param outputs gridsh.CoveredOutput[]
---@param maps gridsh.Maps what had been written before
---@param kernel_ms number
function suggestions.vet(plan, findings, outputs, maps, kernel_ms)
    local trials =
        { plan = plan, findings = findings, outputs = outputs, maps = maps, outcomes = {} }
    trials.timeout = patience(kernel_ms)
    for _, found in ipairs(findings) do
        local mending = lists.map(found.explanations, function(cause)
            return first_to_mend(trials, found, cause) or false
        end)
        found.explanations = lists.filter(mending, function(cause)
            return cause
                and (not cause.guard or guard_holds(trials, found, cause))
                and (not cause.arguments or arguments_hold(trials, found, cause))
                and (not cause.launch or launch_holds(trials, found, cause))
        end)
        miswritten.explain(plan, found, judge_of_edits(trials, found))
    end
end

return suggestions
