-- Whether the output takes colour, and the escape codes that give it.
local native = require "gridsh.native"

local colour = {}

colour.RESET = "\27[0m"

local STYLES = {
    bold = "1",
    dim = "2",
    red = "31",
    green = "32",
    yellow = "33",
    cyan = "36",
    error = "1;31",
    warning = "33",
    good = "32",
    name = "36",
    note = "2",
    heading = "1",
}

---The levels of each primary in the 6 x 6 x 6 cube of a 256-colour terminal.
local CUBE_LEVELS = { [0] = 0, 95, 135, 175, 215, 255 }
local FIRST_CUBE_COLOUR, FIRST_GREY, GREY_COUNT = 16, 232, 24

local function variable(name)
    return os.getenv(name) or ""
end

---tmux and screen inherit the variables of the terminal around them, but do not pass pictures on.
local function speaks_kitty_graphics()
    local term, program = variable("TERM"), variable("TERM_PROGRAM")
    if variable("TMUX") ~= "" or term:find("^screen") or term:find("^tmux") then
        return false
    end
    return term == "xterm-kitty" or term == "xterm-ghostty" or program == "WezTerm"
end

---@alias gridsh.Mode "text"|"256"|"truecolor"|"kitty"|"png" the last is for a notebook

---The richest mode that the standard output can show.
---@return gridsh.Mode
function colour.mode()
    local term = variable("TERM")
    if not native.screen() or variable("NO_COLOR") ~= "" or term == "dumb" or term == "" then
        return "text"
    elseif speaks_kitty_graphics() then
        return "kitty"
    end
    local colorterm = variable("COLORTERM")
    local has_24_bits = colorterm == "truecolor" or colorterm == "24bit" or term:find("%-direct$")
    return has_24_bits and "truecolor" or "256"
end

---@return boolean
function colour.enabled()
    return colour.mode() ~= "text"
end

---The size of the terminal in characters, or 80 by 24 if the output is not one.
---@return integer columns, integer rows
function colour.screen_size()
    local screen = native.screen()
    if not screen or screen.columns == 0 or screen.rows == 0 then
        return 80, 24
    end
    return screen.columns, screen.rows
end

---The text in a style, or as it is where the output takes no colour.
---@param style string one or more keys of STYLES, such as "error" or "bold cyan"
---@param text string
---@param mode gridsh.Mode? by default, that of the output
---@return string
function colour.paint(style, text, mode)
    local codes = {}
    for word in style:gmatch("%S+") do
        table.insert(codes, STYLES[word] or error("unknown style: " .. word, 2))
    end
    if (mode or colour.mode()) == "text" then
        return text
    end
    return ("\27[%sm%s%s"):format(table.concat(codes, ";"), text, colour.RESET)
end

local function nearest_cube_step(level)
    local step = 0
    while step < 5 and 2 * level > CUBE_LEVELS[step] + CUBE_LEVELS[step + 1] do
        step = step + 1
    end
    return step
end

local function nearest_of_256(red, green, blue)
    local function distance(r, g, b)
        return (r - red) ^ 2 + (g - green) ^ 2 + (b - blue) ^ 2
    end
    local r, g, b = nearest_cube_step(red), nearest_cube_step(green), nearest_cube_step(blue)
    local grey_step = math.max(0, math.min(((red + green + blue) // 3 - 3) // 10, GREY_COUNT - 1))
    local grey = 8 + 10 * grey_step
    if distance(grey, grey, grey) < distance(CUBE_LEVELS[r], CUBE_LEVELS[g], CUBE_LEVELS[b]) then
        return FIRST_GREY + grey_step
    end
    return FIRST_CUBE_COLOUR + 36 * r + 6 * g + b
end

local function escape(layer, rgb, mode)
    local red, green, blue = rgb >> 16, rgb >> 8 & 0xff, rgb & 0xff
    if mode == "256" then
        return ("\27[%d;5;%dm"):format(layer, nearest_of_256(red, green, blue))
    end
    return ("\27[%d;2;%d;%d;%dm"):format(layer, red, green, blue)
end

---The escape code that sets the colour of characters.
---@param rgb integer 0xRRGGBB
---@param mode gridsh.Mode any but "text"
---@return string
function colour.foreground(rgb, mode)
    return escape(38, rgb, mode)
end

---The escape code that sets the colour behind characters.
---@param rgb integer 0xRRGGBB
---@param mode gridsh.Mode any but "text"
---@return string
function colour.background(rgb, mode)
    return escape(48, rgb, mode)
end

return colour
