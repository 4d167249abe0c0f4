-- Managed and pinned memory, which both sides use. The host has its own pages, and they are copied
-- to and from the device as needed. While work that the host has not waited for is using them they
-- are protected, so that gridsh hears of the first touch.
local buffers = require "gridsh.program.buffers"
local contents = require "gridsh.program.contents"
local dtype = require "gridsh.util.dtype"
local lists = require "gridsh.util.lists"
local mistakes = require "gridsh.program.mistakes"
local native = require "gridsh.native"
local sites = require "gridsh.program.sites"
local stream_order = require "gridsh.program.stream_order"
local stream_races = require "gridsh.program.stream_races"
local timeline = require "gridsh.program.timeline"
local written = require "gridsh.array.written"

local pages = { calls = {} }

---@class (partial) gridsh.Buffer
---@field owns_pages boolean? false for memory that was registered, which shares pages with other data
---@field is_stale boolean? the device has newer contents than the host
---@field is_uploaded boolean? the host cannot have changed it since it went to the device
---@field oldest_use gridsh.BufferUse? that was pending at the last answer
---@field is_protected boolean?
---@field protected_for (gridsh.BufferUse|"launch")? the latest use when its pages were last protected

local PAGE, WORD, SMALL_RESULT_BYTES = 4096, 4, 256
local SOME_TOUCHES = "whether the host touches some managed or pinned memory before its synchronise"
local MOST_TRIED = 4
local NO_ACCESS, READ_ONLY, READ_WRITE = 0, 1, 3

local function protect(run, address, bytes, protection)
    run:order("protect", address, (bytes + PAGE - 1) // PAGE * PAGE, protection)
end

local function move(run, buffer, direction)
    local host, device, bytes = buffer.address, native.address(buffer.array), buffer.bytes
    local is_upload = direction == "to device"
    local _ <close> = timeline.measure(run, "moves of managed or mapped memory", bytes)
    run.child:transfer(
        direction,
        is_upload and device or host,
        bytes,
        is_upload and host or device,
        bytes,
        bytes,
        1
    )
end

---Gives the host its pages, with the latest contents, until pages.settle.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
function pages.open(run, buffer)
    if buffer.owns_pages and buffer.is_protected ~= false then
        protect(run, buffer.address, buffer.bytes, READ_WRITE)
    end
    if buffer.is_stale then
        move(run, buffer, "to host")
    end
    buffer.is_protected, buffer.is_stale, buffer.is_uploaded = false, false, false
end

---Makes the device's array hold what the host has, for a launch.
---@param run gridsh.ProgramRun
---@param buffer gridsh.Buffer
function pages.upload(run, buffer)
    if not buffer.array then
        buffer.array = buffers.new_twin(buffer.bytes)
        buffers.retype(buffer, buffer.element_type or "u8")
    end
    if not (buffer.is_stale or buffer.is_uploaded) then
        pages.open(run, buffer)
        move(run, buffer, "to device")
        written.complete(buffer.array)
        buffer.changes, buffer.is_uploaded, run.watched[buffer] = buffer.changes + 1, true, true
    end
end

---A copy's first and last pages may hold bytes that the host is free to use, and a system call fails
---on a protected page. So those two stay open, unless the copy is of a small result.
local function protect_for(run, use)
    local buffer, span = use.buffer, use.span
    local first = span and (span.offset + PAGE - 1) // PAGE * PAGE or 0
    local last = span and contents.end_of(span) or buffer.bytes
    last = last == buffer.bytes and last or last // PAGE * PAGE
    if span and use.writes and span.width <= SMALL_RESULT_BYTES then
        first, last = span.offset // PAGE * PAGE, contents.end_of(span)
    end
    if first < last and (not span or span.rows == 1) then
        protect(run, buffer.address + first, last - first, use.writes and NO_ACCESS or READ_ONLY)
        buffer.is_protected = true
    elseif use.writes then
        run.unjudged[SOME_TOUCHES] = true
    end
end

local function protect_pending(run, buffer, pending)
    if buffer.is_stale then
        if buffer.protected_for ~= "launch" or not buffer.is_protected then
            protect(run, buffer.address, buffer.bytes, NO_ACCESS)
        end
        buffer.is_protected, buffer.protected_for = true, "launch"
        return
    elseif
        buffer.is_protected
        and buffer.protected_for == pending[#pending]
        and buffer.protected_count == #pending
    then
        return
    elseif buffer.is_protected then
        protect(run, buffer.address, buffer.bytes, READ_WRITE)
    end
    for _, writes in ipairs { false, true } do
        for _, use in ipairs(pending) do
            if use.writes == writes then
                protect_for(run, use)
            end
        end
    end
    buffer.protected_for, buffer.protected_count = pending[#pending], #pending
    buffer.is_uploaded = buffer.is_uploaded
        and lists.any(pending, function(use)
            return not use.span
        end)
end

---Comes before each answer: protects what is in use, and opens what the host has now waited for.
---@param run gridsh.ProgramRun
function pages.settle(run)
    for buffer in pairs(run.watched) do
        local pending = not buffer.freed and buffer.owns_pages and stream_order.pending(run, buffer)
            or {}
        -- The host may now use what the ended work wrote, and which part that is is not known.
        local has_partly_ended = buffer.is_stale
            and buffer.oldest_use
            and stream_order.has_ended(run.host_clock, buffer.oldest_use.work)
        buffer.oldest_use = pending[1]
        if pending[1] and not has_partly_ended and (buffer.is_stale or run.checks ~= "none") then
            protect_pending(run, buffer, pending)
        else
            buffer.oldest_use, run.unjudged[SOME_TOUCHES] =
                nil, run.unjudged[SOME_TOUCHES] or pending[1] and true
            run.watched[buffer] = nil
            if not buffer.freed then
                pages.open(run, buffer)
            end
        end
    end
end

---Whether the kernels have changed the word at `offset`, or else most of its page. The host may be
---working on a part of the buffer that they leave alone, which is allowed.
local function has_changed(run, buffer, offset)
    local start = offset // PAGE * PAGE
    local count = math.min(PAGE, buffer.bytes - start)
    protect(run, buffer.address + start, count, READ_WRITE)
    local old = run:read(buffer.address + start, count)
    local new = native.read_range(native.address(buffer.array) + start, count)
    run.child:write(buffer.address + start, new)
    local changed = 0
    for at = 1, count, WORD do
        if old:sub(at, at + WORD - 1) ~= new:sub(at, at + WORD - 1) then
            changed = changed + ((offset - start) // 8 == at // 8 and count or WORD)
        end
    end
    return 2 * changed > count
end

local function shares_on_purpose(use)
    local launch = use.work.launch
    return launch
        and launch.kernel.has_atomics
        and launch.kernel.ptx:find("%.sys%.%l%l%l+%.[usbf]%d")
end

local function report(run, call, use, is_write)
    local name, work = buffers.name(use.buffer), use.work
    local cause =
        "%s, at %s, is only queued when its call returns, and the host has not waited for it."
    local wait = work.stream == run.streams[0] and "cudaDeviceSynchronize()"
        or ("cudaStreamSynchronize on its stream%s"):format(
            work.stream.name and (", %s,"):format(work.stream.name) or ""
        )
    mistakes.add(run, {
        kind = "missing-sync",
        site = sites.of(run, call),
        buffer = name,
        headline = ("the host %s %s while the device may still be %s it"):format(
            is_write and "writes" or "reads",
            name,
            use.writes and "writing" or "reading"
        ),
        reasons = { mistakes.reason(work.site, cause, work.what, work.site) },
        cure = ("call %s first."):format(wait),
    })
end

---A kernel may have only a part of a buffer, so a host's write is tried against each pending launch.
---@return gridsh.BufferUse? culprit
local function find_culprit(run, buffer, offset, is_write)
    local touch = { buffer = buffer, writes = is_write, work = {} }
    local size = buffer.array and dtype.size[buffer.array.dtype] or 1
    touch.span = { offset = offset // size * size, width = size, rows = 1, pitch = size }
    local pending = stream_order.pending(run, buffer)
    for i = #pending, 1, -1 do
        local use = pending[i]
        local is_rival = use.writes or is_write
        if is_rival and not (use.span or is_write) and buffer.is_stale then
            return use
        elseif
            is_rival
            and (use.span or is_write and i > #pending - MOST_TRIED)
            and stream_races.overlap(run, use, touch)
        then
            return use
        end
    end
end

---The program has touched a protected page. The second result says whether it can go on.
---@param run gridsh.ProgramRun
---@param call gridsh.ProgramCall
function pages.calls.touched(run, call)
    local address, is_write = call[2], call[3] ~= 0
    local buffer = buffers.at(run, address) or buffers.at(run, address // PAGE * PAGE)
    if not (buffer and buffer.owns_pages) or buffer.freed then
        return 0, 0
    elseif not buffer.is_protected then -- another thread's touch has opened it
        return 0, 1
    end
    local offset = math.min(address - buffer.address, buffer.bytes - 1)
    local culprit = find_culprit(run, buffer, offset, is_write)
    local is_unchanged = culprit
        and not (culprit.span or is_write)
        and not has_changed(run, buffer, offset)
    if is_unchanged then
        protect(run, address // PAGE * PAGE, PAGE, READ_ONLY)
        buffer.protected_for, run.skips_settling = nil, true
        return 0, 1
    elseif culprit and shares_on_purpose(culprit) then
        run.unjudged["how the host shares memory with a kernel that has system-wide atomics"] = true
    elseif culprit and run.checks ~= "none" then
        report(run, call, culprit, is_write)
    else
        run.unjudged[SOME_TOUCHES] = true
    end
    run.watched[buffer], buffer.oldest_use = nil, nil
    pages.open(run, buffer)
    return 0, 1
end

return pages
