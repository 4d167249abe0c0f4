-- k:check: one run that finds the faults, and if there are any, another that explains them.
local causes = require "gridsh.check.causes"
local dimensions = require "gridsh.check.dimensions"
local errors = require "gridsh.errors"
local expected = require "gridsh.launch.expected"
local faults = require "gridsh.check.faults"
local finding = require "gridsh.check.finding"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local launch = require "gridsh.launch"
local lists = require "gridsh.lists"
local native = require "gridsh.native"
local report = require "gridsh.check.report"
local target = require "gridsh.check.target"
local trial = require "gridsh.check.trial"
local unjudged = require "gridsh.check.unjudged"
local words = require "gridsh.look.words"
local written = require "gridsh.array.written"

local check = {}

local function records_of(plan)
    local maps = {}
    for number in ipairs(plan.kernel.params) do
        local a = native.pointee(plan.arguments[number])
        maps[number] = a and written.record(a)
    end
    return maps
end

local function place_of(raw)
    return ("%s %s %s"):format(raw.kind, raw.line, raw.region.param or raw.region.name)
end

---Unoptimised code takes a float4 apart, so only the optimised code shows it to be misaligned, or
---counts it as one access.
local function vector_faults(plan, maps)
    local session <close> = plan.call:begin_check(plan.geometry, plan.config.timeout, maps, true)
    local found = {}
    for _, raw in ipairs((session:run())) do
        local is_outside_argument = raw.kind == "out-of-bounds" and raw.region.param
        if raw.kind == "misaligned" or (is_outside_argument and raw.size >= 8) then
            table.insert(found, raw)
        end
    end
    return found
end

local function merge(raws, wider, races, withheld)
    local merged, replaced = {}, {}
    for _, replacements in ipairs { wider, races } do
        for _, raw in ipairs(replacements) do
            replaced[place_of(raw) .. raw.variant] = true
            merged[#merged + 1] = not withheld[raw.kind] and raw or nil
        end
    end
    for _, raw in ipairs(raws) do
        local is_replaced = raw.region and replaced[place_of(raw) .. raw.variant]
        merged[#merged + 1] = not (is_replaced or withheld[raw.kind]) and raw or nil
    end
    return merged
end

local function draft_unwritten(subject, totals)
    local a = assert(subject.array)
    local function position(index)
        return words.position(words.indices(a.shape, index))
    end
    local first, last = table.unpack(totals.unwritten_range)
    local span = first == last and position(first)
        or ("the first is %s, and the last %s"):format(position(first), position(last))
    local draft = { kind = "unwritten", count = totals.unwritten, target = subject }
    draft.headline = ("%s of %s of %s"):format(
        format.count(totals.unwritten),
        format.counted(a.size, "element"),
        target.describe(subject)
    )
    draft.remarks = { { "where", span } }
    if totals.untouched == a.size then
        local note = "no thread writes to it. If it is an input, fill it and make its pointer "
            .. "const; if not, look at the guards and the sizes that they test."
        draft.remarks = { { "note", note } }
    end
    return draft
end

---@return gridsh.Cover[] covers
---@return gridsh.Draft[] drafts
local function take_coverage(plan, session, withheld)
    local covers, drafts = {}, {}
    for _, output in ipairs(launch.outputs(plan)) do
        local coverage, totals = session:cover(output.param)
        local subject = target.of_param(plan, output.param)
        local cover = { name = subject.arg, array = output.array, coverage = coverage }
        cover.untouched = totals.untouched
        table.insert(covers, cover)
        if totals.unwritten > 0 and not withheld.unwritten then
            table.insert(drafts, draft_unwritten(subject, totals))
        end
    end
    return covers, drafts
end

local function draft_mismatch(plan, expectation)
    local diff = expected.compare(expectation, plan.config)
    if diff.count == 0 then
        return nil
    end
    local subject = target.of_param(plan, expectation.param)
    local headline = ("%s of %s of %s %s from what was expected"):format(
        format.count(diff.count),
        format.counted(diff.size, "element"),
        target.describe(subject),
        diff.count == 1 and "differs" or "differ"
    )
    local remarks = { { "first", tostring(diff.first) } }
    remarks[2] = diff.count > 1 and { "worst", tostring(diff.worst) } or nil
    return {
        kind = "mismatch",
        headline = headline,
        count = diff.count,
        target = subject,
        remarks = remarks,
    }
end

local function needs_explaining(raws)
    for _, raw in ipairs(raws) do
        if raw.kind == "out-of-bounds" or raw.kind == "race" then
            return true
        end
    end
    return false
end

---@return gridsh.Draft[] drafts, gridsh.Cover[] covers, string[] unjudged, number milliseconds
local function examine(plan, expectations, maps)
    local wider = plan.kernel.has_vector_accesses and vector_faults(plan, maps) or {}
    local session <close> = plan.call:begin_check(plan.geometry, plan.config.timeout, maps, false)
    local raws, limits, milliseconds = session:run()
    local notes, withheld = unjudged.list(raws, limits)
    local covers, gaps = take_coverage(plan, session, withheld)
    local mismatches = {}
    for _, expectation in ipairs(expectations) do
        mismatches[#mismatches + 1] = draft_mismatch(plan, expectation)
    end

    local races, traces, wanted = {}, {}, {}
    for _, gap in ipairs(gaps) do
        wanted[gap.target.param] = true
    end
    if gaps[1] or needs_explaining(raws) then
        races, traces = session:investigate(wanted)
    end
    local drafts = lists.append(faults.draft(plan, merge(raws, wider, races, withheld)), gaps)
    causes.explain(plan, drafts, traces, limits.barrier_lines)
    return lists.append(drafts, mismatches), covers, notes, milliseconds
end

local function has_gaps(drafts)
    for _, draft in ipairs(drafts) do
        if draft.kind == "unwritten" then
            return true
        end
    end
    return false
end

---@param plan gridsh.Plan
---@return gridsh.Report
function check.run(plan)
    if plan.config.raw then
        errors.refuse("check: a raw launch cannot be checked; leave out `raw`")
    end
    local expectations = expected.list(plan)
    local drafts, covers, fields = {}, {}, { findings = {} }
    local is_allowed, refusal = pcall(plan.call.check_limits, plan.call, plan.geometry)
    ---@cast refusal gridsh.Error
    local maps = is_allowed and records_of(plan) or {}
    if is_allowed then
        drafts, covers, fields.unjudged, fields.kernel_ms = examine(plan, expectations, maps)
    elseif errors.is_error(refusal) and refusal.kind == "bad-launch" then
        drafts[1] = dimensions.refused(plan, refusal)
        fields.unjudged = { "what the kernel does, since it cannot be launched" }
    else
        error(refusal, 0)
    end

    drafts[#drafts + 1] = dimensions.unused(plan, has_gaps(drafts))
    if is_allowed then
        trial.vet(plan, drafts, maps, fields.kernel_ms)
    end
    for i, draft in ipairs(drafts) do
        fields.findings[i] = finding.finish(plan.kernel, draft)
    end
    return report.new(fields, geometry.as_cuda(plan.kernel.name, plan.geometry), covers)
end

return check
