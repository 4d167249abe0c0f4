-- A figure in characters: coloured braille, or plain ASCII.
local axis = require "gridsh.view.plot.axis"
local colour = require "gridsh.util.colour"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local strokes = require "gridsh.view.plot.strokes"

local text_plot = {}

local PLAIN = {
    dots = { 1, 1 },
    markers = { "*", "o", "x", "#", "@", "%", "=" },
    frame = { side = "|", side_tick = "+", corner = "+", base = "-", base_tick = "+" },
}
local BRAILLE = {
    dots = { 2, 4 },
    markers = { "●", "■", "▲", "◆", "▼", "○", "□" },
    frame = { side = "│", side_tick = "┤", corner = "└", base = "─", base_tick = "┬" },
}
local BLANK_BRAILLE = 0x2800
-- By the column of a dot in its character, and then by its row from the bottom.
local BRAILLE_BITS = { { 0x40, 0x04, 0x02, 0x01 }, { 0x80, 0x20, 0x10, 0x08 } }

local WIDEST, TALLEST, LINES_AROUND = 100, 21, 7
local FEWEST_COLUMNS, FEWEST_LINES = 8, 3
local COLUMNS_A_TICK, LINES_A_TICK = 8, 2.5

---The area inside the frame. Its rows count from the bottom.
---@class gridsh.PlotArea
---@field columns integer
---@field rows integer
---@field mode gridsh.Mode
---@field glyphs table PLAIN or BRAILLE
---@field cells table<integer, {rgb: integer, bits: integer?, char: string?}>

local function rounded(value)
    return math.floor(value + 0.5)
end

---The character, counted from 0, in whose middle a place lies.
local function character_at(place, characters)
    return math.max(0, math.min(rounded(place * (characters - 1)), characters - 1))
end

local function paint(area, rgb, text)
    return area.mode == "text" and text or colour.foreground(rgb, area.mode) .. text .. colour.RESET
end

local function dot_of(area, point)
    local across, up = table.unpack(area.glyphs.dots)
    return (point[1] * (area.columns - 1) + 0.5) * across, (point[2] * (area.rows - 1) + 0.5) * up
end

local function set_dot(area, x, y, pen)
    local across, up = table.unpack(area.glyphs.dots)
    local index = y // up * area.columns + x // across
    local bits = (area.cells[index] or {}).bits or 0
    bits = bits | BRAILLE_BITS[x % across + 1][y % up + 1]
    area.cells[index] = { rgb = pen.rgb, bits = bits, char = pen.stroke }
end

local function draw_segment(area, from, to, pen)
    local x0, y0 = dot_of(area, from)
    local x1, y1 = dot_of(area, to)
    local steps = math.max(math.ceil(math.max(math.abs(x1 - x0), math.abs(y1 - y0))), 1)
    for step = 0, steps do
        local share = step / steps
        set_dot(area, math.floor(x0 + share * (x1 - x0)), math.floor(y0 + share * (y1 - y0)), pen)
    end
end

local function draw_mark(area, point, pen)
    if pen.is_crowded then
        return draw_segment(area, point, point, pen)
    end
    local row, column = character_at(point[2], area.rows), character_at(point[1], area.columns)
    area.cells[row * area.columns + column] = { rgb = pen.rgb, char = pen.marker }
end

---Without colour, a line that has no marks is drawn in its marker, to tell it from the others.
local function pen_for(area, one, number)
    local markers, style = area.glyphs.markers, strokes.style(one)
    local pen = { rgb = one.rgb, marker = markers[(number - 1) % #markers + 1] }
    if area.mode == "text" then
        pen.stroke, pen.sample = style == "both" and "." or pen.marker, pen.marker
    else
        pen.is_crowded = #one.y > area.columns
        pen.sample = style == "lines" and "──" or pen.marker
    end
    return pen
end

---Marks go last, so that no line hides one.
local function draw_series(area, figure, x, y)
    local drawn = {}
    for i, one in ipairs(figure.series) do
        drawn[i] = strokes.of(one, x, y, 4 * area.columns)
        local pen = pen_for(area, one, i)
        for _, path in ipairs(drawn[i].paths) do
            for j = 2, #path do
                draw_segment(area, path[j - 1], path[j], pen)
            end
        end
    end
    for i, one in ipairs(figure.series) do
        local pen = pen_for(area, one, i)
        for _, point in ipairs(drawn[i].marks) do
            draw_mark(area, point, pen)
        end
    end
end

local function row_text(area, row)
    local pieces = {}
    for column = 0, area.columns - 1 do
        local cell = area.cells[row * area.columns + column]
        local char = cell and (cell.char or utf8.char(BLANK_BRAILLE + cell.bits))
        table.insert(pieces, cell and paint(area, cell.rgb, char) or " ")
    end
    return (table.concat(pieces):gsub(" +$", ""))
end

local function add_rows(lines, area, y, gutter)
    local labels, frame = {}, area.glyphs.frame
    for _, tick in ipairs(y.ticks) do
        labels[character_at(tick.place, area.rows)] = tick.text
    end
    for row = area.rows - 1, 0, -1 do
        local label = labels[row] or ""
        local side = colour.paint("dim", labels[row] and frame.side_tick or frame.side, area.mode)
        local margin = (" "):rep(gutter - #label - 2) .. label .. " "
        table.insert(lines, margin .. side .. row_text(area, row))
    end
end

---A label that would touch the one before it is left out.
local function add_base(lines, area, x, gutter)
    local frame, base, labels = area.glyphs.frame, {}, ""
    for column = 1, area.columns do
        base[column] = frame.base
    end
    for _, tick in ipairs(x.ticks) do
        local column = character_at(tick.place, area.columns)
        base[column + 1] = frame.base_tick
        local start = math.min(column - #tick.text // 2, area.columns - #tick.text) + gutter
        if start > #labels or labels == "" then
            labels = labels .. (" "):rep(start - #labels) .. tick.text
        end
    end
    local rule = colour.paint("dim", frame.corner .. table.concat(base), area.mode)
    table.insert(lines, (" "):rep(gutter - 1) .. rule)
    table.insert(lines, labels)
end

local function add_legend(lines, area, figure, gutter)
    local used = area.columns
    for i, one in ipairs(figure.series) do
        local sample = pen_for(area, one, i).sample
        local entry = paint(area, one.rgb, sample) .. " " .. one.name
        local width = assert(utf8.len(sample .. " " .. one.name))
        if used + 3 + width <= area.columns then
            lines[#lines], used = lines[#lines] .. "   " .. entry, used + 3 + width
        else
            lines[#lines + 1], used = (" "):rep(gutter) .. entry, width
        end
    end
end

local function margin_to_centre(text, area, gutter)
    return (" "):rep(gutter + (area.columns - utf8.len(text)) // 2)
end

local function widest_label(fitted)
    return format.widest(lists.pluck(fitted.ticks, "text"))
end

---The rows to use, at most `most`. If the ticks are evenly spaced, so are the rows they fall on.
local function rows_for(y, most)
    local intervals = #y.ticks - 1
    local is_even = intervals > 0 and math.abs(y.ticks[2].place * intervals - 1) < 1e-6
    return is_even and intervals < most and (most - 1) // intervals * intervals + 1 or most
end

local function fit_across(extent, columns)
    local fitted = axis.fit(extent, math.max(columns // COLUMNS_A_TICK, 2), false)
    local room = columns // (widest_label(fitted) + 2)
    return #fitted.ticks <= room and fitted or axis.fit(extent, math.max(room - 1, 2), false)
end

---@param figure gridsh.Figure
---@param mode gridsh.Mode
---@param height integer? of the area inside the frame, at most
---@param width integer? of everything
---@return string
function text_plot.draw(figure, mode, height, width)
    local screen_columns, screen_rows = colour.screen_size()
    height = math.max(height or math.min(screen_rows - LINES_AROUND, TALLEST), FEWEST_LINES)
    width = width or math.min(screen_columns - 1, WIDEST)

    local y = axis.fit(figure.y, math.max(math.floor(height / LINES_A_TICK), 2), true)
    local gutter = widest_label(y) + 2
    local area = {
        columns = math.max(width - gutter, FEWEST_COLUMNS),
        rows = rows_for(y, height),
        mode = mode,
        glyphs = mode == "text" and PLAIN or BRAILLE,
        cells = {},
    }
    local x = fit_across(figure.x, area.columns)
    draw_series(area, figure, x, y)

    local lines, title, xlabel = {}, figure.title, figure.x.label
    if title then
        lines[1] = margin_to_centre(title, area, gutter) .. colour.paint("bold", title, mode)
    end
    if figure.y.label then
        table.insert(lines, figure.y.label)
    end
    add_rows(lines, area, y, gutter)
    add_base(lines, area, x, gutter)
    if xlabel then
        table.insert(lines, margin_to_centre(xlabel, area, gutter) .. xlabel)
    end
    if figure.has_legend then
        add_legend(lines, area, figure, gutter)
    end
    if figure.note then
        table.insert(lines, (" "):rep(gutter) .. colour.paint("dim", figure.note, mode))
    end
    return table.concat(lines, "\n")
end

return text_plot
