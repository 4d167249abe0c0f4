-- The calls that copy and set memory.
local buffers = require "gridsh.program.buffers"
local contents = require "gridsh.program.contents"
local copy_faults = require "gridsh.program.copy_faults"
local format = require "gridsh.util.format"
local mistakes = require "gridsh.program.mistakes"
local native = require "gridsh.native"
local pages = require "gridsh.program.pages"
local past = require "gridsh.launch.past"
local registry = require "gridsh.program.registry"
local short_grids = require "gridsh.program.short_grids"
local sites = require "gridsh.program.sites"
local status = require "gridsh.program.status"
local stream_order = require "gridsh.program.stream_order"
local stream_races = require "gridsh.program.stream_races"
local streams = require "gridsh.program.streams"
local timeline = require "gridsh.program.timeline"
local unfetched = require "gridsh.program.unfetched"
local wrong_sizes = require "gridsh.program.wrong_sizes"

local copies = { calls = {} }

---By cudaMemcpyKind: its name, and the sides that the device has to be able to reach.
local KINDS = {
    [0] = { name = "cudaMemcpyHostToHost" },
    { name = "cudaMemcpyHostToDevice", destination = true },
    { name = "cudaMemcpyDeviceToHost", source = true },
    { name = "cudaMemcpyDeviceToDevice", destination = true, source = true },
    { name = "cudaMemcpyDefault", is_default = true },
}
local ACTIVITIES = {
    ["to device"] = "copies to the device",
    ["to host"] = "copies to the host",
    ["within device"] = "copies and memsets within the device",
    ["within host"] = "copies within the host",
}
local NO_STREAM, PIECE = -1, 1 << 20

---@return gridsh.CopySide
local function side_of(run, role, address, pitch, width, rows)
    local buffer = buffers.at(run, address) or buffers.at(run, address - 1)
    buffer = buffer
            and (buffer.kind == "device" or address < buffer.address + buffer.bytes)
            and buffer
        or nil
    local nearby = not buffer and buffers.near(run, address)
    if
        nearby
        and nearby.kind == "device"
        and address > nearby.address
        and not run.child:read(address, 1)
    then
        buffer = nearby
    end
    local span = {
        offset = buffer and address - buffer.address or 0,
        width = width,
        rows = rows,
        pitch = pitch,
    }
    local is_on_device = buffer ~= nil and (buffer.kind == "device" or buffer.kind == "symbol")
    return {
        role = role,
        address = address,
        span = span,
        buffer = buffer,
        is_on_device = is_on_device,
    }
end

local function take_symbol(side, variable, offset)
    side.variable, side.span.offset, side.is_on_device = variable, offset, not variable.is_managed
    variable.unit.host_has_addresses = variable.unit.host_has_addresses or variable.has_addresses
    if variable.is_managed or variable.twin then
        side.address = (variable.twin or side).address + offset
    elseif offset <= variable.declared.bytes then
        side.address = variable.unit.handle:address(variable.declared.symbol, offset)
    end
end

local function copy_within_host(child, to, from)
    for row = 0, to.span.rows - 1 do
        for start = 0, to.span.width - 1, PIECE do
            local bytes = child:read(
                from.address + row * from.span.pitch + start,
                math.min(PIECE, to.span.width - start)
            )
            if not (bytes and child:write(to.address + row * to.span.pitch + start, bytes)) then
                return false
            end
        end
    end
    return true
end

local function warn(run, call, site, fields)
    if fields then
        fields.site, fields.headline = site, call.name .. " " .. fields.headline
        mistakes.add(run, fields)
        run.is_blamed[site] = true
    end
end

local function note_use(run, work, side)
    local buffer = side.buffer
    if buffer then
        buffer.used_until = run.buffer_count
        stream_races.add_use(
            run,
            { work = work, buffer = buffer, writes = side.role == "destination", span = side.span }
        )
        if not side.is_on_device then
            pages.open(run, buffer)
            run.watched[buffer] = true
        end
    end
end

local function note_fill(run, buffer, transfer, direction)
    local is_whole = contents.is_whole(buffer, transfer.span)
    buffer.last_fill = not is_whole and transfer or nil
    short_grids.note_transfer(buffer, false, is_whole)
    wrong_sizes.note_transfer(run, buffer, direction, transfer, is_whole)
    if is_whole then
        unfetched.overwrite(buffer, transfer)
    end
end

local function note_fetch(run, buffer, transfer)
    buffers.follow_swaps(run, buffer)
    unfetched.fetch(run, buffer, transfer.site)
    local is_whole = contents.is_whole(buffer, transfer.span)
    short_grids.note_transfer(buffer, true, is_whole)
    wrong_sizes.note_transfer(run, buffer, "to host", transfer, is_whole)
    local count, first = contents.unwritten(buffer, transfer.span)
    if count > 0 and not buffer.is_explained then
        local name, reasons, cure = buffers.name(buffer), wrong_sizes.of_unwritten(run, buffer)
        local headline = "%s fetches %s of %s that nothing wrote, from element %s on"
        mistakes.add(run, {
            kind = "unwritten",
            site = transfer.site,
            buffer = name,
            count = count,
            element = first,
            headline = headline:format(
                transfer.call,
                format.counted(count, "element"),
                name,
                format.count(assert(first))
            ),
            reasons = reasons,
            cure = cure,
        })
    end
end

local function follow_contents(run, to, from, transfer_of)
    local target, source = to.is_on_device and to.buffer, from.is_on_device and from.buffer
    if target and source then
        contents.copy(target, to.span, source, from.span)
    elseif target then
        contents.fill(target, to.span)
    end
    if target and not from.is_on_device then
        local is_unused = target.last_upload
            and not (target.last_fill or target.launch or target.was_copied)
        target.last_upload = transfer_of(to).site
        if is_unused and contents.is_whole(target, to.span) then
            run.uploaded_twice = { buffer = target, site = target.last_upload }
        end
    end
    if target then
        note_fill(run, target, transfer_of(to), "to device")
    end
    local symbol_side = to.variable and to or from.variable and from
    if symbol_side and run.checks ~= "none" then
        local direction = symbol_side == to and "to device" or "to host"
        wrong_sizes.note_transfer_of_variable(
            run,
            symbol_side.variable,
            direction,
            transfer_of(symbol_side)
        )
    end
    if source then
        source.was_copied = true
    end
    if source and to.is_on_device then
        unfetched.read(source)
    elseif source then
        note_fetch(run, source, transfer_of(from))
    end
end

---A copy past the host's memory is cut short there, which spares the program's other data.
---@return integer? room
local function judge_host_side(run, call, site, side, other)
    if side.buffer or side.variable then
        return nil
    end
    local room, variable = copy_faults.host_room(run, call, site, side)
    if room and contents.end_of(side.span) > room then
        warn(run, call, site, copy_faults.past_host_memory(run, side, room, variable))
        local rows = side.span.rows > 1 and (room - side.span.width) // side.span.pitch + 1 or 1
        side.span.rows, side.span.width = math.max(rows, 1), math.min(side.span.width, room)
        other.cut = side.span
    end
    return room
end

local function refuse_sides(run, call, site, kind, to, from)
    for side, other in pairs { [to] = from, [from] = to } do
        if side.span.rows > 1 and side.span.width > side.span.pitch then
            local headline = "copies rows of %s, which is more than the pitch of its %s, %s"
            return mistakes.fail(run, call, status.InvalidPitchValue, {
                kind = "wrong-pitch",
                headline = headline:format(
                    format.counted(side.span.width, "byte"),
                    side.role,
                    format.count(side.span.pitch)
                ),
                cure = "a pitch is the distance from one row to the next, in bytes.",
            })
        elseif
            side.variable and kind[other.role] and not kind[side.role]
            or side.variable and kind == KINDS[0]
        then
            local fields = {
                kind = "wrong-direction",
                headline = "is given the direction " .. kind.name,
                cure = "leave the direction out.",
            }
            return mistakes.fail(run, call, status.InvalidMemcpyDirection, fields)
        end
    end
    for _, side in ipairs { to, from } do
        local fault
        if side.buffer or side.variable then
            fault = copy_faults.outside_buffer(
                run,
                side,
                { call = call.name, site = site, span = side.span }
            )
        elseif kind[side.role] or side.address == 0 then
            fault = copy_faults.not_on_device(run, call, side, side == to and from or to, kind.name)
        end
        if fault then
            for _, each in ipairs { to, from } do
                (each.buffer or {}).is_explained = true
            end
            run.has_failed_copy = true
            return mistakes.fail(run, call, status.InvalidValue, fault)
        end
    end
end

local function move_bytes(run, direction, to, from)
    local span = to.cut or from.cut or to.span
    local _ <close> = timeline.measure(run, ACTIVITIES[direction], span.width * span.rows)
    if direction == "within host" then
        return copy_within_host(run.child, to, from)
    end
    return run.child:transfer(
        direction,
        to.address,
        to.span.pitch,
        from.address,
        from.span.pitch,
        span.width,
        span.rows
    )
end

local function read_sides(run, call)
    local width, rows = call[5], call[6]
    local to, from =
        side_of(run, "destination", call[1], call[2], width, rows),
        side_of(run, "source", call[3], call[4], width, rows)
    to.block_end, from.block_end =
        call[10] ~= 0 and call[10] + call[11] or nil, call[12] ~= 0 and call[12] + call[13] or nil
    local symbol_side = call.name:find("ToSymbol") and to or call.name:find("FromSymbol") and from
    if symbol_side and not run.variables[symbol_side.address] then
        return to,
            from,
            registry.refuse_symbol(run, call, symbol_side == to and 1 or 2, symbol_side.address)
    elseif symbol_side then
        take_symbol(symbol_side, run.variables[symbol_side.address], call[9])
        past.variable_changes = past.variable_changes + (symbol_side == to and 1 or 0)
    end
    return to, from
end

---More bytes than any memory has. Sums and products of sizes below it cannot overflow.
local BEYOND_MEMORY = 1 << 48

---@return integer? status
local function refuse_impossible(run, call, rows, ...)
    for _, size in ipairs { rows, ... } do
        if
            size < 0
            or size >= BEYOND_MEMORY
            or rows > 1 and size ~= rows and size * 1.0 * rows >= BEYOND_MEMORY
        then
            local headline = ("is given the size %s, which is %s"):format(
                format.count(size),
                size < 0 and "negative" or "too large for any memory"
            )
            return mistakes.fail(
                run,
                call,
                status.InvalidValue,
                { kind = "wrong-size", headline = headline }
            )
        end
    end
end

local function copy(run, call)
    local kind, stream = KINDS[call[7]], run.streams[call[8] == NO_STREAM and 0 or call[8]]
    if not stream then
        return streams.refuse_handle(run, call, "stream")
    elseif not kind then
        return mistakes.fail(
            run,
            call,
            status.InvalidMemcpyDirection,
            { headline = "is given a direction that is no cudaMemcpyKind" }
        )
    elseif call[5] == 0 or call[6] == 0 then
        local buffer = buffers.at(run, call[1])
        if buffer then
            buffer.empty_copy = sites.of(run, call)
        end
        return status.Success
    end
    local impossible = refuse_impossible(run, call, call[6], call[5], call[2], call[4], call[9])
    if impossible then
        return impossible
    end
    local site, to, from, code = sites.of(run, call), read_sides(run, call)
    code = code or refuse_sides(run, call, site, kind, to, from)
    if code then
        return code
    end
    local direction = to.is_on_device and (from.is_on_device and "within device" or "to device")
        or (from.is_on_device and "to host" or "within host")
    local room
    if run.checks ~= "none" then
        room = judge_host_side(run, call, site, to, from)
            or judge_host_side(run, call, site, from, to)
        warn(run, call, site, copy_faults.wrong_pitch(to) or copy_faults.wrong_pitch(from))
    end
    local work =
        stream_order.submit(run, { stream = stream, site = site, what = "the " .. call.name })
    note_use(run, work, from)
    note_use(run, work, to)
    run:finish_kernels()
    if run.sticky then
        return run.sticky
    elseif not move_bytes(run, direction, to, from) then
        return mistakes.fail(run, call, status.InvalidValue, {
            headline = "is given host memory that the program does not have",
            notes = { "Under a GPU's runtime, the program would crash here." },
        })
    end
    timeline.count_at(run, site, ACTIVITIES[direction], call[5] * call[6])
    follow_contents(run, to, from, function(side)
        return { call = call.name, site = site, span = side.span, host_bytes = room }
    end)
    local is_pageable = direction == "to host" and not to.buffer
    if call[8] == NO_STREAM or is_pageable then
        return run:wait_for(stream.clock)
    end
    return status.Success
end

for name in
    ("cudaMemcpy cudaMemcpy2D cudaMemcpy3D cudaMemcpyToSymbol cudaMemcpyFromSymbol"):gmatch("%S+")
do
    copies.calls[name], copies.calls[name .. "Async"] = copy, copy
end

local function set_rows(run, side, byte)
    local span = side.span
    local is_solid = span.pitch == span.width
    local width = is_solid and span.rows * span.width or span.width
    local _ <close> = timeline.measure(run, ACTIVITIES["within device"], span.rows * span.width)
    for row = 0, is_solid and 0 or span.rows - 1 do
        local address = side.address + row * span.pitch
        if side.is_on_device then
            native.fill_range(address, byte, width)
        end
        for start = 0, side.is_on_device and -1 or width - 1, PIECE do
            run.child:write(address + start, string.char(byte):rep(math.min(PIECE, width - start)))
        end
    end
end

local function set(run, call)
    local side, value = side_of(run, "destination", call[1], call[2], call[4], call[5]), call[3]
    local stream, site = run.streams[call[6]], sites.of(run, call)
    local transfer = { call = call.name, site = site, span = side.span }
    if not stream then
        return streams.refuse_handle(run, call, "stream")
    elseif side.span.width == 0 or side.span.rows == 0 then
        local is_swapped = side.buffer
            and value > 1
            and value <= side.buffer.bytes
            and run.checks ~= "none"
        warn(run, call, site, is_swapped and {
            kind = "wrong-size",
            headline = ("sets 0 bytes to the value %d"):format(value),
            cure = "the value comes before the size.",
        } or nil)
        return status.Success
    end
    local impossible = refuse_impossible(run, call, call[5], call[4], call[2])
    if impossible then
        return impossible
    end
    local fault = side.span.rows > 1
            and side.span.width > side.span.pitch
            and { kind = "wrong-pitch", headline = "sets rows that are wider than their pitch" }
        or not side.buffer and copy_faults.not_on_device(run, call, side)
        or copy_faults.outside_buffer(run, side, transfer)
    if fault then
        return mistakes.fail(run, call, status.InvalidValue, fault)
    elseif run.checks ~= "none" then
        run.judged_sets[site] = run.judged_sets[site] or {}
        local judged = run.judged_sets[site]
        judged[value] = judged[value]
            or { copy_faults.wide_value(run, call, site, side.buffer, value) }
        local wide = judged[value][1]
        warn(
            run,
            call,
            site,
            wide and require("gridsh.util.tables").merged(wide, {}) or copy_faults.wrong_pitch(side)
        )
    end
    note_use(
        run,
        stream_order.submit(run, { stream = stream, site = site, what = "the " .. call.name }),
        side
    )
    set_rows(run, side, value & 0xff)
    if side.is_on_device then
        contents.fill(side.buffer, side.span)
        note_fill(run, side.buffer, transfer, "set")
    elseif side.buffer.kind == "pinned" and not call.name:find("Async") then
        return run:wait_for(stream.clock)
    end
    return status.Success
end

copies.calls.cudaMemset, copies.calls.cudaMemsetAsync = set, set
copies.calls.cudaMemset2D, copies.calls.cudaMemset2DAsync = set, set

return copies
