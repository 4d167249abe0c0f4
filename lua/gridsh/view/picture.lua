-- A picture of an array of categories, such as which elements a kernel wrote.
local canvas = require "gridsh.look.canvas"
local dtype = require "gridsh.dtype"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local hist = require "gridsh.look.hist"
local layout = require "gridsh.look.layout"
local library = require "gridsh.library"
local native = require "gridsh.native"
local sampling = require "gridsh.look.sampling"
local window = require "gridsh.look.window"

local picture = {}

---@class gridsh.Category
---@field label string
---@field rgb integer[] three levels from 0 to 255
---@field char string

local CATEGORIES = 32
local PATCHES, GOLDEN_SECTION = 6, 0.382

local function check_legend(legend)
    local swatches = {}
    for category, entry in pairs(expect.type(legend, "table", "categories: the legend")) do
        expect.integer(category, "categories: a key of the legend", 0, CATEGORIES - 1)
        local red, green, blue = table.unpack(entry.rgb)
        swatches[category] =
            { label = entry.label, char = entry.char, rgb = red << 16 | green << 8 | blue }
    end
    return swatches
end

---@return {bit: integer, swatch: gridsh.Swatch, count: integer}[] entries those that occur
local function take_census(a, swatches)
    local edges = {}
    for i = 0, CATEGORIES do
        edges[i + 1] = i - 0.5
    end
    local found, entries = hist.count({ array = a }, edges), {}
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

local function common_factor(a, b)
    return b == 0 and a or common_factor(b, a % b)
end

---A step that lands far from its last few landings, and in time on every element of the cell.
local function roving_step(extent)
    local step = math.ceil(GOLDEN_SECTION * extent)
    while common_factor(step, extent) > 1 do
        step = step + 1
    end
    return step
end

---@return gridsh.CategoryCell[][]
local function shrink(a, fitted)
    local part = fitted.window
    local results <close> = native.allocate({ fitted.y.cells, fitted.x.cells, 2 + PATCHES }, "u32")
    local cell_size = { fitted.x.step * part.channels, fitted.y.step }
    local geometry, lanes = layout.teams(fitted.y.cells * fitted.x.cells, cell_size)
    local kernel, width = ("shrink_categories<%s>"):format(a.dtype), part.width * part.channels
    library.run(
        "look/shrink",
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

---The picture, with index labels and a legend of the categories that occur.
---@param a gridsh.Array of integers from 0 to 31
---@param legend table<integer, gridsh.Category>
---@param options {rows: integer?, cols: integer?, mode: gridsh.Mode?}? rows and cols: the most
---characters for the picture itself
---@return string
function picture.categories(a, legend, options)
    expect.array(a, "categories: the first argument")
    if dtype.is_float(a.dtype) then
        expect.refuse(a, "categories: the first argument", "an array of integers")
    end
    options = expect.options(options, { "rows", "cols", "mode" }, "categories")
    local lines = options.rows and expect.integer(options.rows, "categories: rows", 1)
    local columns = options.cols and expect.integer(options.cols, "categories: cols", 1)
    -- Pixels would not survive being indented or printed again as part of a report.
    local mode = layout.check_mode(options.mode, "categories"):gsub("kitty", "truecolor")
    local fitted = layout.fit(window.whole(a), mode, lines, columns)

    local entries = take_census(a, check_legend(legend))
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
    local drawn, key = canvas.draw(fitted, cells), canvas.legend(fitted, entries)
    return table.concat(drawn, "\n") .. "\n" .. table.concat(key, "\n")
end

return picture
