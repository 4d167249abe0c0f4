-- A figure as a self-contained SVG picture.
local axis = require "gridsh.plot.axis"
local trace = require "gridsh.plot.trace"

local svg = {}

-- In pixels. The axes end a little inside the frame, so that no mark sits on it.
local WIDTH, HEIGHT, INSET, MARGIN = 600, 360, 12, 16
local LINE, CHARACTER, TITLE_CHARACTER, SAMPLE = 20, 8, 10, 28
local X_INTERVALS, Y_INTERVALS, MOST_WITH_TIPS = 10, 8, 200
local INK, FAINT_INK, GRID, MINOR_GRID = "#222", "#666", "#dcdcdc", "#f1f1f1"

-- Each is drawn from its centre.
local MARKERS = {
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.8 8.4h-9.6z",
    "m0-5l5 5l-5 5l-5-5z",
    "m0 5l4.8-8.4h-9.6z",
    "m-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "m5 0l-8.4 4.8v-9.6z",
}
local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }

local function escaped(text)
    return (text:gsub("[&<>]", ENTITIES))
end

---@class gridsh.Page
---@field lines string[]
---@field left number of the frame
---@field top number
local Page = {}
Page.__index = Page

function Page:add(template, ...)
    table.insert(self.lines, template:format(...))
end

function Page:text(x, y, anchor, text, attributes)
    local template = '<text x="%.1f" y="%.1f" text-anchor="%s"%s>%s</text>'
    self:add(template, x, y, anchor, attributes and " " .. attributes or "", escaped(text))
end

function Page:across(place)
    return self.left + INSET + place * (WIDTH - 2 * INSET)
end

function Page:down(place)
    return self.top + HEIGHT - INSET - place * (HEIGHT - 2 * INSET)
end

function Page:upright_rule(place, stroke)
    self:add('<path d="M%.1f %gv%d" stroke="%s"/>', self:across(place), self.top, HEIGHT, stroke)
end

function Page:level_rule(place, stroke)
    self:add('<path d="M%g %.1fh%d" stroke="%s"/>', self.left, self:down(place), WIDTH, stroke)
end

local function draw_axes(page, x, y)
    for _, place in ipairs(x.minor) do
        page:upright_rule(place, MINOR_GRID)
    end
    for _, place in ipairs(y.minor) do
        page:level_rule(place, MINOR_GRID)
    end
    for _, tick in ipairs(x.ticks) do
        page:upright_rule(tick.place, GRID)
        page:text(page:across(tick.place), page.top + HEIGHT + LINE - 2, "middle", tick.text)
    end
    for _, tick in ipairs(y.ticks) do
        page:level_rule(tick.place, GRID)
        page:text(page.left - CHARACTER, page:down(tick.place) + 4, "end", tick.text)
    end
    local frame = '<rect x="%g" y="%g" width="%d" height="%d" fill="none" stroke="%s"/>'
    page:add(frame, page.left, page.top, WIDTH, HEIGHT, FAINT_INK)
end

local function draw_line(page, points, one)
    local template = '<polyline points="%s" fill="none" stroke="#%06x" stroke-width="1.8"/>'
    page:add(template, table.concat(points, " "), one.rgb)
end

local function draw_marker(page, x, y, one, number, tip)
    local shape = MARKERS[(number - 1) % #MARKERS + 1]
    local title = tip and "<title>" .. escaped(tip) .. "</title>" or ""
    page:add('<path d="M%.1f %.1f%s" fill="#%06x">%s</path>', x, y, shape, one.rgb, title)
end

local function draw_series(page, one, number, x, y)
    local traced = trace.of(one, x, y, WIDTH)
    for _, path in ipairs(traced.paths) do
        local points = {}
        for i, spot in ipairs(path) do
            points[i] = ("%.1f,%.1f"):format(page:across(spot[1]), page:down(spot[2]))
        end
        draw_line(page, points, one)
    end
    for _, spot in ipairs(traced.marks) do
        local tip = #traced.marks <= MOST_WITH_TIPS
            and ("%s: %.10g, %.6g"):format(one.name, one.x[spot.index], one.y[spot.index])
        draw_marker(page, page:across(spot[1]), page:down(spot[2]), one, number, tip)
    end
end

---It stands beside the frame, where it hides nothing.
local function draw_legend(page, figure)
    local left = page.left + WIDTH + MARGIN
    for i, one in ipairs(figure.series) do
        local middle, style = page.top + (i - 0.5) * LINE, trace.style(one)
        if style ~= "points" then
            draw_line(page, { left .. "," .. middle, left + SAMPLE .. "," .. middle }, one)
        end
        if style ~= "lines" then
            draw_marker(page, left + SAMPLE / 2, middle, one, i)
        end
        page:text(left + SAMPLE + CHARACTER, middle + 4, "start", one.name)
    end
end

---@return number bottom of what has been written under the frame
local function draw_captions(page, figure)
    local centre, bottom = page.left + WIDTH / 2, page.top + HEIGHT + LINE
    if figure.title then
        page:text(
            centre,
            page.top - 14,
            "middle",
            figure.title,
            'font-size="16" font-weight="bold"'
        )
    end
    if figure.y.label then
        local turned = 'transform="rotate(-90)"'
        page:text(-(page.top + HEIGHT / 2), MARGIN + 10, "middle", figure.y.label, turned)
    end
    if figure.x.label then
        bottom = bottom + LINE + 2
        page:text(centre, bottom, "middle", figure.x.label)
    end
    if figure.note then
        bottom = bottom + LINE
        page:text(page.left, bottom, "start", figure.note, ('fill="%s"'):format(FAINT_INK))
    end
    return bottom
end

---A guess on the wide side, since the font is the viewer's.
local function widest(items, key)
    local most = 0
    for _, item in ipairs(items) do
        local _, wide = item[key]:gsub("[\xe3-\xf4]", "")
        most = math.max(most, utf8.len(item[key]) + wide)
    end
    return most * CHARACTER
end

local function fit_across(extent)
    local fitted = axis.fit(extent, X_INTERVALS, false)
    local room = WIDTH // (widest(fitted.ticks, "text") + 2 * CHARACTER)
    return #fitted.ticks <= room and fitted or axis.fit(extent, math.max(room - 1, 2), false)
end

local HEAD = [[
<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0f %.0f"
 font-family="Helvetica, Arial, 'DejaVu Sans', sans-serif" font-size="13" fill="%s" stroke-linejoin="round">
<title>%s</title>
<rect width="100%%" height="100%%" fill="white"/>
]]

---@param figure gridsh.Figure
---@return string
function svg.draw(figure)
    local x, y = fit_across(figure.x), axis.fit(figure.y, Y_INTERVALS, true)
    local title_overhang = (utf8.len(figure.title or "") * TITLE_CHARACTER - WIDTH) // 2
    local labels = widest(y.ticks, "text") + CHARACTER + (figure.y.label and LINE or 0)
    local page = setmetatable({
        lines = {},
        left = MARGIN + math.max(labels, title_overhang),
        top = MARGIN + (figure.title and LINE + 8 or 0),
    }, Page)

    draw_axes(page, x, y)
    for number, one in ipairs(figure.series) do
        draw_series(page, one, number, x, y)
    end
    local bottom = draw_captions(page, figure)
    local beside = math.max(widest(x.ticks, "text") // 2, title_overhang)
    if figure.has_legend then
        draw_legend(page, figure)
        beside = math.max(beside, MARGIN + SAMPLE + CHARACTER + widest(figure.series, "name"))
        bottom = math.max(bottom, page.top + #figure.series * LINE)
    end

    local width, height = page.left + WIDTH + beside + MARGIN, bottom + MARGIN
    local head = HEAD:format(width, height, width, height, INK, escaped(figure.title or "plot"))
    return head .. table.concat(page.lines, "\n") .. "\n</svg>\n"
end

return svg
