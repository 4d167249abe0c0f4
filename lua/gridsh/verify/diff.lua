-- gpu.allclose and gpu.diff: whether two arrays agree, and if not, where.
local dtype = require "gridsh.dtype"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local library = require "gridsh.library"
local native = require "gridsh.native"
local reduce = require "gridsh.array.reduce"
local shape = require "gridsh.shape"
local source = require "gridsh.look.source"
local words = require "gridsh.look.words"

local diff = {}

---@class gridsh.Difference
---@field index integer row-major
---@field at integer[] an index for each axis, as a:get takes them
---@field a number
---@field b number
---@field difference number the distance between them

---@class gridsh.Diff
---@field count integer the elements that differ
---@field size integer the elements compared
---@field nan integer those of `count` where either array has NaN
---@field unwritten integer elements of the first array that nothing has written
---@field rtol number
---@field atol number
---@field first gridsh.Difference? this and the rest are nil if none differ
---@field worst gridsh.Difference? the first NaN, or else the largest difference
---@field box {planes: integer[]?, rows: integer[]?, cols: integer[]}? half-open ranges around them
---@field picture string? where they lie, if several differ but not all

local DEFAULT_RTOL, DEFAULT_ATOL = 1e-5, 1e-8
local SUMMARY = { file = "look/diff", struct = "Differences", layout = "i8i8 i8i8 i8i8 i8i8 i8d" }
local PICTURE_LINES = 12
local LEGEND = {
    [0] = { label = "agree", rgb = { 70, 80, 95 }, char = "." },
    [1] = { label = "differ", rgb = { 255, 80, 60 }, char = "#" },
}

local Difference = {}

function Difference.__tostring(found)
    local digits = words.digits_for(found.b, found.difference, 6)
    local text = ("%s is %s against %s"):format(
        words.position(found.at),
        words.number(found.a, digits),
        words.number(found.b, digits)
    )
    if found.difference < math.huge then
        return ("%s, off by %s"):format(text, words.number(found.difference, 3))
    end
    return text
end

local function span_text(noun, range)
    if range[2] - range[1] == 1 then
        return ("%s %d"):format(noun, range[1])
    end
    return ("%ss %d to %d"):format(noun, range[1], range[2] - 1)
end

local function box_text(box)
    local spans = {}
    spans[#spans + 1] = box.planes and span_text("plane", box.planes)
    spans[#spans + 1] = box.rows and span_text("row", box.rows)
    spans[#spans + 1] = span_text(box.rows and "column" or "element", box.cols)
    return table.concat(spans, ", ")
end

local function unwritten_note(result)
    if result.unwritten == 0 then
        return nil
    end
    local elements = format.counted(result.unwritten, "element")
    return ("  note:  nothing has written %s of the first array"):format(elements)
end

local Diff = {}

function Diff.__tostring(result)
    local is_exact = result.rtol == 0 and result.atol == 0
    local tolerance = ("rtol %g, atol %g"):format(result.rtol, result.atol)
    local elements = format.counted(result.size, "element")
    if result.count == 0 then
        local verdict = is_exact and "equal" or "within " .. tolerance
        local headline = ("no differences in %s: %s"):format(elements, verdict)
        return table.concat({ headline, unwritten_note(result) }, "\n")
    end

    local headline = ("%s of %s (%s) %s%s"):format(
        format.count(result.count),
        elements,
        words.share(result.count, result.size),
        result.count == 1 and "differs" or "differ",
        is_exact and "" or " beyond " .. tolerance
    )
    local lines = { headline, "  first: " .. tostring(result.first) }
    if result.count > 1 then
        table.insert(lines, "  worst: " .. tostring(result.worst))
        table.insert(lines, "  where: " .. box_text(result.box))
    end
    if result.nan > 0 then
        local count = format.count(result.nan)
        table.insert(
            lines,
            ("  NaN:   in %s of them; it matches nothing, not even NaN"):format(count)
        )
    end
    lines[#lines + 1] = unwritten_note(result)
    lines[#lines + 1] = result.picture
    return table.concat(lines, "\n")
end

local function check_arguments(owner, a, b, options, known)
    expect.array(a, owner .. ": the first argument")
    expect.array(b, owner .. ": the second argument")
    options = expect.options(options, known, owner)
    if not shape.equal(a.shape, b.shape) then
        errors.refuse("%s: the shapes differ: %s and %s", owner, a.shape, b.shape)
    end
    return options
end

local function check_tolerance(owner, options, key, default)
    if options[key] == nil then
        return default
    end
    return expect.finite(options[key], owner .. ": " .. key, 0)
end

---@return any ... the fields of the struct Differences
local function compare(a, b, rtol, atol, marks)
    local width, height = library.rows(a)
    return reduce.summarise(
        SUMMARY,
        ("diff<%s, %s>"):format(a.dtype, b.dtype),
        reduce.geometry(width, height),
        marks or native.null,
        a,
        a.pitch,
        b,
        b.pitch,
        width,
        height,
        a.height,
        rtol,
        atol
    )
end

local function draw(a, b, rtol, atol)
    local marks <close> = native.allocate(a.shape, "u8")
    compare(a, b, rtol, atol, marks)
    return require("gridsh.look.picture").categories(marks, LEGEND, { rows = PICTURE_LINES })
end

local function difference_at(a, b, index)
    local found = { index = index, at = words.indices(a.shape, index) }
    found.a, found.b = a:get(table.unpack(found.at)), b:get(table.unpack(found.at))
    found.difference = math.abs(found.a + 0.0 - found.b)
    if math.type(found.a - found.b) == "integer" and found.difference < 2 ^ 62 then
        found.difference = math.abs(found.a - found.b)
    end
    return setmetatable(found, Difference)
end

---@param a gridsh.Array
---@param b gridsh.Array
---@param options {rtol: number?, atol: number?}?
---@return boolean
function diff.allclose(a, b, options)
    options = check_arguments("gpu.allclose", a, b, options, { "rtol", "atol" })
    local rtol = check_tolerance("gpu.allclose", options, "rtol", DEFAULT_RTOL)
    local atol = check_tolerance("gpu.allclose", options, "atol", DEFAULT_ATOL)
    return compare(a, b, rtol, atol) == 0
end

---@param a gridsh.Array
---@param b gridsh.Array
---@param options {rtol: number?, atol: number?, picture: boolean?}?
---@return gridsh.Diff
function diff.of(a, b, options)
    options = check_arguments("gpu.diff", a, b, options, { "rtol", "atol", "picture" })
    local may_round = dtype.is_float(a.dtype) or dtype.is_float(b.dtype)
    local rtol = check_tolerance("gpu.diff", options, "rtol", may_round and DEFAULT_RTOL or 0)
    local atol = check_tolerance("gpu.diff", options, "atol", may_round and DEFAULT_ATOL or 0)
    local wants_picture = options.picture == nil
        or expect.flag(options.picture, "gpu.diff: picture")

    local count, nan, first, last, top, bottom, left, right, worst = compare(a, b, rtol, atol)
    local result = { count = count, size = a.size, nan = nan, rtol = rtol, atol = atol }
    result.unwritten = source.count_unwritten(source.of(a))
    if count == 0 then
        return setmetatable(result, Diff)
    end

    result.first, result.worst = difference_at(a, b, first), difference_at(a, b, worst)
    result.box = { cols = { left // a.channels, right // a.channels + 1 } }
    if #a.shape > 1 then
        result.box.rows = { top, bottom + 1 }
    end
    if #a.shape > 2 and not shape.is_image(a.shape) then
        local plane_size = a.height * a.width
        result.box.planes = { first // plane_size, last // plane_size + 1 }
    end
    if wants_picture and count > 1 and count < a.size then
        result.picture = draw(a, b, rtol, atol)
    end
    return setmetatable(result, Diff)
end

return diff
