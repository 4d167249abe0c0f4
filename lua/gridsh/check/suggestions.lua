-- A launch that check suggests is tried first, since one site's trace cannot show what it does to
-- the rest of the kernel.
local errors = require "gridsh.errors"
local geometry = require "gridsh.launch.geometry"
local launch = require "gridsh.launch"

local trial = {}

-- A trial is given a second, and this many times what the check took.
local PATIENCE = 4
-- A trial that takes too long or too much memory has no outcome, and is no error.
local FATAL = { interrupted = true }

---@class gridsh.Outcome
---@field strays table<string, boolean> by line and region: the accesses out of bounds
---@field overrun table<integer, boolean> the same by parameter
---@field unwritten table<integer, integer> elements by parameter

local function place_of(raw)
    return ("%s %s"):format(raw.line, raw.region.number)
end

---@return gridsh.Outcome
local function run(plan, suggested, maps, timeout)
    local session <close> = plan.call:begin_check(suggested, timeout, maps, false)
    local outcome = { strays = {}, overrun = {}, unwritten = {} }
    for _, raw in ipairs((session:run())) do
        if raw.kind == "out-of-bounds" then
            outcome.strays[place_of(raw)] = true
            outcome.overrun[raw.region.param or 0] = true
        end
    end
    for _, output in ipairs(launch.outputs(plan)) do
        local coverage, totals = session:cover(output.param)
        coverage:free()
        outcome.unwritten[output.param] = totals.unwritten
    end
    return outcome
end

local function strays_anew(outcome, drafts)
    local known = {}
    for _, draft in ipairs(drafts) do
        if draft.kind == "out-of-bounds" then
            known[place_of(draft.raw)] = true
        end
    end
    for place in pairs(outcome.strays) do
        if not known[place] then
            return true
        end
    end
    return false
end

local function unwritten_before(drafts, param)
    for _, draft in ipairs(drafts) do
        if draft.kind == "unwritten" and draft.target.param == param then
            return draft.count
        end
    end
    return 0
end

local function leaves_more_unwritten(outcome, drafts)
    for param, count in pairs(outcome.unwritten) do
        if count > unwritten_before(drafts, param) then
            return true
        end
    end
    return false
end

---Takes back each suggested launch that does harm, and each cause that its launch disproves.
---@param plan gridsh.Plan
---@param drafts gridsh.Draft[]
---@param maps table<integer, gridsh.Array> by parameter: what had been written before
---@param kernel_ms number
function trial.vet(plan, drafts, maps, kernel_ms)
    local outcomes, timeout = {}, 1 + PATIENCE * kernel_ms / 1000
    local function outcome_of(suggested)
        local key = geometry.as_cuda(plan.kernel.name, suggested)
        if outcomes[key] == nil then
            local _, outcome = errors.attempt(FATAL, run, plan, suggested, maps, timeout)
            outcomes[key] = outcome or false
        end
        return outcomes[key]
    end

    local function holds_up(draft, cause)
        if cause.launch and not pcall(plan.call.check_limits, plan.call, cause.launch) then
            cause.launch = nil
        end
        local outcome = cause.launch and outcome_of(cause.launch)
        if not outcome then
            return true
        end
        local filled = draft.kind == "unwritten" and draft.target.param
        local strays = strays_anew(outcome, drafts)
        if strays and filled and outcome.overrun[filled] then
            cause.text = cause.text .. " The threads that are then left over need a guard."
        elseif strays or leaves_more_unwritten(outcome, drafts) then
            cause.launch = nil
        end
        return not filled or outcome.unwritten[filled] < draft.count
    end

    for _, draft in ipairs(drafts) do
        local kept = {}
        for _, cause in ipairs(draft.causes or {}) do
            kept[#kept + 1] = holds_up(draft, cause) and cause or nil
        end
        draft.causes = kept
    end
end

return trial
