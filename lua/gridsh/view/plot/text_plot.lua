-- A figure in characters: coloured braille, or plain ASCII.
local axis = require "gridsh.plot.axis"
local colour = require "gridsh.colour"
local trace = require "gridsh.plot.trace"

local terminal = {}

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
---@class gridsh.Sheet
---@field columns integer
---@field rows integer
---@field mode gridsh.Mode
---@field look table PLAIN or BRAILLE
---@field cells table<integer, {rgb: integer, bits: integer?, char: string?}>
local Sheet = {}
Sheet.__index = Sheet

local function rounded(value)
    return math.floor(value + 0.5)
end

---The character, counted from 0, in whose middle a place lies.
local function character_at(place, characters)
    return math.max(0, math.min(rounded(place * (characters - 1)), characters - 1))
end

function Sheet:paint(rgb, text)
    return self.mode == "text" and text or colour.foreground(rgb, self.mode) .. text .. colour.RESET
end

function Sheet:styled(code, text)
    return self.mode == "text" and text or ("\27[%dm%s%s"):format(code, text, colour.RESET)
end

function Sheet:dimmed(text)
    return self:styled(2, text)
end

function Sheet:dot_of(spot)
    local across, up = table.unpack(self.look.dots)
    return (spot[1] * (self.columns - 1) + 0.5) * across, (spot[2] * (self.rows - 1) + 0.5) * up
end

function Sheet:set_dot(x, y, pen)
    local across, up = table.unpack(self.look.dots)
    local index = y // up * self.columns + x // across
    local bits = (self.cells[index] or {}).bits or 0
    bits = bits | BRAILLE_BITS[x % across + 1][y % up + 1]
    self.cells[index] = { rgb = pen.rgb, bits = bits, char = pen.stroke }
end

function Sheet:draw_segment(from, to, pen)
    local x0, y0 = self:dot_of(from)
    local x1, y1 = self:dot_of(to)
    local steps = math.max(math.ceil(math.max(math.abs(x1 - x0), math.abs(y1 - y0))), 1)
    for step = 0, steps do
        local share = step / steps
        self:set_dot(math.floor(x0 + share * (x1 - x0)), math.floor(y0 + share * (y1 - y0)), pen)
    end
end

function Sheet:draw_mark(spot, pen)
    if pen.is_crowded then
        return self:draw_segment(spot, spot, pen)
    end
    local row, column = character_at(spot[2], self.rows), character_at(spot[1], self.columns)
    self.cells[row * self.columns + column] = { rgb = pen.rgb, char = pen.marker }
end

---Without colour, a line that has no marks is drawn in its marker, to tell it from the others.
function Sheet:pen_for(one, number)
    local markers, style = self.look.markers, trace.style(one)
    local pen = { rgb = one.rgb, marker = markers[(number - 1) % #markers + 1] }
    if self.mode == "text" then
        pen.stroke, pen.sample = style == "both" and "." or pen.marker, pen.marker
    else
        pen.is_crowded = #one.y > self.columns
        pen.sample = style == "lines" and "──" or pen.marker
    end
    return pen
end

---Marks go last, so that no line hides one.
function Sheet:draw(figure, x, y)
    local traces = {}
    for i, one in ipairs(figure.series) do
        traces[i] = trace.of(one, x, y, 4 * self.columns)
        local pen = self:pen_for(one, i)
        for _, path in ipairs(traces[i].paths) do
            for j = 2, #path do
                self:draw_segment(path[j - 1], path[j], pen)
            end
        end
    end
    for i, one in ipairs(figure.series) do
        local pen = self:pen_for(one, i)
        for _, spot in ipairs(traces[i].marks) do
            self:draw_mark(spot, pen)
        end
    end
end

function Sheet:row_text(row)
    local pieces = {}
    for column = 0, self.columns - 1 do
        local cell = self.cells[row * self.columns + column]
        local char = cell and (cell.char or utf8.char(BLANK_BRAILLE + cell.bits))
        table.insert(pieces, cell and self:paint(cell.rgb, char) or " ")
    end
    return (table.concat(pieces):gsub(" +$", ""))
end

local function add_rows(lines, sheet, y, gutter)
    local labels, frame = {}, sheet.look.frame
    for _, tick in ipairs(y.ticks) do
        labels[character_at(tick.place, sheet.rows)] = tick.text
    end
    for row = sheet.rows - 1, 0, -1 do
        local label = labels[row] or ""
        local side = sheet:dimmed(labels[row] and frame.side_tick or frame.side)
        local margin = (" "):rep(gutter - #label - 2) .. label .. " "
        table.insert(lines, margin .. side .. sheet:row_text(row))
    end
end

---A label that would touch the one before it is left out.
local function add_base(lines, sheet, x, gutter)
    local frame, base, labels = sheet.look.frame, {}, ""
    for column = 1, sheet.columns do
        base[column] = frame.base
    end
    for _, tick in ipairs(x.ticks) do
        local column = character_at(tick.place, sheet.columns)
        base[column + 1] = frame.base_tick
        local start = math.min(column - #tick.text // 2, sheet.columns - #tick.text) + gutter
        if start > #labels or labels == "" then
            labels = labels .. (" "):rep(start - #labels) .. tick.text
        end
    end
    table.insert(lines, (" "):rep(gutter - 1) .. sheet:dimmed(frame.corner .. table.concat(base)))
    table.insert(lines, labels)
end

local function add_legend(lines, sheet, figure, gutter)
    local used = sheet.columns
    for i, one in ipairs(figure.series) do
        local sample = sheet:pen_for(one, i).sample
        local entry = sheet:paint(one.rgb, sample) .. " " .. one.name
        local width = assert(utf8.len(sample .. " " .. one.name))
        if used + 3 + width <= sheet.columns then
            lines[#lines], used = lines[#lines] .. "   " .. entry, used + 3 + width
        else
            lines[#lines + 1], used = (" "):rep(gutter) .. entry, width
        end
    end
end

local function margin_to_centre(text, sheet, gutter)
    return (" "):rep(gutter + (sheet.columns - utf8.len(text)) // 2)
end

local function widest_label(fitted)
    local widest = 0
    for _, tick in ipairs(fitted.ticks) do
        widest = math.max(widest, #tick.text)
    end
    return widest
end

---Where the ticks divide the whole axis evenly, so do the rows.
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
function terminal.draw(figure, mode, height, width)
    local screen_columns, screen_rows = colour.screen_size()
    height = math.max(height or math.min(screen_rows - LINES_AROUND, TALLEST), FEWEST_LINES)
    width = width or math.min(screen_columns - 1, WIDEST)

    local y = axis.fit(figure.y, math.max(math.floor(height / LINES_A_TICK), 2), true)
    local gutter = widest_label(y) + 2
    local sheet = setmetatable({
        columns = math.max(width - gutter, FEWEST_COLUMNS),
        rows = rows_for(y, height),
        mode = mode,
        look = mode == "text" and PLAIN or BRAILLE,
        cells = {},
    }, Sheet)
    local x = fit_across(figure.x, sheet.columns)
    sheet:draw(figure, x, y)

    local lines, title, xlabel = {}, figure.title, figure.x.label
    lines[1] = title and margin_to_centre(title, sheet, gutter) .. sheet:styled(1, title)
    lines[#lines + 1] = figure.y.label
    add_rows(lines, sheet, y, gutter)
    add_base(lines, sheet, x, gutter)
    lines[#lines + 1] = xlabel and margin_to_centre(xlabel, sheet, gutter) .. xlabel
    if figure.has_legend then
        add_legend(lines, sheet, figure, gutter)
    end
    lines[#lines + 1] = figure.note and (" "):rep(gutter) .. sheet:dimmed(figure.note)
    return table.concat(lines, "\n")
end

return terminal
