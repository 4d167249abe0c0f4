-- A picture of an array of categories, such as which elements a kernel wrote.
local canvas = require "gridsh.view.canvas"
local errors = require "gridsh.util.errors"
local hist = require "gridsh.view.hist"
local illustrations = require "gridsh.view.illustrations"
local integers = require "gridsh.util.integers"
local layout = require "gridsh.view.layout"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local sampling = require "gridsh.view.sampling"
local window = require "gridsh.view.window"

local picture = {}

---@class gridsh.Category
---@field label string
---@field rgb integer[] three levels from 0 to 255
---@field char string

local CATEGORIES, NOTEBOOK_ROWS = 32, 16
local PATCHES, GOLDEN_SECTION = 6, 0.382

local function swatches_of(legend)
    local swatches = {}
    for category, entry in pairs(legend) do
        local red, green, blue = table.unpack(entry.rgb)
        swatches[category] =
            { label = entry.label, char = entry.char, rgb = red << 16 | green << 8 | blue }
    end
    return swatches
end

---@return {bit: integer, swatch: gridsh.Swatch, count: integer}[] entries the categories that occur
local function count_categories(a, swatches, counts)
    local found = counts and { counts = counts, below = 0, above = 0 }
        or hist.count({ array = a }, hist.even_bins(-0.5, CATEGORIES - 0.5, CATEGORIES))
    local entries = {}
    if found.below + found.above > 0 then
        errors.refuse("categories: the array has values outside 0 to %d", CATEGORIES - 1)
    end
    for bin, count in ipairs(found.counts) do
        local category = bin - 1
        if count > 0 then
            if not swatches[category] then
                errors.refuse("categories: the array holds %d, but the legend does not", category)
            end
            local entry = { bit = 1 << category, swatch = swatches[category], count = count }
            table.insert(entries, entry)
        end
    end
    return entries
end

---How far the roving sample moves from one cell to the next. The golden section spreads its
---positions evenly, and a step with no factor in common with `extent` reaches them all.
local function roving_step(extent)
    local step = math.ceil(GOLDEN_SECTION * extent)
    while integers.common_factor(step, extent) > 1 do
        step = step + 1
    end
    return step
end

---@return gridsh.CategoryCell[][]
local function shrink(a, fitted)
    local part = fitted.window
    local results <close> = native.allocate({ fitted.y.cells, fitted.x.cells, 2 + PATCHES }, "u32")
    local cell_size = { fitted.x.step * part.channels, fitted.y.step }
    local geometry, lanes = layout.shrink_launch(fitted.y.cells * fitted.x.cells, cell_size)
    local kernel, width = ("shrink_categories<%s>"):format(a.dtype), part.width * part.channels
    library.run(
        "support/shrink",
        kernel,
        geometry,
        results,
        a,
        a.pitch,
        width,
        part.height,
        cell_size,
        lanes,
        { roving_step(cell_size[1]), roving_step(cell_size[2]) }
    )

    local cells = native.to_table(results)
    for _, row in ipairs(cells) do
        for x, sets in ipairs(row) do
            row[x] = { present = sets[1], centre = sets[2], patches = { table.unpack(sets, 3) } }
        end
    end
    return cells
end

local function draw(a, legend, options, mode)
    local fitted = layout.fit(window.whole(a), mode, options.rows, options.cols)

    local entries = count_categories(a, swatches_of(legend), options.counts)
    local cells = shrink(a, fitted)
    sampling.choose(cells, entries, a.size)

    local inks = {}
    for _, entry in ipairs(entries) do
        inks[entry.bit] = canvas.ink(entry.swatch, mode)
    end
    for _, row in ipairs(cells) do
        for x, cell in ipairs(row) do
            row[x] = inks[cell.shown]
        end
    end
    return lists.append(canvas.draw(fitted, cells), canvas.legend(fitted, entries))
end

---The picture, with index labels and a legend of the categories that occur.
---@param a gridsh.Array of integers from 0 to 31
---@param legend table<integer, gridsh.Category> with an entry for every value in `a`
---@param options {rows: integer?, cols: integer?, mode: gridsh.Mode?, counts: integer[]?} rows and cols:
---the most characters for the picture itself; counts: of each category from 0, if they are known
---@return string
function picture.categories(a, legend, options)
    -- Pixels would not survive being indented or printed again as part of a report.
    local mode = layout.check_mode(options.mode, "categories"):gsub("kitty", "truecolor")
    local text = table.concat(draw(a, legend, options, mode), "\n")
    if illustrations.are_wanted and not options.mode then
        local sized = { rows = #a.shape > 1 and NOTEBOOK_ROWS or nil, counts = options.counts }
        illustrations.add(text, draw(a, legend, sized, "png"))
    end
    return text
end

return picture
