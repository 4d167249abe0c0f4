-- a:show(): an array's values as a picture in the terminal.
local canvas = require "gridsh.view.canvas"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local illustrations = require "gridsh.view.illustrations"
local integers = require "gridsh.util.integers"
local layout = require "gridsh.view.layout"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local stats = require "gridsh.view.stats"
local window = require "gridsh.view.window"
local words = require "gridsh.util.words"

local show = {}

---@class gridsh.ShowOptions
---@field rows integer[]? half-open
---@field cols integer[]? half-open
---@field plane (integer|integer[])?
---@field channel integer?
---@field cmap string?
---@field range number[]?
---@field reduce ("mean"|"min"|"max")?
---@field size integer[]? the most lines and columns
---@field mode gridsh.Mode?

local OPTIONS = { "rows", "cols", "plane", "channel", "cmap", "range", "reduce", "size", "mode" }
local REDUCTIONS = { mean = "MEAN", min = "LOWEST", max = "HIGHEST" }
local FULL_LEVEL = { u8 = 255, u16 = 65535 }
local CHANNEL_NAMES = { [2] = "grey and alpha", [3] = "RGB", [4] = "RGBA" }

-- The shades that kernels/support/shrink.cu gives.
local TOP_LEVEL, UNWRITTEN, MINUS_INFINITY, PLUS_INFINITY, NOT_A_NUMBER = 255, 256, 257, 258, 259

local function colour_of(special)
    return native.map_color(nil, 0, 1, special)
end

local SPECIALS = {
    [NOT_A_NUMBER] = { label = "NaN", char = "N", rgb = colour_of(0 / 0) },
    [PLUS_INFINITY] = { label = "+inf", char = "I", rgb = colour_of(math.huge) },
    [MINUS_INFINITY] = { label = "-inf", char = "i", rgb = colour_of(-math.huge) },
    [UNWRITTEN] = { label = "never written", char = "?", rgb = native.unwritten_color },
}

local RAMP = ".:-=+*#%@"
local BAR_LENGTH = 27
-- The share of a picture that one enlarged kind of special value may cover.
local MOST_ENLARGED = 0.05
local CHECKER_GREYS, CHECKER_CHARACTERS = { [0] = 0x66, 0x99 }, 2

---@return table<integer, gridsh.Ink> inks by shade
local function palette(cmap, mode)
    local inks = {}
    for level = 0, TOP_LEVEL do
        local step = level * #RAMP // (TOP_LEVEL + 1) + 1
        local rgb = native.map_color(cmap, 0, TOP_LEVEL, level)
        inks[level] = mode == "text" and RAMP:sub(step, step) or rgb
    end
    for shade, swatch in pairs(SPECIALS) do
        inks[shade] = canvas.ink(swatch, mode)
    end
    return inks
end

---@return integer[][] shades for each row of cells, with the channels side by side
local function shrink(from, fitted, reduction, low, high)
    local a, part = from.array, fitted.window
    local shades <close> =
        native.allocate({ fitted.y.cells, fitted.x.cells * part.channels }, "u16")
    local cell_size = { fitted.x.step, fitted.y.step }
    local geometry, lanes = layout.shrink_launch(shades.size, cell_size)
    library.run(
        "support/shrink",
        ("shrink_values<%s, %s>"):format(REDUCTIONS[reduction], a.dtype),
        geometry,
        shades,
        a,
        a.pitch,
        from.written or native.null,
        from.written and from.written.pitch or 0,
        part.width,
        part.height,
        part.channels,
        cell_size,
        lanes,
        low,
        high
    )
    return native.to_table(shades)
end

---@return table<integer, integer[][]> places {x, y} of the cells, by special shade
local function special_cells(shades, channels)
    local places = {}
    for y, row in ipairs(shades) do
        for i, shade in ipairs(row) do
            if shade > TOP_LEVEL then
                places[shade] = places[shade] or {}
                table.insert(places[shade], { (i - 1) // channels + 1, y })
            end
        end
    end
    return places
end

local function fill_square(shades, channels, place, radius, shade)
    local first = math.max(place[1] - radius - 1, 0) * channels + 1
    local last = math.min((place[1] + radius) * channels, #shades[1])
    for y = math.max(place[2] - radius, 1), math.min(place[2] + radius, #shades) do
        for i = first, last do
            shades[y][i] = shade
        end
    end
end

---A NaN one pixel wide would be overlooked, so a few special cells each grow to a character's size.
local function enlarge_specials(shades, fitted)
    local radius, channels = (fitted.x.dots // fitted.x.zoom) // 2, fitted.window.channels
    if radius == 0 then
        return
    end
    local places = special_cells(shades, channels)
    for shade = UNWRITTEN, NOT_A_NUMBER do
        local cells = places[shade] or {}
        if #cells * (2 * radius + 1) ^ 2 <= MOST_ENLARGED * fitted.x.cells * fitted.y.cells then
            for _, place in ipairs(cells) do
                fill_square(shades, channels, place, radius, shade)
            end
        end
    end
end

local function mapped_rows(shades, inks)
    for _, row in ipairs(shades) do
        for x, shade in ipairs(row) do
            row[x] = inks[shade]
        end
    end
    return shades
end

---@param backdrop integer the grey that shows through
---@return gridsh.Ink
local function pixel_ink(shades, first, channels, backdrop, inks, mode)
    local red = shades[first]
    local green, blue = red, red
    if channels >= 3 then
        green, blue = shades[first + 1], shades[first + 2]
    end
    local alpha = channels % 2 == 0 and shades[first + channels - 1] or TOP_LEVEL
    if (red | green | blue | alpha) > TOP_LEVEL then
        return inks[math.max(red, green, blue, alpha)]
    elseif mode == "text" then
        return inks[math.max(red, green, blue) * alpha // TOP_LEVEL]
    elseif alpha < TOP_LEVEL then
        local behind = backdrop * (TOP_LEVEL - alpha)
        red = (red * alpha + behind) // TOP_LEVEL
        green = (green * alpha + behind) // TOP_LEVEL
        blue = (blue * alpha + behind) // TOP_LEVEL
    end
    return red << 16 | green << 8 | blue
end

---An image in its own colours, over a checkerboard where it is transparent.
local function image_rows(shades, inks, fitted)
    local channels, mode = fitted.window.channels, fitted.mode
    local square = integers.divide_up(CHECKER_CHARACTERS * fitted.x.dots, fitted.x.zoom)
    local rows = {}
    for y, row in ipairs(shades) do
        local cells = {}
        for x = 0, fitted.x.cells - 1 do
            local backdrop = CHECKER_GREYS[(x // square + (y - 1) // square) % 2]
            cells[x + 1] = pixel_ink(row, x * channels + 1, channels, backdrop, inks, mode)
        end
        rows[y] = cells
    end
    return rows
end

local function caption(a, ranges, fitted, reduction)
    local part = window.describe(a, ranges)
    local clauses = { (part and part .. " of " or "") .. shape.describe(a) }
    local cell_size = canvas.cell_size(fitted)
    if fitted.window.planes then
        table.insert(clauses, "planes stacked")
    end
    if cell_size then
        table.insert(clauses, ("each cell is the %s of %s"):format(reduction, cell_size))
    end
    return table.concat(clauses, "; ")
end

local function colour_bar(fitted, inks, found, low, high)
    local digits = words.digits_for(low, high + 0.0 - low, 4)
    local channels, mode = fitted.window.channels, fitted.mode
    if low == high then
        local sample = channels == 1 and canvas.strip({ inks[(TOP_LEVEL + 1) // 2] }, mode) .. " "
            or ""
        return ("%severy finite value is %s"):format(sample, words.number(low))
    end

    local bottom = (found.min < low and "<=" or "") .. words.number(low, digits)
    local top = (found.max > high and ">=" or "") .. words.number(high, digits)
    if channels > 1 then
        return ("%s, each from %s to %s"):format(CHANNEL_NAMES[channels], bottom, top)
    end
    local strip = {}
    for i = 1, BAR_LENGTH do
        strip[i] = inks[(i - 1) * TOP_LEVEL // (BAR_LENGTH - 1)]
    end
    return ("%s %s %s"):format(bottom, canvas.strip(strip, mode), top)
end

local function legend(fitted, found)
    local counts = {
        [NOT_A_NUMBER] = found.nan,
        [PLUS_INFINITY] = found.inf - found.negative_inf,
        [MINUS_INFINITY] = found.negative_inf,
        [UNWRITTEN] = found.unwritten,
    }
    local entries = {}
    for shade = NOT_A_NUMBER, UNWRITTEN, -1 do
        if counts[shade] > 0 then
            table.insert(entries, { swatch = SPECIALS[shade], count = counts[shade] })
        end
    end
    return canvas.legend(fitted, entries)
end

local function check_cmap(a, part, cmap)
    if cmap ~= nil and part.channels > 1 then
        local template = "show: %s has its own colours; give a channel to see it through a cmap"
        errors.refuse(template, shape.describe(a))
    end
    return cmap ~= nil and expect.type(cmap, "string", "show: cmap") or nil
end

local function check_reduction(reduction)
    if reduction ~= nil and not REDUCTIONS[reduction] then
        expect.refuse(reduction, "show: reduce", '"mean", "min" or "max"')
    end
    return reduction or "mean"
end

---An image of 8 or 16 bits takes the whole range of its type, as it does in a PNG file.
local function default_range(a, part, found)
    if part.channels > 1 and FULL_LEVEL[a.dtype] then
        return 0, FULL_LEVEL[a.dtype]
    elseif found.count == 0 then
        return 0, 0
    end
    return found.min, found.max
end

local function draw(a, options, mode)
    local part, ranges = window.choose(a, options)
    local inks = palette(check_cmap(a, part, options.cmap), mode)
    local reduction = check_reduction(options.reduce)
    local fitted = layout.fit(part, mode, layout.check_size(options.size, "show"))

    local from <close> = window.elements(a, part, ranges)
    local found = stats.measure(from)
    local low, high = default_range(a, part, found)
    if options.range ~= nil then
        low, high = expect.range(options.range, "show")
    end
    local shades = shrink(from, fitted, reduction, low, high)
    if found.count < from.array.size then
        enlarge_specials(shades, fitted)
    end
    local rows = part.channels > 1 and image_rows(shades, inks, fitted) or mapped_rows(shades, inks)

    local lines = canvas.draw(fitted, rows)
    table.insert(lines, 1, caption(a, ranges, fitted, reduction))
    if found.count > 0 then
        table.insert(lines, (" "):rep(fitted.gutter) .. colour_bar(fitted, inks, found, low, high))
    end
    return lists.append(lines, legend(fitted, found))
end

---@param a gridsh.Array
---@param options gridsh.ShowOptions?
---@return string
function show.render(a, options)
    expect.self(a, "show")
    options = expect.options(options, OPTIONS, "show")
    local text = table.concat(draw(a, options, layout.check_mode(options.mode, "show")), "\n")
    if illustrations.are_wanted and not options.mode then
        illustrations.add(text, draw(a, options, "png"))
    end
    return text
end

return show
