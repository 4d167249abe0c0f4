-- The message of a finding, rendered from the finding alone: a headline, the source lines
-- concerned, and labelled remarks.
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local shape = require "gridsh.util.shape"
local target = require "gridsh.launch.target"
local words = require "gridsh.util.words"

local message = {}

message.VERBS = {
    read = "reads",
    write = "writes",
    atomic = "atomically updates",
    reference = "passes a reference to",
}

local function remark(label, text)
    return format.paragraph(("  %-7s"):format(label .. ":"), text)
end

---A labelled paragraph below a headline.
---@type fun(label: string, text: string): string
message.remark = remark

local function position(indices, extents)
    local count = extents[3] > 1 and 3 or extents[2] > 1 and 2 or 1
    return (count == 1 and "%s" or "(%s)"):format(table.concat(indices, ",", 1, count))
end

---@param launch gridsh.Geometry
---@param side {block: integer[], thread: integer[]}
---@return string name such as "thread (1,0) of block 3"
function message.thread_name(launch, side)
    local thread = position(side.thread, launch.block)
    return ("thread %s of block %s"):format(thread, position(side.block, launch.grid))
end

---@param line integer
---@param source string
---@return string
function message.quote(line, source)
    return ("%5d | %s"):format(line, source)
end

local function who(found, side)
    return message.thread_name(found.geometry, side)
end

local function on_line(side)
    return side.line and " on line " .. side.line or ""
end

local function first_access(found)
    local memory = found.memory
    local place, bad = target.locate(memory, found.offset, found.size), found.bad_index
    if bad then
        place = ("`%s[%d]`"):format(bad.row, bad.index)
    elseif found.accesses and found.size > memory.element_bytes and memory.bytes > 0 then
        place = ("%d bytes from %s"):format(found.size, place)
    end
    return ("%s %s %s"):format(who(found, found), message.VERBS[found.access], place)
end

local function count_accesses(found)
    return format.list(lists.map(found.accesses, function(each)
        return format.counted(each.count, each.access)
    end))
end

local function count_elements(found)
    local described = target.describe(found.memory)
    if found.memory.is_scalar then
        return described .. (found.count > 1 and (", in %d blocks"):format(found.count) or "")
    end
    local grid = found.geometry.grid
    local is_sum = found.memory.space == "shared" and grid[1] * grid[2] * grid[3] > 1
    local counted = format.counted(found.count, "element")
    return ("%s of %s%s"):format(counted, described, is_sum and " over all blocks" or "")
end

local function share_of_array(found)
    local share = format.of_elements(found.count, found.memory.array.size)
    return ("%s of %s"):format(share, target.describe(found.memory))
end

local function where_outside_row(bad, memory)
    local side = bad.indices
            and (bad.indices[2] < 0 and "before the start of" or bad.indices[1] >= 0 and "past the end of")
        or "outside"
    if memory.space == "none" or memory.space == "stack" then
        return ("%s `%s`"):format(side, bad.row)
    end
    local part = bad.indices and (bad.is_member and "a member of " or "a row of ") or ""
    return ("%s %s%s"):format(side, part, target.describe(memory))
end

local function where_outside(found)
    local memory, lowest, highest = found.memory, table.unpack(found.offsets)
    if memory.space == "const" and found.access ~= "read" then
        return "into the read-only"
    elseif memory.param and not memory.array then
        return "through the null pointer"
    elseif memory.bytes == 0 and not memory.is_dynamic then
        return "outside"
    elseif highest < 0 then
        return "before the start of"
    elseif lowest + found.size > memory.bytes then
        return "past the end of"
    elseif lowest >= 0 and highest < memory.bytes then
        return "in the row padding of"
    end
    return "outside"
end

local function limit_of(found)
    local memory, offset, bad = found.memory, found.offset, found.bad_index
    if bad then
        return ("; `%s` has %s"):format(bad.row, format.counted(bad.extent, "element"))
    elseif target.is_in_padding(memory, offset) then
        return "; a row has " .. format.counted(memory.array.width, "column")
    elseif
        offset < 0
        or offset + found.size <= memory.bytes
        or memory.bytes < memory.element_bytes
    then
        return ""
    end
    local last = target.locate(memory, target.last_offset(memory), memory.element_bytes)
    if last:find("^`") and not memory.is_scalar then
        return "; the last is " .. last
    end
    return ("; %s ends at %s"):format(
        memory.arg and memory.name or "it",
        last:gsub("^element ", "")
    )
end

---By kind: a function that returns a finding's headline, and then any remarks.
---@type table<string, fun(found: gridsh.Finding): string, ...>
local WORDING = {}

local function outside_axis(found, bad)
    local lowest, highest = table.unpack(bad.indices or { -1, 0 })
    local side = highest < 0 and "before the start of" or lowest >= 0 and "past the end of"
    local place = bad.indices and ("%s axis %d of"):format(side or "outside", bad.axis) or "outside"
    local first = ("%s %s index %s%s of axis %d; `%s.size(%d)` is %s"):format(
        who(found, found),
        message.VERBS[found.access],
        format.count(bad.index),
        bad.is_capped and " or beyond" or "",
        bad.axis,
        found.arg,
        bad.axis,
        format.count(bad.extent)
    )
    return ("%s %s %s"):format(count_accesses(found), place, target.describe(found.memory)),
        remark("first", first)
end

WORDING["out-of-bounds"] = function(found)
    if found.bad_axis then
        return outside_axis(found, found.bad_axis)
    elseif found.is_not_shared then
        local headline = "%s of %s as if it were shared memory"
        return headline:format(count_accesses(found), target.describe(found.memory)),
            remark("first", who(found, found))
    end
    local place = found.bad_index and where_outside_row(found.bad_index, found.memory)
        or ("%s %s"):format(where_outside(found), target.describe(found.memory))
    return ("%s %s"):format(count_accesses(found), place),
        remark("first", first_access(found) .. limit_of(found))
end

local function misaligned_tile(found)
    local headline = ("%s of a misaligned wmma tile in %s"):format(
        count_accesses(found),
        target.describe(found.memory)
    )
    local first = ("the warp of %s %s the tile at %s, with a leading dimension of %s"):format(
        who(found, found),
        message.VERBS[found.access],
        target.locate(found.memory, found.offset, found.size),
        format.counted(found.tile_stride, "byte")
    )
    local excess = ("; it starts %s past a multiple of %d"):format(
        format.counted(found.remainder, "byte"),
        found.alignment
    )
    return headline, remark("first", first .. (found.remainder > 0 and excess or ""))
end

WORDING["missing-wait"] = function(found)
    local other = assert(found.other)
    local first = ("%s%s; %s began to copy there%s"):format(
        first_access(found),
        on_line(found),
        who(found, other),
        on_line(other)
    )
    local headline = "%s is used while an asynchronous copy may still be writing it"
    return headline:format(target.describe(found.memory)), remark("first", first)
end

function WORDING.misaligned(found)
    if found.tile_stride then
        return misaligned_tile(found)
    end
    local headline = ("%s of %d bytes in %s at addresses that are no multiple of %d"):format(
        count_accesses(found),
        found.alignment,
        target.describe(found.memory),
        found.alignment
    )
    local excess = (", which is %s past a multiple"):format(format.counted(found.remainder, "byte"))
    return headline, remark("first", first_access(found) .. excess)
end

local USES =
    { memory = "stores it", address = "makes an address from it", branch = "branches on it" }

local function first_use(found, subject)
    local value = assert(found.value)
    local use = USES[value.use]:gsub("it$", subject)
    return remark(
        "first",
        ("%s %s%s"):format(who(found, found), use, on_line { line = value.use_line })
    )
end

local UNSET_VALUES = {
    ["local"] = "an unset local variable",
    lane = "a value shuffled from an absent lane",
    shared = "a value from unwritten shared memory",
}

WORDING["divide-by-zero"] = function(found)
    local operation = assert(found.value).is_remainder and "remainder" or "division"
    local headline = ("%s of the result of an integer %s by zero"):format(
        format.counted(found.count, "use"),
        operation
    )
    return headline, first_use(found, "the result")
end

function WORDING.uninitialized(found)
    if found.value then
        local name = found.value.name
        local unset = found.value.is_result and "a result that no `return` gave"
            or name and ("an unset value of `%s`"):format(name)
            or UNSET_VALUES[found.value.source]
        return ("%s of %s"):format(format.counted(found.count, "use"), unset),
            first_use(found, "the value")
    end
    local headline = count_elements(found) .. " read before being written"
    return headline, remark("first", first_access(found))
end

function WORDING.race(found)
    local first, other = first_access(found), found.other
    if other then
        local has_two_lines = other.line ~= found.line
        first = ("%s%s, and %s %s it%s; nothing orders them"):format(
            first,
            has_two_lines and on_line(found) or "",
            who(found, other),
            message.VERBS[other.access],
            has_two_lines and on_line(other) or ""
        )
    end
    return "threads clash on " .. count_elements(found), remark("first", first)
end

WORDING["shared-alias"] = function(found)
    local other = assert(found.other)
    local first = ("%s%s, and finds what was written to `%s`%s"):format(
        first_access(found),
        on_line(found),
        other.arg,
        on_line(other)
    )
    return ("`%s` and `%s` overwrite each other"):format(table.unpack(found.names)),
        remark("first", first)
end

local function is_lower_thread(a, b)
    local axis = a[3] ~= b[3] and 3 or a[2] ~= b[2] and 2 or 1
    return a[axis] < b[axis]
end

local function bad_meeting(found, meeting)
    local headline = "a warp's mask names lanes that do not come with it"
    local asked = ("passes the mask 0x%08x"):format(meeting.asked)
    if meeting.fault == "barrier-count" then
        headline = "a named barrier has a count that its block cannot give"
        asked = "asks for " .. format.counted(meeting.asked, "thread")
    elseif meeting.fault == "outside-mask" then
        headline = "a warp's mask leaves out lanes that make the call"
    end
    local place = found.other and found.other.line ~= found.line and on_line(found) or ""
    return headline, remark("first", ("%s %s%s"):format(who(found, found), asked, place))
end

local function part_of_grid(found, meeting)
    local x, y = table.unpack(found.geometry.block)
    local absent = { meeting.asked % x, meeting.asked // x % y, meeting.asked // x // y }
    local text = "%s calls it, but thread %s of that block ends without doing so"
    return "only part of a block calls grid.sync()",
        remark("first", text:format(who(found, found), position(absent, found.geometry.block)))
end

local function bad_warp_call(found, meeting)
    local alike, lowest_other = 0, nil
    for lane = geometry.WARP - 1, 0, -1 do
        alike = alike + (meeting.asked >> lane & 1)
        lowest_other = meeting.asked >> lane & 1 == 0 and lane or lowest_other
    end
    if meeting.fault ~= "part-of-warp" then
        local what = meeting.fault == "other-tile" and "pointer" or "leading dimension"
        local first = "%s passes one %s, and lane %d of its warp another"
        return ("the lanes of a warp pass different %ss to %s"):format(what, meeting.call),
            remark("first", first:format(who(found, found), what, lowest_other))
    end
    local first = ("%s calls it, with %d of the 32 lanes in all"):format(who(found, found), alike)
    if found.other then
        local other = "%s; %s comes to %s%s without them"
        first =
            other:format(first, who(found, found.other), meeting.other_call, on_line(found.other))
    end
    return "only part of a warp calls " .. meeting.call, remark("first", first)
end

WORDING["barrier-divergence"] = function(found)
    if found.meeting and found.meeting.call then
        return bad_warp_call(found, found.meeting)
    elseif found.meeting and found.meeting.fault == "part-of-grid" then
        return part_of_grid(found, found.meeting)
    elseif found.meeting then
        return bad_meeting(found, found.meeting)
    end
    local waits, other = {}, assert(found.other)
    -- The runtime's table may have had room for only one of the two threads.
    local is_other_first = found.thread
        and other.thread
        and is_lower_thread(other.thread, found.thread)
    for _, side in ipairs(is_other_first and { other, found } or { found, other }) do
        if side.thread then
            table.insert(waits, ("%s waits%s"):format(who(found, side), on_line(side)))
        end
    end
    local fault = found.line == other.line and "reach a barrier by different calls"
        or "wait at different barriers"
    local cure = "every thread of a block has to reach the same __syncthreads(). "
        .. "Move it out of the branch, or give the loop the same rounds in every thread."
    return "threads of one block " .. fault,
        remark("first", table.concat(waits, " while ")),
        remark("cure", cure)
end

local function halted(found, how)
    return format.counted(found.count, "thread") .. " " .. how, remark("first", who(found, found))
end

function WORDING.assert(found)
    local condition = found.condition
    return halted(
        found,
        condition and ("failed assert(%s)"):format(condition) or "failed an assert"
    )
end

function WORDING.trap(found)
    return halted(found, "reached a trap")
end

local TEXTURE_FAULTS = {
    handle = {
        "used a texture or a surface that does not exist",
        "its handle was never set, or it has been destroyed.",
    },
    ["float-read"] = {
        "fetched floats from a texture of integers",
        'fetch the array\'s own type, or pass a:texture{read = "float"} to have 8 or 16 bits scaled.',
    },
    ["integer-read"] = {
        "fetched integers from a texture that gives floats",
        "fetch float, float2 or float4.",
    },
    outside = {
        "went outside a surface",
        "it was at x = %d, y = %d, z = %d. Along x, a surface counts in bytes, and a layer is a z.",
    },
    ["no-cube"] = {
        "fetched from a cubemap that is not one",
        "a cubemap's array has six square faces for each cube, so its shape is 6 x n x n. If n "
            .. "is 4 or less, pass a:texture{channels = 1}.",
    },
}

WORDING["bad-texture"] = function(found)
    local how, note = table.unpack(TEXTURE_FAULTS[found.texture_fault])
    local headline, first = halted(found, how)
    return headline, first, remark("note", note:format(table.unpack(found.place or {})))
end

WORDING["not-cooperative"] = function(found)
    local headline, first = halted(found, "reached grid.sync() in a launch that is not cooperative")
    return headline,
        first,
        remark("cure", "launch it with cudaLaunchCooperativeKernel, and not with <<< >>>.")
end

WORDING["stack-overflow"] = function(found)
    return halted(found, "recursed too deeply")
end

function WORDING.unwritten(found)
    if found.is_untouched then
        local note = "no thread writes to it. If it is an input, fill it and make its pointer "
            .. "const; if not, look at the guards and the sizes that they test."
        return share_of_array(found), remark("note", note)
    end
    local extents = found.memory.array.shape
    local first = words.position(words.indices(extents, assert(found.element)))
    local last = words.position(words.indices(extents, found.last_element))
    local span = first == last and first or ("the first is %s, and the last %s"):format(first, last)
    return share_of_array(found), remark("where", span)
end

function WORDING.mismatch(found)
    local verb = found.count == 1 and "differs" or "differ"
    return ("%s %s from what was expected"):format(share_of_array(found), verb),
        remark("first", words.difference(found.first)),
        found.count > 1 and remark("worst", words.difference(found.worst)) or nil,
        found.where and remark("where", found.where)
end

WORDING["not-finite"] = function(found)
    local at = words.position(words.indices(found.memory.array.shape, found.element))
    local text = ("%s is %s. In %s, %s"):format(
        at,
        words.number(found.stored),
        who(found, found),
        table.concat(found.steps, ", and then ")
    )
    return ("%s %s NaN or infinite"):format(
        share_of_array(found),
        found.count == 1 and "is" or "are"
    ),
        remark("first", text)
end

WORDING["unused-dimension"] = function(found)
    return ("%s never reads %s"):format(found.kernel, format.list(found.unused, "or"))
end

WORDING["bad-launch"] = function(found)
    return found.refusal
end

local function wide_run_text(found)
    local first, wide = found.first, found.wide_run
    local value = words.number(wide.value, words.digits_for(first.b, first.difference, 6))
    local text = wide.is_as_before
            and "The kernel's own rounding is not the reason: run in doubles, it gives %s. "
        or "The kernel's own rounding is not the whole reason: run in doubles, it gives %s. "
    return text:format(value)
        .. "If the reference adds many floats one by one, it may be the imprecise one: work it out "
        .. "in doubles to see."
end

---Adds what the replay of a mismatch has shown, apart from causes.
---@param lines string[]
---@param found gridsh.Finding
function message.add_value_remarks(lines, found)
    local label = "from" ---@type string?
    for line in (found.formula or ""):gmatch("[^\n]+") do
        local subject = label and words.position(found.first.at) .. " = " or ""
        table.insert(
            lines,
            label and remark(label, subject .. line) or format.paragraph((" "):rep(9), line)
        )
        label = nil
    end
    if found.in_doubles then
        local text = "This is not rounding: the same steps in doubles give %s."
        table.insert(lines, remark("note", text:format(words.number(found.in_doubles))))
    elseif found.wide_run then
        table.insert(lines, remark("note", wide_run_text(found)))
    elseif found.replay_failure then
        table.insert(
            lines,
            remark("note", "The wrong elements could not be followed: " .. found.replay_failure)
        )
    end
end

---@param found gridsh.Finding
---@return string
function message.headline(found)
    return (WORDING[found.kind](found))
end

---Adds the source lines of one side or two, in their order.
---@param lines string[]
---@param first gridsh.Side
---@param second gridsh.Side?
function message.add_quotes(lines, first, second)
    if second and first.line and second.line < first.line then
        first, second = second, first
    end
    for _, side in ipairs { first, second } do
        if side.source then
            table.insert(lines, message.quote(side.line, side.source))
        end
    end
end

local function add_guard_remarks(lines, found)
    local notes, others = {}, found.guard.other_faults
    if found.guard.chose_launch then
        table.insert(lines, remark("with", geometry.as_cuda(found.kernel, found.geometry)))
    end
    if others > 0 then
        local verb = others > 1 and "were" or "was"
        table.insert(notes, ("There %s %s."):format(verb, format.counted(others, "other fault")))
    end
    if found.accesses then
        table.insert(notes, "Bad accesses were skipped. Run `check` on this launch for the cause.")
    end
    if found.guard.constant_write then
        local text = "Line %d writes to constant memory, which only the host can do, and the compiler "
            .. "has put a trap in its place."
        table.insert(notes, text:format(found.guard.constant_write))
    end
    if notes[1] then
        table.insert(lines, remark("note", table.concat(notes, " ")))
    end
end

---@param found gridsh.Finding
---@param repeats_causes boolean? an earlier message has given the same causes and launch
---@return string text which starts with the kind and a colon
function message.render(found, repeats_causes)
    local worded, other = { WORDING[found.kind](found) }, found.other
    local second = other and other.line and other.line ~= found.line and other or nil
    local place = found.line and not second and ", line " .. found.line or ""
    local lines = { format.paragraph(found.kind .. ": ", worded[1] .. place) }
    message.add_quotes(lines, found, second)
    table.move(worded, 2, #worded, #lines + 1, lines)
    if found.guard then
        add_guard_remarks(lines, found)
    end
    message.add_value_remarks(lines, found)
    if found.inferred_shape and (found.explanations[1] or found.where) and not repeats_causes then
        local text = "%s is flat, and was inferred to hold %s elements"
        local extents = shape.format(found.inferred_shape)
        table.insert(lines, remark("shape", text:format(found.memory.name, extents)))
    end
    for _, cause in ipairs(repeats_causes and { { text = "as above" } } or found.explanations) do
        table.insert(lines, remark("cause", cause.text))
    end
    if found.launch and not repeats_causes then
        table.insert(lines, remark("try", geometry.as_cuda(found.kernel, found.launch)))
    end
    return table.concat(lines, "\n")
end

return message
