-- Whether a wrong array has the right values in other places: transposed, or shifted.
local evidence = require "gridsh.verify.likeness.evidence"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local changes = require "gridsh.verify.likeness.changes"
local words = require "gridsh.util.words"

local moves = {}

local AXES = evidence.AXES
local SCREENING_PROBES, MOST_TESTS, MOST_SHIFTS = 64, 6, 1 << 16
-- Edges may be handled differently as far in as the shift, or the radius of a small window, but
-- over no more than this share of an axis on each side.
local WINDOW, MARGIN_SHARE = 3, 8
local NO_KEY = math.maxinteger

local function screening_probes(held)
    return lists.pluck(lists.slice(held.probes, 1, SCREENING_PROBES), "index")
end

---Each way to exchange two neighbouring groups of axes, as {rows, columns, channels}.
local function turns_of_axes(extents)
    local turns = {}
    local function size(first, last)
        return shape.size(lists.slice(extents, first, last))
    end
    for first = 1, #extents - 1 do
        for middle = first, #extents - 1 do
            for last = middle + 1, #extents do
                local turn =
                    { size(first, middle), size(middle + 1, last), size(last + 1, #extents) }
                turns[#turns + 1] = turn[1] > 1 and turn[2] > 1 and turn or nil
            end
        end
    end
    return turns
end

local function turns_of_size(size)
    local turns = {}
    for rows = 2, math.floor(math.sqrt(size)) do
        if size % rows == 0 then
            table.insert(turns, { rows, size // rows, 1 })
            turns[#turns + 1] = rows * rows < size and { size // rows, rows, 1 } or nil
        end
    end
    return turns
end

local function screen_turns(held, turns)
    local probes <close> = native.from_table(screening_probes(held), "u64")
    local listed <close> = native.from_table(turns, "u64")
    local passed <close> = native.allocate({ #turns }, "u8")
    local a, b = held.actual, held.expected
    held:screen("screen_turns", #turns, passed, a, b, probes, probes.size, listed, #turns)
    local left = {}
    for i, flag in ipairs(native.to_table(passed)) do
        left[#left + 1] = flag == 1 and turns[i] or nil
    end
    return left
end

local function fitting_turns(held, turns)
    local likely = turns[1] and screen_turns(held, turns) or {}
    return lists.filter(#likely <= MOST_TESTS and likely or {}, function(turn)
        local rows, columns, channels = table.unpack(turn)
        local axes = {
            { extent = held.actual.size // shape.size(turn) },
            { extent = columns, stride = channels },
            { extent = rows, stride = columns * channels },
            { extent = channels },
        }
        return held:test({ axes = axes }).misses == 0
    end)
end

local function turn_text(extents, rows, columns, channels)
    local xyz = shape.xyz(extents)
    local is_own_shape = columns == xyz[1]
        and rows == xyz[2]
        and rows * columns * channels * xyz[3] == shape.size(extents)
    if is_own_shape and rows == columns then
        return "transposed: rows and columns have changed places"
    end
    local text = "transposed: it holds %d x %d %s, not %d x %d"
    local cells = channels > 1 and ("groups of %d elements"):format(channels) or "elements"
    return text:format(columns, rows, cells, rows, columns)
end

---@param held gridsh.LikenessEvidence
---@param extents integer[]
---@return gridsh.Likeness[] fits
function moves.transposed(held, extents)
    local turns = fitting_turns(held, turns_of_axes(extents))
    if not turns[1] and held.count >= held.fewest then
        turns = fitting_turns(held, turns_of_size(held.actual.size))
    end
    return lists.map(turns, function(turn)
        local text = turn_text(extents, table.unpack(turn))
        return { id = "transposed", how = text, rows = turn[1], cols = turn[2] }
    end)
end

---Boxes of shifts, as {lowest, counts}: the short ones along all axes at once, the longer ones along
---each alone, and half of every axis. No shift is longer than half its axis.
local function shift_boxes(extents)
    local function box(reach_of)
        local lowest, counts = {}, {}
        for axis, extent in ipairs(extents) do
            local reach = math.min(reach_of(axis), extent // 2)
            lowest[axis], counts[axis] = -reach, 2 * reach + 1
        end
        return { lowest = lowest, counts = counts }
    end
    local reach = MOST_SHIFTS
    local near
    repeat
        reach = reach // 2
        near = box(function()
            return reach
        end)
    until shape.size(near.counts) <= 2 * MOST_SHIFTS
    local boxes, halves = { near }, { lowest = {}, counts = {} }
    for long, extent in ipairs(extents) do
        halves.lowest[long], halves.counts[long] = extent // 2, 1
        if extent // 2 > reach and reach < MOST_SHIFTS // 2 then
            boxes[#boxes + 1] = box(function(axis)
                return axis == long and MOST_SHIFTS // 2 or 0
            end)
        end
    end
    return lists.append(boxes, { halves })
end

local function padded(list, filler)
    local full = {}
    for axis = 1, AXES do
        full[axis] = axis > AXES - #list and list[axis - AXES + #list] or filler
    end
    return full
end

---The shortest shifts that suit the probes, as {by, length}.
local function screen_shifts(held, extents)
    local places <close> = native.from_table(
        lists.map(screening_probes(held), function(index)
            return padded(words.indices(extents, index), 0)
        end),
        "i64"
    )
    local shifts, is_listed = {}, {}
    for _, box in ipairs(shift_boxes(extents)) do
        local search = lists.append(padded(extents, 1), padded(box.lowest, 0))
        lists.append(lists.append(search, padded(box.counts, 1)), { WINDOW, MARGIN_SHARE })
        local numbers <close> = native.from_table(search, "i64")
        local key, count = 0, shape.size(box.counts)
        for _ = 1, MOST_TESTS do
            local least <close> = native.from_table({ NO_KEY }, "u64")
            local a, b = held.actual, held.expected
            held:screen("screen_shifts", count, least, key, a, b, places, places.height, numbers)
            key = native.to_table(least)[1]
            if key == NO_KEY then
                break
            end
            local by = lists.map(words.indices(box.counts, key & 0xffffffff), function(at, axis)
                return box.lowest[axis] + at
            end)
            local name = table.concat(by, " ")
            if not is_listed[name] then
                is_listed[name] = true
                table.insert(shifts, { by = by, length = key >> 32, order = #shifts })
            end
        end
    end
    table.sort(shifts, function(a, b)
        return a.length < b.length or (a.length == b.length and a.order < b.order)
    end)
    return lists.slice(shifts, 1, MOST_TESTS)
end

local function shifted_axes(extents, by)
    return lists.map(extents, function(extent, axis)
        local shift = by[axis]
        local margin = math.min(math.max(math.abs(shift), WINDOW), extent // MARGIN_SHARE)
        local low, high = math.max(shift, 0) + margin, extent + math.min(shift, 0) - margin
        return { extent = extent, by = shift, low = low, high = high }
    end)
end

---As in "[i, j] holds what belongs at [i - 1, j + 2]".
local function shift_text(by, outcome)
    local own, sources = {}, {}
    for axis, shift in ipairs(by) do
        own[axis] = ("ijkl"):sub(axis, axis)
        local step = (" %s %d"):format(shift > 0 and "-" or "+", math.abs(shift))
        sources[axis] = own[axis] .. (shift == 0 and "" or step)
    end
    local how = #by > 1 and "by " .. words.position(by)
        or format.counted(math.abs(by[1]), "place") .. (by[1] > 0 and " later" or " earlier")
    local text = ("%s %s: %s holds what belongs at %s"):format(
        outcome.misses == 0 and "rotated" or "shifted",
        how,
        words.position(own),
        words.position(sources)
    )
    if outcome.overlap_misses > 0 then
        local others = format.counted(outcome.overlap_misses, "element")
        return ("%s, but for %s near the edges"):format(text, others)
    end
    return text
end

local function accounts_for(held, axes, outcome)
    local core = shape.size(lists.map(axes, function(axis)
        return axis.high - axis.low
    end))
    local mended = outcome.misses == 0 and held.count or outcome.core_mended
    return outcome.core_misses == 0
        and outcome.least < outcome.greatest
        and mended >= math.max(held.fewest, held.count // 4)
        and (outcome.misses == 0 or core >= held.actual.size // 4)
end

---Half of an axis forwards is the same rotation as half of it backwards.
local function is_known_rotation(fits, extents, by)
    local function reduced(shifts)
        return lists.map(shifts, function(shift, axis)
            return shift % extents[axis]
        end)
    end
    return lists.any(fits, function(fit)
        return fit.is_rotated and shape.equal(reduced(fit.by), reduced(by))
    end)
end

---Values that repeat fit many shifts, of which only the shortest count.
---@param held gridsh.LikenessEvidence
---@param extents integer[]
---@return gridsh.Likeness[] fits with any change of the values that fits the same elements
function moves.shifted(held, extents)
    local fits, shortest = {}, nil
    for _, shift in ipairs(held.count >= held.fewest and screen_shifts(held, extents) or {}) do
        if shortest and shift.length > shortest then
            break
        end
        local axes = shifted_axes(extents, shift.by)
        local outcome = not is_known_rotation(fits, extents, shift.by) and held:test { axes = axes }
        if outcome and accounts_for(held, axes, outcome) then
            local is_rotated = outcome.misses == 0
            local fit = { id = "shifted", by = shift.by, is_rotated = is_rotated }
            fit.how, shortest = shift_text(shift.by, outcome), shift.length
            table.insert(fits, fit)
            if not is_rotated then -- on a ramp, the excused edges are all that could tell
                lists.append(fits, changes.fitting(held, axes))
            end
        end
    end
    return fits
end

return moves
