-- How an array is fitted to the terminal. Its elements are grouped into cells, and each cell is
-- drawn as one or more dots: characters, half characters or pixels, depending on the mode.
local colour = require "gridsh.util.colour"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local geometry = require "gridsh.util.geometry"
local integers = require "gridsh.util.integers"
local library = require "gridsh.array.library"
local native = require "gridsh.native"
local words = require "gridsh.util.words"

local layout = {}

---@class gridsh.Window the part of an array that a picture shows
---@field width integer columns
---@field height integer rows, of all its planes together
---@field channels integer
---@field first_column integer
---@field first_row integer? nil for an array of rank 1
---@field planes integer[]? the extents of the outer axes, if several planes are stacked

---@class gridsh.PictureAxis
---@field step integer elements in a cell
---@field cells integer
---@field zoom integer dots for a cell
---@field dots number how many fit in a character

---@class gridsh.Layout
---@field mode gridsh.Mode
---@field window gridsh.Window
---@field x gridsh.PictureAxis
---@field y gridsh.PictureAxis
---@field gutter integer characters left of the picture

local MODES = { text = true, ["256"] = true, truecolor = true, kitty = true }
-- In widths of a character: the largest cell, and the least that a side of the picture should be.
local LARGEST_CELL, THINNEST = 6, 12
local MAX_CELLS, MAX_DEFAULT_LINES, LINES_AROUND = 512, 40, 6
local USUAL_CHARACTER_WIDTH, USUAL_CHARACTER_HEIGHT = 8, 16
local THREADS, LOADS_A_THREAD = library.THREADS, 8

---@return integer? width, integer? height in pixels, if the terminal tells
local function character_size()
    local screen = native.screen()
    if screen and screen.columns > 0 and screen.rows > 0 then
        local width, height = screen.width // screen.columns, screen.height // screen.rows
        if width > 0 and height > 0 then
            return width, height
        end
    end
end

---@param mode any nil for the best that the output can show
---@param owner string
---@return gridsh.Mode
function layout.check_mode(mode, owner)
    if mode == nil then
        mode = colour.mode()
        -- Labels cannot be lined up with pixels of unknown size.
        return mode == "kitty" and not character_size() and "truecolor" or mode
    elseif not MODES[mode] then
        expect.refuse(mode, owner .. ": mode", '"text", "256", "truecolor" or "kitty"')
    end
    return mode
end

---@param size any
---@param owner string
---@return integer? lines, integer? columns
function layout.check_size(size, owner)
    if size == nil then
        return nil, nil
    elseif type(size) ~= "table" or #size ~= 2 then
        errors.refuse("%s: size must be {lines, columns}, in characters", owner)
    end
    return expect.integer(size[1], owner .. ": the lines of size", 1, 1000),
        expect.integer(size[2], owner .. ": the columns of size", 1, 1000)
end

---The label of a plane in a stack.
---@param window gridsh.Window
---@param plane integer
---@return string
function layout.plane_label(window, plane)
    return words.position(words.indices(window.planes, plane))
end

local function gutter_for(window)
    if window.planes then
        return #layout.plane_label(window, -1) + 1
    end
    return window.first_row and #tostring(window.first_row + window.height - 1) + 1 or 0
end

---An even zoom fills whole characters, which are two dots high.
local function whole_zoom(room, extent, largest)
    local zoom = math.min(room // extent, largest)
    return zoom > 1 and zoom - zoom % 2 or 1
end

---Cells are square, unless that leaves one side of the picture too thin to see. `rooms` is in dots.
local function fit_axes(extents, rooms, dots_a_character)
    local largest = math.ceil(LARGEST_CELL * dots_a_character)
    local step, zoom = 1, largest
    for i, extent in ipairs(extents) do
        step = math.max(step, integers.divide_up(extent, rooms[i]))
        zoom = math.min(zoom, whole_zoom(rooms[i], extent, largest))
    end

    local thinnest = math.min(math.ceil(THINNEST * dots_a_character), rooms[1], rooms[2])
    local axes = {}
    for i, extent in ipairs(extents) do
        axes[i] = {
            step = math.min(step, integers.divide_up(extent, thinnest)),
            zoom = math.max(zoom, whole_zoom(thinnest, extent, largest)),
        }
    end
    return axes[1], axes[2]
end

local function fit_pixels(window, lines, columns)
    local width, height = character_size()
    width, height = width or USUAL_CHARACTER_WIDTH, height or USUAL_CHARACTER_HEIGHT
    local wide, high = columns * width, lines * height
    local extents = { window.width, window.height }

    -- A dense screen has room for more cells than Lua can colour quickly, so a dot grows to several
    -- pixels until there are few enough.
    local x, y
    local pixels_a_dot = 0
    repeat
        pixels_a_dot = pixels_a_dot + 1
        x, y = fit_axes(
            extents,
            { math.max(wide // pixels_a_dot, 1), math.max(high // pixels_a_dot, 1) },
            width / pixels_a_dot
        )
        local cells = integers.divide_up(window.width, x.step)
            * integers.divide_up(window.height, y.step)
    until cells <= MAX_CELLS * MAX_CELLS
    x.zoom, x.dots = x.zoom * pixels_a_dot, width
    y.zoom, y.dots = y.zoom * pixels_a_dot, height
    return x, y
end

local function fit_characters(window, lines, columns, mode)
    local x, y = fit_axes({ window.width, window.height }, { columns, 2 * lines }, 1)
    x.dots, y.dots = 1, mode == "text" and 1 or 2
    if mode == "text" then
        -- A dot is a whole character here. Showing every row comes before keeping the proportions.
        if y.zoom > 1 then
            y.zoom = y.zoom // 2
        elseif window.height > lines then
            y.step = 2 * y.step
        else
            y.step = 1
        end
    end
    return x, y
end

---@param window gridsh.Window
---@param mode gridsh.Mode
---@param lines integer? the most that the picture itself may take; by default, what the screen has
---@param columns integer? likewise
---@return gridsh.Layout
function layout.fit(window, mode, lines, columns)
    local gutter = gutter_for(window)
    local screen_columns, screen_lines = colour.screen_size()
    columns = columns or math.max(screen_columns - gutter - 1, 1)
    lines = lines or math.max(math.min(screen_lines - LINES_AROUND, MAX_DEFAULT_LINES), 1)

    local fit = (mode == "kitty" or mode == "png") and fit_pixels or fit_characters
    local x, y = fit(window, lines, columns, mode)
    x.step, y.step = math.min(x.step, window.width), math.min(y.step, window.height)
    x.cells, y.cells =
        integers.divide_up(window.width, x.step), integers.divide_up(window.height, y.step)
    return { mode = mode, window = window, x = x, y = y, gutter = gutter }
end

---@param axis gridsh.PictureAxis
---@return integer
function layout.characters(axis)
    return math.ceil(axis.cells * axis.zoom / axis.dots)
end

---The launch of a kernel of kernels/support/shrink.cu, which has a team of threads for each result.
---@param results integer
---@param cell_size integer[] columns and rows
---@return gridsh.Geometry launch, integer[] lanes a team's threads along x and y
function layout.shrink_launch(results, cell_size)
    local team = integers.power_of_two(cell_size[1] * cell_size[2] // LOADS_A_THREAD, THREADS)
    local across = integers.power_of_two(cell_size[1], math.min(team, geometry.WARP))
    local down = integers.power_of_two(cell_size[2], team // across)
    local grid = { integers.divide_up(results * team, THREADS), 1, 1 }
    return { grid = grid, block = { THREADS, 1, 1 } }, { team // down, down }
end

return layout
