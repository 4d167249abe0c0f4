-- A figure as a page-contained SVG picture.
local axis = require "gridsh.view.plot.axis"
local strokes = require "gridsh.view.plot.strokes"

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

local function add_line(page, template, ...)
    table.insert(page.lines, template:format(...))
end

local function add_text(page, x, y, anchor, text, attributes)
    local template = '<text x="%.1f" y="%.1f" text-anchor="%s"%s>%s</text>'
    add_line(page, template, x, y, anchor, attributes and " " .. attributes or "", escaped(text))
end

local function page_x(page, place)
    return page.left + INSET + place * (WIDTH - 2 * INSET)
end

local function page_y(page, place)
    return page.top + HEIGHT - INSET - place * (HEIGHT - 2 * INSET)
end

local function vertical_rule(page, place, stroke)
    add_line(
        page,
        '<path d="M%.1f %gv%d" stroke="%s"/>',
        page_x(page, place),
        page.top,
        HEIGHT,
        stroke
    )
end

local function horizontal_rule(page, place, stroke)
    add_line(
        page,
        '<path d="M%g %.1fh%d" stroke="%s"/>',
        page.left,
        page_y(page, place),
        WIDTH,
        stroke
    )
end

local function draw_axes(page, x, y)
    for _, place in ipairs(x.minor) do
        vertical_rule(page, place, MINOR_GRID)
    end
    for _, place in ipairs(y.minor) do
        horizontal_rule(page, place, MINOR_GRID)
    end
    for _, tick in ipairs(x.ticks) do
        vertical_rule(page, tick.place, GRID)
        add_text(page, page_x(page, tick.place), page.top + HEIGHT + LINE - 2, "middle", tick.text)
    end
    for _, tick in ipairs(y.ticks) do
        horizontal_rule(page, tick.place, GRID)
        add_text(page, page.left - CHARACTER, page_y(page, tick.place) + 4, "end", tick.text)
    end
    local frame = '<rect x="%g" y="%g" width="%d" height="%d" fill="none" stroke="%s"/>'
    add_line(page, frame, page.left, page.top, WIDTH, HEIGHT, FAINT_INK)
end

local function draw_line(page, points, one)
    local template = '<polyline points="%s" fill="none" stroke="#%06x" stroke-width="1.8"/>'
    add_line(page, template, table.concat(points, " "), one.rgb)
end

local function draw_marker(page, x, y, one, number, tip)
    local shape = MARKERS[(number - 1) % #MARKERS + 1]
    local title = tip and "<title>" .. escaped(tip) .. "</title>" or ""
    add_line(page, '<path d="M%.1f %.1f%s" fill="#%06x">%s</path>', x, y, shape, one.rgb, title)
end

local function draw_series(page, one, number, x, y)
    local drawn = strokes.of(one, x, y, WIDTH)
    for _, path in ipairs(drawn.paths) do
        local points = {}
        for i, point in ipairs(path) do
            points[i] = ("%.1f,%.1f"):format(page_x(page, point[1]), page_y(page, point[2]))
        end
        draw_line(page, points, one)
    end
    for _, point in ipairs(drawn.marks) do
        local tip = #drawn.marks <= MOST_WITH_TIPS
            and ("%s: %.10g, %.6g"):format(one.name, one.x[point.index], one.y[point.index])
        draw_marker(page, page_x(page, point[1]), page_y(page, point[2]), one, number, tip)
    end
end

---The legend stands beside the frame, where it hides nothing.
local function draw_legend(page, figure)
    local left = page.left + WIDTH + MARGIN
    for i, one in ipairs(figure.series) do
        local middle, style = page.top + (i - 0.5) * LINE, strokes.style(one)
        if style ~= "points" then
            draw_line(page, { left .. "," .. middle, left + SAMPLE .. "," .. middle }, one)
        end
        if style ~= "lines" then
            draw_marker(page, left + SAMPLE / 2, middle, one, i)
        end
        add_text(page, left + SAMPLE + CHARACTER, middle + 4, "start", one.name)
    end
end

---@return number bottom of what has been written under the frame
local function draw_captions(page, figure)
    local centre, bottom = page.left + WIDTH / 2, page.top + HEIGHT + LINE
    if figure.title then
        local style = 'font-size="16" font-weight="bold"'
        add_text(page, centre, page.top - 14, "middle", figure.title, style)
    end
    if figure.y.label then
        local turned = 'transform="rotate(-90)"'
        add_text(page, -(page.top + HEIGHT / 2), MARGIN + 10, "middle", figure.y.label, turned)
    end
    if figure.x.label then
        bottom = bottom + LINE + 2
        add_text(page, centre, bottom, "middle", figure.x.label)
    end
    if figure.note then
        bottom = bottom + LINE
        add_text(page, page.left, bottom, "start", figure.note, ('fill="%s"'):format(FAINT_INK))
    end
    return bottom
end

---The pixels that the longest text takes. The guess is generous, since the viewer picks the font.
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
    local page = {
        lines = {},
        left = MARGIN + math.max(labels, title_overhang),
        top = MARGIN + (figure.title and LINE + 8 or 0),
    }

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
