-- Which causes are tried for each kind of finding, and on which sites. A wrong explanation is worse
-- than none, so the most specific comes first, and a finding may well end up without one.
local accessors = require "gridsh.check.causes.accessors"
local aliases = require "gridsh.check.causes.aliases"
local alignment = require "gridsh.check.causes.alignment"
local allocation = require "gridsh.check.causes.allocation"
local carving = require "gridsh.check.causes.carving"
local centring = require "gridsh.check.causes.centring"
local collectives = require "gridsh.check.causes.collectives"
local extent = require "gridsh.check.causes.extent"
local flat = require "gridsh.check.flat"
local lists = require "gridsh.util.lists"
local loops = require "gridsh.check.causes.loops"
local model = require "gridsh.check.model"
local neighbours = require "gridsh.check.causes.neighbours"
local order = require "gridsh.check.causes.order"
local protocols = require "gridsh.check.causes.protocols"
local rounds = require "gridsh.check.causes.rounds"
local rows = require "gridsh.check.causes.rows"
local sharing = require "gridsh.check.causes.sharing"
local site = require "gridsh.check.site"
local storage = require "gridsh.check.causes.storage"
local stride = require "gridsh.check.causes.stride"
local tables = require "gridsh.util.tables"
local tensor_cores = require "gridsh.check.causes.tensor_cores"
local variables = require "gridsh.check.causes.variables"
local volume = require "gridsh.check.causes.volume"

local causes = {}

local MOST_CAUSES = 2

---@class gridsh.Evidence
---@field plan gridsh.Plan
---@field traces gridsh.RuntimeRecord[]
---@field barrier_lines integer[]
---@field findings gridsh.Finding[]
---@field record_of table<gridsh.Finding, gridsh.RuntimeRecord>
---@field sites table<gridsh.RuntimeRecord, gridsh.Site> by trace, made when first wanted
---@field shapes table<string, integer[]> by name: those inferred for flat arrays

---All the sites of a flat array have a say in its shape, so they are made together.
local function make_sites(evidence, trace)
    local first = site.new(evidence.plan, trace)
    local sites = { first }
    local peers = lists.filter(evidence.traces, function(other)
        return other.region.canonical == trace.region.canonical
    end)
    for _, other in ipairs(flat.is_flat(first.target) and peers or {}) do
        if other ~= trace then
            table.insert(sites, site.new(evidence.plan, other))
        end
    end
    local layout = flat.infer(evidence.plan, first.target, sites)
    for _, at in ipairs(sites) do
        evidence.sites[at.trace], at.peers = at, peers
        if layout then
            at:assume(layout)
            evidence.shapes[at.target.name] = flat.shape(layout)
        end
    end
end

---@return gridsh.Site[]
local function sites_where(evidence, is_wanted)
    local sites = {}
    for _, trace in ipairs(evidence.traces) do
        if is_wanted(trace) then
            if not evidence.sites[trace] then
                make_sites(evidence, trace)
            end
            table.insert(sites, evidence.sites[trace])
        end
    end
    return sites
end

local function sites_of_line(evidence, record)
    return sites_where(evidence, function(trace)
        return trace.region.number == record.region.number and trace.line == record.line
    end)
end

local function wrong_step(at)
    if at.model and math.abs(at.model.base) >= at.target.bytes then
        return nil -- no step makes up for a start that far outside
    end
    return stride.varying(at)
        or volume.wrong_steps(at)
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

local function records_like(evidence, kind, region)
    local records = {}
    for _, found in ipairs(evidence.findings) do
        local record = evidence.record_of[found]
        if found.kind == kind and record.region.canonical == region.canonical then
            table.insert(records, record)
        end
    end
    return records
end

local function passes_an_end(trace, subject)
    return trace.offsets[1] < 0 or trace.offsets[2] + trace.size > subject.bytes
end

local function leaves_memory(trace, subject)
    local is_padded = subject.array and subject.array.bytes < subject.bytes
    return is_padded or passes_an_end(trace, subject)
end

---The sites of a line that can have gone outside, with the one that the message quotes first.
local function stray_sites(evidence, record, subject)
    local quoted, others = {}, {}
    local sites = sites_where(evidence, function(trace)
        local is_here = trace.region.number == record.region.number and trace.line == record.line
        return is_here and leaves_memory(trace, subject)
    end)
    for _, at in ipairs(sites) do
        local lowest, highest = table.unpack(at.trace.offsets)
        table.insert(lowest <= record.offset and record.offset <= highest and quoted or others, at)
    end
    return lists.append(quoted, others)
end

local function cause_of_stray(at)
    return storage.offset_pointer(at)
        or storage.indexed_by_block(at)
        or storage.small_tile(at)
        or wrong_step(at)
        or extent.reversed(at)
        or allocation.without_sizeof(at)
        or extent.overrun(at)
        or neighbours.over_edge(at)
        or allocation.too_small(at)
end

local function stray_by_addresses(evidence, found, record)
    local subject = found.memory
    if subject.space == "const" and record.has_writes then
        return { storage.constant_write(subject) }
    elseif record.subscripts[1] then
        return { rows.explain(evidence.plan, found, record, sites_of_line(evidence, record)) }
    end
    local outside = records_like(evidence, found.kind, record.region)
    if subject.space == "local" or subject.space == "const" then
        local plain = storage.wrapped_index(subject, record) or storage.one_beyond(subject, record)
        return plain and { plain }
            or one_of_each(sites_of_line(evidence, record), variables.overrun)
    elseif subject.is_dynamic then
        local carved = one_of_each(sites_of_line(evidence, record), carving.offset_in_bytes)[1]
        local cause = carved or storage.dynamic_shared(evidence.plan, subject, outside)
        if cause then
            return { cause }
        end
    end
    local sites, cause_at, is_guard_enough = stray_sites(evidence, record, subject), {}, true
    for _, at in ipairs(sites) do
        cause_at[at] = cause_of_stray(at)
        if passes_an_end(at.trace, subject) and not (cause_at[at] and cause_at[at].guard) then
            is_guard_enough = false
        end
    end
    local by_site = one_of_each(sites, function(at)
        local cause = cause_at[at]
        return cause and (is_guard_enough or not cause.guard) and cause
    end)
    if by_site[1] then
        return by_site
    end
    local plain = storage.wrapped_index(subject, record) or storage.one_beyond(subject, record)
    return plain and { plain } or one_of_each(sites, extent.displaced)
end

local EXPLAIN = {}

EXPLAIN["out-of-bounds"] = function(evidence, found, record)
    if found.is_not_shared then
        return { tensor_cores.of_global_pointer(found) }
    end
    local explanations = found.bad_axis and { accessors.explain(evidence.plan, found) }
        or stray_by_addresses(evidence, found, record)
    explanations[1] = centring.from_below_zero(evidence.plan.kernel, found, explanations[1])
    return explanations
end

EXPLAIN["missing-wait"] = function(_, found)
    return { tensor_cores.of_copy(found) }
end

function EXPLAIN.misaligned(evidence, found, record)
    if found.tile_stride then
        return { tensor_cores.of_tile(found) }
    end
    local plain = alignment.of_surface(evidence.plan.kernel, found.memory, record)
        or alignment.of_start(found.memory, record)
    if plain then
        return { plain }
    end
    local own = record.traces and tables.merged(evidence, { traces = record.traces }) or evidence
    return one_of_each(sites_of_line(own, record), function(at)
        return alignment.of_index(at, record)
    end)
end

function EXPLAIN.uninitialized(evidence, found, record)
    local is_raced = lists.any(records_like(evidence, "race", record.region), function(race)
        local is_written_above = race.line and found.line and race.line < found.line
        return found.memory.space == "shared" or is_written_above
    end)
    return { storage.starts_unwritten(found.memory, record, is_raced) }
end

local function race_by_addresses(evidence, race)
    local reads = sites_where(evidence, function(trace)
        return trace.region.canonical == race.region.canonical and not trace.writes
    end)
    local writes = sites_where(evidence, function(trace)
        local is_here = trace.region.canonical == race.region.canonical and trace.line == race.line
        return is_here and trace.writes
    end)
    local overlap = race.region.is_dynamic
        and carving.overlap(sites_where(evidence, function(trace)
            return trace.region.canonical == race.region.canonical and trace.writes
        end))
    if overlap then
        return { overlap }
    elseif race.is_atomic and race.other and not race.other.writes then
        local test = order.test_before_atomic(race)
        return test and { test }
            or one_of_each(writes, function(at)
                return sharing.read_among_atomics(at, race, reads, evidence.barrier_lines)
            end)
    elseif race.is_atomic then
        return {}
    end
    local is_used = race.other and (race.other.is_atomic or not race.other.writes)
    return one_of_each(writes, function(at)
        local in_index = loops.wrong_start(at)
            or sharing.missing_index(at, reads)
            or loops.wrong_step(at)
        local is_one_writer = not sharing.overlaps(at)
        if in_index or (is_one_writer and is_used) then
            return in_index or sharing.used_by_another(at, race, reads, evidence.barrier_lines)
        end
        return storage.small_tile(at)
            or wrong_step(at)
            or extent.overrun(at, true)
            or not is_one_writer and sharing.common_element(at, reads)
    end)
end

function EXPLAIN.race(evidence, found, race)
    local of_journal = order.of_journal(evidence.plan, race)
    if of_journal then
        -- Older compilers keep an empty `if`, so the journal takes its test for a wait.
        if of_journal[1] and of_journal[1].id == "missing-lock" then
            of_journal[1] = protocols.idle_lock(evidence.plan.kernel, of_journal[1])
        end
        return of_journal
    end
    local of_protocol = protocols.of_race(evidence, found, race)
    local explanations = of_protocol and { of_protocol } or race_by_addresses(evidence, race)
    local reused = collectives.reused_storage(evidence, found, race)
    if reused then
        reused.otherwise, explanations[1] = explanations[1], reused
    elseif not race.is_atomic then
        explanations[1] = protocols.idle_lock(evidence.plan.kernel, explanations[1])
    end
    explanations[1] = explanations[1] or rounds.missing_barrier(evidence.plan.kernel, found, race)
    return explanations
end

---Every site that writes the array has to fall short in the same way.
function EXPLAIN.unwritten(evidence, found)
    local writes = sites_where(evidence, function(trace)
        return trace.region.slot == found.memory.slot and trace.writes
    end)
    local of_all_sites = storage.before_pointer(found.memory, writes)
        or writes[1] and storage.channels(writes, found.count)
    if of_all_sites then
        return { of_all_sites }
    end
    local agreed
    for _, at in ipairs(writes) do
        at.is_only_write = #writes == 1
        local cause = loops.wrong_start(at)
            or wrong_step(at)
            or sharing.missing_index(at, {})
            or at.is_only_write and loops.wrong_step(at)
            or loops.unused_counter(at)
            or extent.reversed(at)
            or extent.shortfall(at)
        if not cause or (agreed and cause.id ~= agreed.id) then
            return {}
        end
        agreed = agreed or cause
    end
    return { agreed }
end

local IS_ABOUT_INDEX = { ["out-of-bounds"] = true, unwritten = true }

---If one step of an index spans the whole array, as in a single row, a wrong bound and a wrong step
---give the same addresses. A failure that `test` has shrunk is often like that.
local function is_too_small_to_tell(evidence, found)
    local a = IS_ABOUT_INDEX[found.kind] and found.memory and found.memory.array
    local sites = sites_where(evidence, function(trace)
        return a and a.size > 1 and trace.region.slot == found.memory.slot
    end)
    return lists.any(sites, function(at)
        return lists.any(at.model and at.model.terms or {}, function(term)
            return term.role == "grid" and term.step == a.bytes and not model.is_unguarded(term)
        end)
    end)
end

local function in_kernel_order(a, b)
    if a.variant ~= b.variant then
        return a.variant < b.variant
    end
    return a.region.number < b.region.number
end

---Gives each finding its explanations.
---@param plan gridsh.Plan
---@param findings gridsh.Finding[]
---@param record_of table<gridsh.Finding, gridsh.RuntimeRecord>
---@param traces gridsh.RuntimeRecord[]
---@param barrier_lines integer[]
function causes.explain(plan, findings, record_of, traces, barrier_lines)
    table.sort(traces, in_kernel_order)
    local evidence = { plan = plan, traces = traces, findings = findings, sites = {}, shapes = {} }
    evidence.record_of, evidence.barrier_lines = record_of, barrier_lines
    for _, found in ipairs(findings) do
        local of_alias = found.names and aliases.cause(found) or aliases.behind(evidence, found)
        if of_alias then
            found.explanations = { of_alias }
        elseif EXPLAIN[found.kind] and not is_too_small_to_tell(evidence, found) then
            found.explanations = EXPLAIN[found.kind](evidence, found, record_of[found])
        end
    end
    for _, found in ipairs(findings) do
        found.inferred_shape = found.inferred_shape
            or found.memory and evidence.shapes[found.memory.name]
    end
end

return causes
