-- Which causes are tried for each kind of finding, and on which sites. A wrong explanation is worse
-- than none, so the most specific comes first, and a finding may well end up without one.
local extent = require "gridsh.check.causes.extent"
local lists = require "gridsh.lists"
local sharing = require "gridsh.check.causes.sharing"
local site = require "gridsh.check.site"
local storage = require "gridsh.check.causes.storage"
local stride = require "gridsh.check.causes.stride"
local window = require "gridsh.check.causes.window"

local causes = {}

local MOST_CAUSES = 2

---@class gridsh.Evidence
---@field plan gridsh.Plan
---@field traces gridsh.RawFinding[]
---@field barrier_lines integer[]
---@field drafts gridsh.Draft[]
---@field sites table<gridsh.RawFinding, gridsh.Site> by trace, made when first wanted

---@return gridsh.Site[]
local function sites_where(evidence, is_wanted)
    local sites = {}
    for _, trace in ipairs(evidence.traces) do
        if is_wanted(trace) then
            evidence.sites[trace] = evidence.sites[trace] or site.new(evidence.plan, trace)
            table.insert(sites, evidence.sites[trace])
        end
    end
    return sites
end

local function in_steps(at)
    return stride.varying(at)
        or stride.of_array(at)
        or stride.transposed(at)
        or stride.of_blocks(at)
end

local function one_of_each(sites, explain)
    local found, seen = {}, {}
    for _, at in ipairs(sites) do
        local cause = explain(at)
        if cause and not seen[cause.id] and #found < MOST_CAUSES then
            seen[cause.id] = true
            table.insert(found, cause)
        end
    end
    return found
end

local function raws_like(evidence, kind, region)
    local raws = {}
    for _, draft in ipairs(evidence.drafts) do
        if draft.kind == kind and draft.raw.region.canonical == region.canonical then
            table.insert(raws, draft.raw)
        end
    end
    return raws
end

local function leaves_memory(trace, subject)
    local is_padded = subject.array and subject.array.bytes < subject.bytes
    return is_padded or trace.offsets[1] < 0 or trace.offsets[2] + trace.size > subject.bytes
end

---The sites of a line that can have gone outside, with the one that the message quotes first.
local function stray_sites(evidence, raw, subject)
    local quoted, others = {}, {}
    local sites = sites_where(evidence, function(trace)
        local is_here = trace.region.number == raw.region.number and trace.line == raw.line
        return is_here and leaves_memory(trace, subject)
    end)
    for _, at in ipairs(sites) do
        local lowest, highest = table.unpack(at.trace.offsets)
        table.insert(lowest <= raw.offset and raw.offset <= highest and quoted or others, at)
    end
    return lists.append(quoted, others)
end

local EXPLAIN = {}

EXPLAIN["out-of-bounds"] = function(evidence, draft)
    local raw, subject = draft.raw, draft.target
    local outside = raws_like(evidence, draft.kind, raw.region)
    local too_small = subject.is_dynamic and storage.dynamic_shared(evidence.plan, subject, outside)
    if too_small then
        return { too_small }
    end
    local found = one_of_each(stray_sites(evidence, raw, subject), function(at)
        return storage.offset_pointer(at)
            or storage.indexed_by_block(at)
            or storage.small_tile(at)
            or in_steps(at)
            or extent.overrun(at)
            or window.over_edge(at)
    end)
    if found[1] then
        return found
    end
    local by_index = storage.wrapped_index(subject, raw) or storage.one_beyond(subject, raw)
    return { by_index }
end

function EXPLAIN.misaligned(_, draft)
    return { storage.ragged_rows(draft.target, draft.raw) }
end

function EXPLAIN.uninitialized(evidence, draft)
    local is_raced = false
    for _, race in ipairs(raws_like(evidence, "race", draft.raw.region)) do
        local is_written_above = race.line and draft.line and race.line < draft.line
        is_raced = is_raced or draft.target.space == "shared" or is_written_above or false
    end
    return { storage.starts_unwritten(draft.target, draft.raw, is_raced) }
end

function EXPLAIN.race(evidence, draft)
    local race = draft.raw
    local reads = sites_where(evidence, function(trace)
        return trace.region.canonical == race.region.canonical and not trace.writes
    end)
    local writes = sites_where(evidence, function(trace)
        local is_here = trace.region.canonical == race.region.canonical and trace.line == race.line
        return is_here and trace.writes
    end)
    local is_used = race.rival and (race.rival.is_atomic or not race.rival.writes)
    return one_of_each(writes, function(at)
        local in_index = sharing.missing_index(at, reads) or sharing.short_loop(at)
        local is_one_writer = not sharing.overlaps(at)
        if in_index or (is_one_writer and is_used) then
            return in_index or sharing.used_by_another(at, race, reads, evidence.barrier_lines)
        end
        return storage.small_tile(at)
            or in_steps(at)
            or extent.into_next_row(at)
            or not is_one_writer and sharing.common_element(at, reads)
    end)
end

---Every site that writes the array has to fall short in the same way.
function EXPLAIN.unwritten(evidence, draft)
    local writes = sites_where(evidence, function(trace)
        return trace.region.param == draft.target.param and trace.writes
    end)
    local of_all_sites = storage.before_pointer(draft.target, writes)
        or writes[1] and storage.channels(writes, draft.count)
    if of_all_sites then
        return { of_all_sites }
    end
    local agreed
    for _, at in ipairs(writes) do
        at.is_only_write = #writes == 1
        local cause = in_steps(at) or sharing.missing_index(at, {}) or extent.shortfall(at)
        if not cause or (agreed and cause.id ~= agreed.id) then
            return {}
        end
        agreed = agreed or cause
    end
    return { agreed }
end

local function in_kernel_order(a, b)
    if a.variant ~= b.variant then
        return a.variant < b.variant
    end
    return a.region.number < b.region.number
end

---Gives each draft its causes.
---@param plan gridsh.Plan
---@param drafts gridsh.Draft[]
---@param traces gridsh.RawFinding[]
---@param barrier_lines integer[]
function causes.explain(plan, drafts, traces, barrier_lines)
    table.sort(traces, in_kernel_order)
    local evidence = { plan = plan, traces = traces, drafts = drafts, sites = {} }
    evidence.barrier_lines = barrier_lines
    for _, draft in ipairs(drafts) do
        if EXPLAIN[draft.kind] then
            draft.causes = EXPLAIN[draft.kind](evidence, draft)
        end
    end
end

return causes
