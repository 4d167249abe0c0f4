-- An array as text: its shape, its type, and its elements or its corners. Only what is shown is
-- fetched.
local colour = require "gridsh.util.colour"
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local tracked = require "gridsh.array.tracked"
local words = require "gridsh.util.words"

local printer = {}

local GAP, UNWRITTEN, SEPARATOR = "...", "?", "  "
local MOST_IN_FULL, EDGE, WIDTH_IN_FILES = 256, 3, 100
-- As in NumPy: the most digits after the point, and the magnitudes that need no exponent.
local MAX_DECIMALS, SMALLEST_PLAIN, LARGEST_PLAIN = 8, 1e-4, 1e8

---The indices to show along an axis: all of them, or `edge` at each end with GAP between.
---@param extent integer
---@param edge integer? nil for all
local function shown(extent, edge)
    local indices = {}
    local is_whole = not edge or extent <= 2 * edge + 1
    for index = 0, is_whole and extent - 1 or edge - 1 do
        table.insert(indices, index)
    end
    if not is_whole then
        table.insert(indices, GAP)
        for index = extent - edge, extent - 1 do
            table.insert(indices, index)
        end
    end
    return indices
end

---@return {text: string, real: number?} element `real` is a finite float, in its fewest digits
local function fetch(from, index)
    if from.written and native.read(from.written, index) == 0 then
        return { text = UNWRITTEN }
    end
    local a = from.array
    local value, text = native.decode(a.dtype, native.read(a, index))
    local is_real = dtype.is_float(a.dtype) and math.abs(value) < math.huge
    return {
        text = text,
        real = is_real and (value == 0 and value or tonumber(text) + 0.0) or nil,
    }
end

---The fewest digits after the point that lose nothing, up to the limit.
---@param conversion "f"|"e"
local function decimals_needed(real, conversion)
    local function rounded(decimals)
        return tonumber(("%." .. decimals .. conversion):format(real))
    end
    local decimals = 0
    while rounded(decimals) ~= rounded(MAX_DECIMALS) do
        decimals = decimals + 1
    end
    return decimals
end

---Writes all the floats in one notation, so that their points line up and sizes can be compared.
local function write_reals(elements)
    local reals, conversion = {}, "f"
    for _, element in ipairs(elements) do
        if element.real then
            table.insert(reals, element)
        end
        local magnitude = math.abs(element.real or 0)
        if magnitude > 0 and (magnitude < SMALLEST_PLAIN or magnitude >= LARGEST_PLAIN) then
            conversion = "e"
        end
    end

    local decimals = 0
    for _, element in ipairs(reals) do
        decimals = math.max(decimals, decimals_needed(element.real, conversion))
    end
    for _, element in ipairs(reals) do
        local own = conversion == "e" and decimals or decimals_needed(element.real, conversion)
        local text = ("%." .. own .. conversion):format(element.real)
        local missing_point = own == 0 and decimals > 0 and 1 or 0
        element.text = text .. (" "):rep(decimals - own + missing_point)
    end
end

local function padded(text, width)
    return (" "):rep(width - #text) .. text
end

---@class gridsh.Excerpt
---@field planes (integer|string)[] indices, and GAP
---@field rows (integer|string)[]
---@field columns (integer|string)[]
---@field texts table<integer, string> by the row-major index of the element, or of the pixel
---@field width integer of a column
---@field gutter integer the width of the row labels
---@field origin integer[] what the labels of each axis start from

local function each_pixel(a, excerpt, visit)
    for _, plane in ipairs(excerpt.planes) do
        for _, row in ipairs(excerpt.rows) do
            for _, column in ipairs(excerpt.columns) do
                if plane ~= GAP and row ~= GAP and column ~= GAP then
                    visit((plane * a.height + row) * a.width + column)
                end
            end
        end
    end
end

local function label(index, first)
    return index == GAP and GAP or ("[%d]"):format(first + index)
end

---@return integer row, integer column
local function first_labels(a, origin)
    local column_axis = shape.column_axis(a.shape)
    return origin[column_axis - 1] or 0, origin[column_axis] or 0
end

---@return gridsh.Excerpt
local function take_excerpt(from, origin, column_edge)
    local a = from.array
    local first_row, first_column = first_labels(a, origin)
    local excerpt = {
        planes = shown(shape.xyz(a.shape)[3], column_edge and 1),
        rows = shown(a.height, column_edge and EDGE),
        columns = shown(a.width, column_edge),
        texts = {},
        width = #label(a.width - 1, first_column),
        gutter = #a.shape > 1 and #label(a.height - 1, first_row) or 0,
        origin = origin,
    }
    local elements, starts = {}, {}
    each_pixel(a, excerpt, function(pixel)
        starts[pixel] = #elements
        for channel = 0, a.channels - 1 do
            table.insert(elements, fetch(from, pixel * a.channels + channel))
        end
    end)
    write_reals(elements)
    local element_width = format.widest(lists.pluck(elements, "text"))

    local template = shape.is_image(a.shape) and "(%s)" or "%s"
    for pixel, start in pairs(starts) do
        local channels = {}
        for channel = 1, a.channels do
            channels[channel] = padded(elements[start + channel].text, element_width)
        end
        excerpt.texts[pixel] = template:format(table.concat(channels, " "))
        excerpt.width = math.max(excerpt.width, #excerpt.texts[pixel])
    end
    return excerpt
end

local function columns_that_fit(excerpt, reserved)
    local line_width = native.screen() and colour.screen_size() or WIDTH_IN_FILES
    local room = line_width - excerpt.gutter - reserved
    return math.max(room // (excerpt.width + #SEPARATOR), 1)
end

---A small array is shown whole. A large one shows its corners, with as many columns as fit.
local function choose_excerpt(from, origin)
    if from.array.size <= MOST_IN_FULL then
        return take_excerpt(from, origin, nil)
    end
    for edge = EDGE, 2, -1 do
        local excerpt = take_excerpt(from, origin, edge)
        if columns_that_fit(excerpt, #GAP + #SEPARATOR) >= math.min(from.array.width, 2 * edge) then
            return excerpt
        end
    end
    return take_excerpt(from, origin, 1)
end

local function append_block(lines, a, excerpt, plane, columns)
    local function append(row_label, text_of)
        local cells = { excerpt.gutter > 0 and padded(row_label, excerpt.gutter) or nil }
        for _, column in ipairs(columns) do
            table.insert(cells, column == GAP and GAP or padded(text_of(column), excerpt.width))
        end
        table.insert(lines, (table.concat(cells, SEPARATOR):gsub(" +$", "")))
    end

    local first_row, first_column = first_labels(a, excerpt.origin)
    append("", function(column)
        return label(column, first_column)
    end)
    for _, row in ipairs(excerpt.rows) do
        append(label(row, first_row), function(column)
            return row == GAP and GAP or excerpt.texts[(plane * a.height + row) * a.width + column]
        end)
    end
end

---Columns that do not fit the screen follow in a block below.
local function append_plane(lines, a, excerpt, plane)
    local columns = excerpt.columns
    local at_once = #columns < a.width and #columns or columns_that_fit(excerpt, 0)
    for first = 1, #columns, at_once do
        local last = math.min(first + at_once - 1, #columns)
        append_block(lines, a, excerpt, plane, lists.slice(columns, first, last))
    end
end

local function plane_title(extents, plane, origin)
    local outer = lists.slice(extents, 1, #extents - 2)
    local indices = words.indices(outer, plane)
    for axis, index in ipairs(indices) do
        indices[axis] = index + (origin[axis] or 0)
    end
    return "plane " .. words.position(indices)
end

local function unwritten_note(from)
    local share = format.of_elements(tracked.count_unwritten(from), from.array.size)
    return ("%s marks what was never written: %s"):format(UNWRITTEN, share)
end

---@param a gridsh.Array
---@return string
function printer.title(a)
    local pitch = library.is_padded(a) and (", pitch %d bytes"):format(a.pitch) or ""
    return shape.describe(a) .. pitch
end

---@param a gridsh.Array
---@param origin integer[]? for a slice, the indices that its first element had
---@param title string?
---@return string
function printer.text(a, origin, title)
    if not select(2, native.is_array(a)) then
        return shape.describe(a) .. " (freed)"
    end
    local lines = { title or printer.title(a) }
    local from = tracked.of(a)
    local excerpt = choose_excerpt(from, origin or {})
    local has_planes = #a.shape > 2 and not shape.is_image(a.shape)
    for _, plane in ipairs(excerpt.planes) do
        if plane == GAP then
            table.insert(lines, GAP)
        else
            if has_planes then
                table.insert(lines, plane_title(a.shape, plane, excerpt.origin))
            end
            append_plane(lines, a, excerpt, plane)
        end
    end
    if from.written then
        table.insert(lines, unwritten_note(from))
    end
    return table.concat(lines, "\n")
end

return printer
