-- What a check could not follow, and so which kinds of finding it has to hold back.
local far_headers = require "gridsh.check.far_headers"
local faults = require "gridsh.launch.faults"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local warp_calls = require "gridsh.check.warp_calls"

local unjudged = {}

local MOST_LINES = 5

local BY_KIND = {
    ["gave-up"] = {
        "what some threads would have done after their first million bad accesses",
        { "unwritten", "uninitialized" },
    },
}

-- By the kind of a record that has a line: what is not judged there.
local BY_LINE = {
    ["doubtful-wait"] = "whether an asynchronous copy has landed before its use%s. After the wait for "
        .. "it, only a flag or a barrier for part of a block or warp can have ordered the two",
    ["lost-origin"] = "which array a pointer belongs to%s. The pointer was kept in memory, and has "
        .. "crossed from one array into another",
    ["lost-local"] = "the bounds of a local array%s, which is reached through a pointer that was kept "
        .. "in memory, such as a lambda's capture",
}

---@param is_line table<integer, boolean>
---@return string place such as " on lines 3 and 8"
local function on_lines(is_line)
    local lines = lists.sorted_keys(is_line)
    local listed = lists.map(lists.slice(lines, 1, math.min(#lines, MOST_LINES)), tostring)
    if #lines > MOST_LINES then
        table.insert(listed, "others")
    end
    return lines[1] and (" on line%s %s"):format(lines[2] and "s" or "", format.list(listed)) or ""
end

local function add(result, text, kinds)
    if not result.seen[text] then
        result.seen[text] = true
        table.insert(result.notes, text)
    end
    for _, kind in ipairs(kinds or {}) do
        result.withheld[kind] = true
    end
end

local function add_blind_spot(result, spot)
    local what = ("the accesses of `%s`%s"):format(
        spot.instruction,
        spot.line and " on line " .. spot.line or ""
    )
    if spot.may_write then
        local kinds = { "unwritten", "uninitialized", "race" }
        add(result, what .. ", and so races, unwritten elements and reads of them", kinds)
    else
        add(result, what)
    end
end

local ENDS_THREAD = { ["outside-mask"] = true, ["barrier-count"] = true }

---Lanes that a GPU has missed may have been kept away only if they have a barrier to wait at.
local function add_meetings(result, records, limits)
    local missed
    for _, record in ipairs(records) do
        if record.meeting and ENDS_THREAD[record.meeting.fault] then
            local text = "what threads would have done after a wrong mask or count, which ends them"
            add(result, text, { "unwritten", "uninitialized" })
        elseif warp_calls.is_fault(record) then
            local text =
                "what threads would have done from a faulty call of the tensor cores onwards"
            add(result, text, { "unwritten", "uninitialized" })
        elseif record.meeting and record.meeting.fault == "part-of-grid" then
            local text = "races and reads of unwritten memory, since some threads miss grid.sync()"
            add(result, text, { "race", "uninitialized" })
        elseif record.kind == "missed-lanes" then
            missed = missed or {}
            missed[record.line or 0] = record.line and true
        end
    end
    if missed and (limits.barrier_lines[1] or limits.has_named_barriers) then
        local text = "whether the lanes that are missing from the mask%s have exited, or wait at a "
            .. "barrier; `gridsh --device cpu` judges that"
        add(result, text:format(on_lines(missed)))
    end
end

local function add_by_line(result, records)
    local lines_of = {}
    for _, record in ipairs(records) do
        if BY_LINE[record.kind] then
            lines_of[record.kind] = lines_of[record.kind] or {}
            lines_of[record.kind][record.line or 0] = record.line and true
        end
    end
    for kind, lines in pairs(lines_of) do
        add(result, BY_LINE[kind]:format(on_lines(lines)))
    end
end

---Whether a write that was skipped leaves unwritten what it was meant to fill.
local function is_lost_shared_write(record)
    local is_misaligned = record.kind == "misaligned" and record.region.space == "shared"
    return record.writes and (is_misaligned or faults.takes_for_shared(record))
end

---@param records gridsh.RuntimeRecord[]
---@param limits gridsh.Limits
---@param verdict gridsh.RaceVerdict
---@return string[] notes
---@return table<string, boolean> withheld the kinds that could be false alarms
function unjudged.list(records, limits, verdict)
    local result = { notes = {}, withheld = {}, seen = {} }
    for _, record in ipairs(records) do
        if BY_KIND[record.kind] then
            add(result, table.unpack(BY_KIND[record.kind]))
        elseif is_lost_shared_write(record) then
            local text =
                "reads of unwritten memory, since some writes to shared memory were skipped"
            add(result, text, { "uninitialized" })
        end
    end
    for _, spot in ipairs(limits.blind_spots) do
        add_blind_spot(result, spot)
    end
    if limits.has_cluster_barriers then
        add(
            result,
            "races, since the kernel has barriers for a cluster",
            { "race", "uninitialized" }
        )
    end
    if limits.loses_copies then
        add(
            result,
            "whether asynchronous copies are waited for, since the kernel has an mbarrier, as in "
                .. "cuda::barrier or a cuda::pipeline for a whole block"
        )
    end
    if verdict.is_partial then
        add(
            result,
            "races in part of the run. The kernel orders its threads by flags, locks, grid.sync() or "
                .. "barriers for part of a block, and does so too often to be followed: check a smaller launch"
        )
    end
    if limits.has_lockstep_warps and (limits.barrier_lines[1] or limits.has_named_barriers) then
        add(
            result,
            "barriers that only part of a warp reaches, which are undefined on a card before "
                .. "compute capability 7.0; `gridsh --device cpu` judges them"
        )
    end
    if limits.loses_local_marks then
        add(
            result,
            "unset values in local arrays and structs, since a thread uses alloca or over 32 KiB of stack"
        )
    end
    add_by_line(result, records)
    add_meetings(result, records, limits)
    if limits.doubtful_copies then
        local text = "whether the struct that is copied%s has an unwritten member, where that cannot "
            .. "be told from its padding"
        add(result, text:format(on_lines(limits.doubtful_copies)))
    end
    if limits.last_line then
        local text = "which line a fault is on, from line %d onwards: the kernel has too many"
        add(result, text:format(limits.last_line))
    end
    if limits.allocates then
        add(result, "accesses to memory from malloc or new")
    end
    if #records >= limits.finding_slots then
        add(result, "faults beyond the first " .. format.count(limits.finding_slots))
    end
    table.sort(result.notes)
    return result.notes, result.withheld
end

---Adds notes on the kernel's inner subscripts and unset variables that have no marker.
---@param notes string[]
---@param kernel gridsh.Kernel
---@param session gridsh.Check
function unjudged.add_unmarked(notes, kernel, session)
    local unit, header = kernel.unit, far_headers.first_unmarked(kernel)
    if header then
        local text =
            "inner indices and unset variables in headers that are not beside the source, such as %s"
        table.insert(notes, text:format(header))
    end
    local variable
    for _, unmarked in ipairs(unit.unmarked_locals) do
        if unmarked.function_name then
            local text = "the result of `%s`, which may end without `return`"
            table.insert(notes, text:format(unmarked.function_name))
        else
            variable = variable or unmarked
        end
    end
    if variable then
        local text =
            "whether every variable that is declared without a value, such as `%s`, is set before it is used"
        table.insert(notes, text:format(variable.name))
    end
    local has_code, lines, has_others = unit.unmarked[1] and session:lines(), {}, false
    for _, subscript in ipairs(unit.unmarked) do
        if subscript.is_indirect then
            has_others = true
        elseif has_code[subscript.line] then
            lines[subscript.line] = true
        end
    end
    if has_others or next(lines) then
        local text = "inner indices, such as the x of tile[y][x]%s: only the whole array is tested"
        table.insert(notes, text:format(has_others and "" or "," .. on_lines(lines)))
    end
end

return unjudged
