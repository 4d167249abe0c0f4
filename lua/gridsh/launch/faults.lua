-- What the device runtime found, grouped and put into words. Guarded launches and check share this.
local format = require "gridsh.format"
local target = require "gridsh.check.target"

local faults = {}

local function position(indices, extents)
    local count = extents[3] > 1 and 3 or extents[2] > 1 and 2 or 1
    if count == 1 then
        return tostring(indices[1])
    end
    return "(" .. table.concat(indices, ",", 1, count) .. ")"
end

local function who(plan, raw)
    local thread = position(raw.thread, plan.geometry.block)
    return ("thread %s of block %s"):format(thread, position(raw.block, plan.geometry.grid))
end

---@param raw gridsh.RawFinding
---@return string "reads"
function faults.verb(raw)
    if raw.is_atomic and raw.reads and raw.writes then
        return "atomically updates"
    end
    return raw.writes and "writes" or "reads"
end

local function count_accesses(parts)
    local phrases = {}
    for i, raw in ipairs(parts) do
        local noun = raw.reads and raw.writes and "atomic" or raw.writes and "write" or "read"
        phrases[i] = format.counted(raw.count, noun)
    end
    return format.list(phrases)
end

local function side_of(subject, raw)
    local lowest, highest = raw.offsets[1], raw.offsets[2]
    if subject.param and not subject.array then
        return "through the null pointer"
    elseif subject.bytes == 0 and not subject.is_dynamic then
        return "outside"
    elseif highest < 0 then
        return "before the start of"
    elseif lowest + raw.size > subject.bytes then
        return "past the end of"
    elseif lowest >= 0 and highest < subject.bytes then
        return "in the row padding of"
    end
    return "outside"
end

local function limit_of(subject, raw)
    if target.is_in_padding(subject, raw.offset) then
        return "; a row has " .. format.counted(subject.array.width, "column")
    elseif raw.offset < 0 or subject.bytes < subject.element_bytes then
        return ""
    end
    local last = target.locate(subject, target.last_offset(subject))
    return ("; %s ends at %s"):format(
        subject.arg and subject.name or "it",
        (last:gsub("^element ", ""))
    )
end

local function access_of(plan, subject, raw)
    local place = target.locate(subject, raw.offset)
    local is_whole_access = raw.kind == "out-of-bounds" or raw.kind == "misaligned"
    if is_whole_access and raw.size > subject.element_bytes and subject.bytes > 0 then
        place = ("%d bytes from %s"):format(raw.size, place)
    end
    return ("%s %s %s"):format(who(plan, raw), faults.verb(raw), place)
end

---By kind: the headline and the remarks, from the group's lowest thread.
local WORDING = {}

WORDING["out-of-bounds"] = function(plan, subject, raw, parts)
    local headline = ("%s %s %s"):format(
        count_accesses(parts),
        side_of(subject, raw),
        target.describe(subject)
    )
    return headline, { { "first", access_of(plan, subject, raw) .. limit_of(subject, raw) } }
end

function WORDING.misaligned(plan, subject, raw, parts)
    local headline = ("%s of %d bytes in %s at addresses that are no multiple of %d"):format(
        count_accesses(parts),
        raw.alignment,
        target.describe(subject),
        raw.alignment
    )
    local excess = (", which is %s past a multiple"):format(format.counted(raw.remainder, "byte"))
    return headline, { { "first", access_of(plan, subject, raw) .. excess } }
end

local function count_elements(subject, count)
    if subject.is_scalar then
        return target.describe(subject) .. (count > 1 and (", in %d blocks"):format(count) or "")
    end
    return ("%s of %s"):format(format.counted(count, "element"), target.describe(subject))
end

function WORDING.uninitialized(plan, subject, raw)
    local headline = ("%s read before being written"):format(count_elements(subject, raw.count))
    return headline, { { "first", access_of(plan, subject, raw) } }
end

local function on_line(raw)
    return raw.line and " on line " .. raw.line or ""
end

function WORDING.race(plan, subject, raw)
    local headline = "threads clash on " .. count_elements(subject, raw.count)
    local rival = raw.rival
    local has_two_lines = rival and rival.line ~= raw.line
    local first = access_of(plan, subject, raw) .. (has_two_lines and on_line(raw) or "")
    if rival then
        first = ("%s, and %s %s it%s; nothing orders them"):format(
            first,
            who(plan, rival),
            faults.verb(rival),
            has_two_lines and on_line(rival) or ""
        )
    end
    return headline, { { "first", first } }
end

WORDING["barrier-divergence"] = function(plan, _, _, parts)
    local waits = {}
    for i, raw in ipairs(parts) do
        waits[i] = ("%s waits%s"):format(
            who(plan, raw),
            on_line { line = raw.is_later_site and raw.later_line or raw.line }
        )
    end
    local headline = "threads of one block wait at different barriers"
    if parts[1].line == parts[1].later_line then
        headline = "threads of one block reach a barrier by different calls"
    end
    local cure = "every thread of a block has to reach the same __syncthreads(). "
        .. "Move it out of the branch, or give the loop the same rounds in every thread."
    return headline, { { "first", table.concat(waits, " while ") }, { "cure", cure } }
end

local function halted(template)
    return function(plan, _, raw)
        local headline = template:format(format.counted(raw.count, "thread"), raw.condition)
        return headline, { { "first", who(plan, raw) } }
    end
end

function WORDING.assert(plan, subject, raw)
    local template = raw.condition and "%s failed assert(%s)" or "%s failed an assert"
    return halted(template)(plan, subject, raw)
end

WORDING.trap = halted("%s reached a trap")
WORDING["stack-overflow"] = halted("%s recursed too deeply")

local function group_key(raw)
    local where = raw.kind == "barrier-divergence" and raw.later_line
        or raw.region and raw.region.number
    return ("%s %s %s"):format(raw.kind, raw.line, where)
end

local function comes_first(a, b)
    if a.rank ~= b.rank then
        return a.rank < b.rank
    end
    return a.variant < b.variant -- a read before a write
end

local function draft_of(plan, parts)
    table.sort(parts, comes_first)
    local raw, count = parts[1], 0
    for _, part in ipairs(parts) do
        count = count + part.count
        raw.has_writes = raw.has_writes or part.writes
        if raw.offsets then
            raw.offsets[1] = math.min(raw.offsets[1], part.offsets[1])
            raw.offsets[2] = math.max(raw.offsets[2], part.offsets[2])
        end
    end
    local subject = raw.region and target.of(plan, raw)
    local headline, remarks = WORDING[raw.kind](plan, subject, raw, parts)
    local other_line = raw.later_line or raw.rival and raw.rival.line
    return {
        kind = raw.kind,
        headline = headline,
        remarks = remarks,
        count = count,
        line = raw.line,
        other_line = other_line ~= raw.line and other_line or nil,
        target = subject,
        raw = raw,
    }
end

local function in_source_order(a, b)
    if a.line ~= b.line then
        return (a.line or 0) < (b.line or 0)
    end
    return group_key(a.raw) < group_key(b.raw)
end

---One draft for each kind of fault, line and region. What is no fault of the kernel is left out.
---@param plan gridsh.Plan
---@param raws gridsh.RawFinding[]
---@return gridsh.Draft[]
function faults.draft(plan, raws)
    local groups, drafts = {}, {}
    for _, raw in ipairs(raws) do
        if WORDING[raw.kind] and raw.count > 0 and raw.rank then
            local key = group_key(raw)
            groups[key] = groups[key] or {}
            table.insert(groups[key], raw)
        end
    end
    for _, parts in pairs(groups) do
        table.insert(drafts, draft_of(plan, parts))
    end
    table.sort(drafts, in_source_order)
    return drafts
end

return faults
