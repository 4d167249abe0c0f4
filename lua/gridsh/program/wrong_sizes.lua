-- Why a copy, a memset or an allocation has the wrong size.
local buffers = require "gridsh.program.buffers"
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local mistakes = require "gridsh.program.mistakes"
local sites = require "gridsh.program.sites"

local wrong_sizes = {}

---A copy or a memset, as one of its buffers sees it.
---@class gridsh.HostTransfer
---@field call string
---@field site gridsh.CallSite
---@field span gridsh.Span
---@field host_bytes integer? from the host's pointer to the end of its memory, if that is known

local POINTER_BYTES = dtype.POINTER_BYTES
local TYPE_BYTES = {
    char = 1,
    bool = 1,
    unsignedchar = 1,
    short = 2,
    half = 2,
    int = 4,
    unsigned = 4,
    unsignedint = 4,
    float = 4,
    long = 8,
    longlong = 8,
    size_t = 8,
    double = 8,
}

---By call: the place of the size among its arguments.
local SIZE_ARGUMENT = {
    cublasGetVector = 2,
    cublasSetVector = 2,
    cudaMalloc = 2,
    cudaMallocManaged = 2,
    cudaMemcpy2D = 5,
    cudaMemcpy2DAsync = 5,
    cudaMemset2D = 4,
    cudaMemset2DAsync = 4,
}

local MOST_DEFINITIONS = 3

---A name stands for its definition if that leads to a sizeof, since the name then counts bytes.
local function with_definitions(run, site, text, depth)
    return (
        text:gsub("[%a_][%w_]*", function(name)
            local definition = depth < MOST_DEFINITIONS
                and name ~= "sizeof"
                and sites.definition(run, site, name)
            definition = definition and with_definitions(run, site, definition, depth + 1)
            return definition and definition:find("sizeof") and definition or name
        end)
    )
end

local function size_text(run, site, call)
    local text = sites.arguments(run, site, call)[SIZE_ARGUMENT[call] or 3] or ""
    return text:find("sizeof") and text or with_definitions(run, site, text, 0)
end

---In `n + 1 * sizeof(float)`, the size multiplies only the last term. A macro may hide the sum.
local function cure_of_bare_sum(run, site, text)
    local function has_bare_sum(part)
        return part:gsub("%b()", ""):gsub("%b[]", ""):gsub("%->", ""):find("[%w_][+-]") ~= nil
    end
    if text:find("sizeof.*sizeof") then
        return nil
    elseif has_bare_sum(text) then
        return "the sizeof multiplies only one term of the sum. Put the sum in parentheses."
    end
    for name in text:gsub("%b()", ""):gmatch("[%a_][%w_]*") do
        local definition, is_macro = sites.definition(run, site, name)
        if definition and is_macro and has_bare_sum(definition) then
            local cure = "`%s` stands for %s, so the sizeof multiplies only one term. Put that "
                .. "sum in parentheses in the #define."
            return cure:format(name, definition)
        end
    end
end

---How `given` bytes came to be written for `wanted`.
---@return string? cure
---@return boolean? is_sure the text of the call bears it out
local function cure_for(run, site, call, given, wanted, buffer)
    local text = size_text(run, site, call)
    local item, type_name = buffer.item_bytes, buffer.type_name
    local measured = text:match("sizeof%((.-)%)")
    local measured_bytes = measured
        and (TYPE_BYTES[measured] or measured:find("%*$") and POINTER_BYTES)
    if not (item and type_name) or given == wanted then
        return nil
    elseif measured_bytes and given * item == wanted * measured_bytes then
        return ("the elements are `%s`, so write sizeof(%s) for sizeof(%s)."):format(
            type_name,
            type_name,
            measured
        ),
            true
    elseif
        measured
        and not measured_bytes
        and measured ~= type_name
        and measured:find("^[%a_][%w_.>-]*$")
        and item ~= POINTER_BYTES
        and (given == POINTER_BYTES or given * item == wanted * POINTER_BYTES)
    then
        local cure =
            "sizeof(%s) is 8, the size of a pointer. Pass the number of elements times sizeof(%s)."
        return cure:format(measured, type_name), true
    elseif measured and site.source:find(measured .. ".data()", 1, true) then
        local cure = "sizeof(%s) is the size of the container, without its elements. Pass "
            .. "%s.size() * sizeof(%s)."
        return cure:format(measured, measured, type_name), true
    elseif measured and item > 1 and given < wanted and (wanted - given) % (item - 1) == 0 then
        return cure_of_bare_sum(run, site, text), false
    elseif not measured and given * item == wanted then
        local count = text:find("^[%w_.*]+$") and text or "the count"
        return ("%s counts bytes. Pass %s * sizeof(%s)."):format(call, count, type_name), false
    end
end

---What a transfer of only a part of a buffer has to say for itself.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@param transfer gridsh.HostTransfer
---@return gridsh.Reason reason
---@return string? cure
---@return boolean? is_sure
function wrong_sizes.of_short_transfer(run, buffer, transfer)
    local span, name = transfer.span, buffers.name(buffer)
    local given, wanted = span.width, span.rows > 1 and buffer.row_bytes or buffer.bytes
    local cure, is_sure
    if span.offset == 0 and (span.rows == 1 or buffer.pitch) then
        cure, is_sure = cure_for(run, transfer.site, transfer.call, given, wanted, buffer)
    end
    local covered = format.counted(given, "byte")
        .. (span.offset > 0 and " from byte " .. format.count(span.offset) or "")
    local whole = ("%s holds %s"):format(name, buffers.size(buffer))
    if span.rows > 1 then
        covered = ("%s of %s each"):format(format.counted(span.rows, "row"), covered)
        whole = buffer.pitch
                and ("%s has %s of %s"):format(
                    name,
                    format.counted(buffer.rows, "row"),
                    format.counted(wanted, "byte")
                )
            or whole
    end
    local reason = mistakes.reason(
        transfer.site,
        "%s at %s covers %s, but %s.",
        transfer.call,
        transfer.site,
        covered,
        whole
    )
    return reason, cure, is_sure
end

---For memory that is used past its end.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@param wanted integer the bytes that were used of it
---@return gridsh.Reason reason
---@return string? cure if the allocation's size is miswritten
function wrong_sizes.of_allocation(run, buffer, wanted)
    local call = buffer.kind == "managed" and "cudaMallocManaged" or "cudaMalloc"
    local cure = not buffer.pitch and cure_for(run, buffer.site, call, buffer.bytes, wanted, buffer)
        or nil
    local text = "%s was allocated at %s with %s."
    return mistakes.reason(
        buffer.site,
        text,
        buffer.name and buffers.name(buffer) or "the buffer",
        sites.with_callers(buffer.site),
        buffers.size(buffer)
    ),
        cure
end

---For a copy that is longer than its buffer.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@param transfer gridsh.HostTransfer
---@return string? cure
function wrong_sizes.cure_of_long_transfer(run, buffer, transfer)
    return (cure_for(run, transfer.site, transfer.call, transfer.span.width, buffer.bytes, buffer))
end

---Whether an argument adds something to a pointer that, as far as the text shows, counts bytes.
---@param run gridsh.ProgramRun
---@param site gridsh.CallSite
---@param text string
---@return boolean
function wrong_sizes.adds_bytes(run, site, text)
    local added = not text:find("char%*") and text:match("%+(.*)")
    return added and with_definitions(run, site, added, 0):find("sizeof") ~= nil or false
end

---Whether an argument is a product with a sizeof among its factors, as far as the text shows.
---@param run gridsh.ProgramRun
---@param site gridsh.CallSite
---@param text string
---@return boolean
function wrong_sizes.counts_bytes(run, site, text)
    local factors = with_definitions(run, site, text, 0):gsub("sizeof%b()", "@"):gsub("%b()", "")
    return factors:find("@") ~= nil and not factors:gsub("%->", ""):find("[^%w_.*@]")
end

---Whether the size of an allocation is written with the sizeof of its own elements.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@return boolean
function wrong_sizes.is_allocated_by_sizeof(run, buffer)
    local call = buffer.kind == "managed" and "cudaMallocManaged" or "cudaMalloc"
    local measured = size_text(run, buffer.site, call):match("sizeof%((.-)%)")
    return measured ~= nil and (TYPE_BYTES[measured] or buffer.item_bytes) == buffer.item_bytes
end

---@class (partial) gridsh.Buffer
---@field suspects table<string, gridsh.HostTransfer|false>? by direction: the one short transfer so far
---@field is_all_used boolean? some transfer has covered all of it

---A buffer may be moved in pieces, so a short transfer is judged only at the end.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@param direction string
---@param transfer gridsh.HostTransfer
---@param is_whole boolean
function wrong_sizes.note_transfer(run, buffer, direction, transfer, is_whole)
    buffer.suspects, buffer.is_all_used = buffer.suspects or {}, buffer.is_all_used or is_whole
    local earlier = buffer.suspects[direction]
    if transfer.span.offset > 0 or is_whole and direction == "to host" then
        buffer.suspects[direction] = false
    elseif earlier == nil and not is_whole and transfer.site.is_direct then
        buffer.suspects[direction] = transfer
        table.insert(run.short_transfers, { buffer = buffer, direction = direction })
    end
end

---A buffer may be larger than it need be, so a memset of a quarter of it is not enough of a sign.
local function is_meant_for_all(run, buffer, transfer)
    local count = size_text(run, transfer.site, transfer.call)
    local allocated = size_text(run, buffer.site, "cudaMalloc")
        .. size_text(run, buffer.site, "cudaMallocManaged")
    return buffer.is_all_used or allocated:gsub("%*?sizeof%b()%*?", "") == count
end

---A variable's type takes a compilation to learn, so that waits for a copy that looks short.
---@param run gridsh.ProgramRun
---@param variable gridsh.KnownVariable
---@param direction string
---@param transfer gridsh.HostTransfer
function wrong_sizes.note_transfer_of_variable(run, variable, direction, transfer)
    local declared, span = variable.declared, transfer.span
    ---@type table
    local buffer = variable.as_buffer or { name = declared.name, bytes = declared.bytes }
    local is_whole = span.width == declared.bytes
    variable.as_buffer = buffer
    if
        not (is_whole or buffer.item_bytes)
        and span.offset == 0
        and (declared.bytes % span.width == 0 or span.width == POINTER_BYTES)
    then
        local ctype = require("gridsh.compile.debug_types").of_variable(variable.unit, declared)
        while ctype.item do
            ctype = ctype.item --[[@as gridsh.CType]]
        end
        buffer.item_bytes, buffer.type_name = ctype.bytes, ctype.name
    end
    wrong_sizes.note_transfer(run, buffer, direction, transfer, is_whole)
end

---Reports the short transfers that no other finding has named.
---@param run gridsh.ProgramRun
function wrong_sizes.find_short_transfers(run)
    for _, each in ipairs(run.short_transfers) do
        local buffer, transfer = each.buffer, each.buffer.suspects[each.direction]
        if transfer and not run.is_blamed[transfer.site] then
            local reason, cure, is_sure = wrong_sizes.of_short_transfer(run, buffer, transfer)
            local has_room = each.direction == "set" and is_meant_for_all(run, buffer, transfer)
                or transfer.host_bytes == buffer.bytes
                or buffer.pitch
            if cure and (is_sure or has_room) then
                local name = buffers.name(buffer)
                local headline = ("%s covers only a part of %s"):format(transfer.call, name)
                mistakes.add(run, {
                    kind = "wrong-size",
                    site = transfer.site,
                    buffer = name,
                    headline = headline,
                    reasons = { reason },
                    cure = cure,
                })
            end
        end
    end
end

---Why elements of a buffer were never written, as far as the host's calls show.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
---@return gridsh.Reason[] reasons
---@return string? cure
function wrong_sizes.of_unwritten(run, buffer)
    local name, gap = buffers.name(buffer), buffer.gap
    if buffer.last_fill then
        run.is_blamed[buffer.last_fill.site] = true
        local reason, cure = wrong_sizes.of_short_transfer(run, buffer, buffer.last_fill)
        return { reason }, cure
    elseif gap then
        local texts = {
            ("the launch of %s at %s leaves those elements unwritten."):format(
                gap.kernel,
                gap.site
            ),
        }
        for _, cause in ipairs(gap.explanations) do
            local text = cause.text:gsub(
                "make the array with gpu%.zeros",
                "first clear the buffer with cudaMemset"
            )
            table.insert(texts, (text:gsub("^%l", string.upper)))
        end
        local cure = gap.launch
            and ("launch %s."):format(
                require("gridsh.util.geometry").as_cuda(gap.kernel, gap.launch)
            )
        if not (cure or texts[2]) then
            cure = "if they are not meant to be written, fetch only the others, or first "
                .. "clear the buffer with cudaMemset."
        end
        return { mistakes.reason(gap.site, "%s", table.concat(texts, " ")) }, cure
    elseif buffer.writer then
        local text = "%s at %s is the last that could write %s."
        return {
            mistakes.reason(buffer.writer.site, text, buffer.writer.what, buffer.writer.site, name),
        }
    elseif buffer.empty_copy then
        local text =
            "the copy into %s at %s has a size of 0 bytes, and nothing else has written there."
        return { mistakes.reason(buffer.empty_copy, text, name, buffer.empty_copy) },
            ("pass the size in bytes. %s holds %s."):format(name, buffers.size(buffer))
    end
    local text = "nothing has written %s since it was allocated at %s."
    local reasons, twice =
        { mistakes.reason(buffer.site, text, name, buffer.site) }, run.uploaded_twice
    if twice and twice.buffer.bytes == buffer.bytes then
        text = "the copy at %s fills %s a second time, before anything has used the first."
        table.insert(
            reasons,
            mistakes.reason(twice.site, text, twice.site, buffers.name(twice.buffer))
        )
    end
    return reasons,
        "an allocation holds no values. Fill it first, with cudaMemcpy, cudaMemset or a kernel."
end

return wrong_sizes
