-- The entries that are neither Lua nor open with a command's name: a[0:4, 0:4] and !ls.
local array_parts = require "gridsh.shell.syntax.array_parts"
local command_line = require "gridsh.shell.commands.command_line"
local errors = require "gridsh.util.errors"
local globals = require "gridsh.shell.globals"
local native = require "gridsh.native"
local printer = require "gridsh.view.print"
local results = require "gridsh.shell.results"
local system = require "gridsh.system"
local window = require "gridsh.view.window"
local written = require "gridsh.array.written"

local bare = {}

local function print_part(parsed)
    local a, selectors = parsed:array_and_ranges(1)
    local ranges, origin, is_element = {}, {}, #selectors == #a.shape
    for axis, selector in ipairs(selectors) do
        is_element = is_element and type(selector) ~= "table"
        ranges[axis] = command_line.as_range(selector)
    end
    local element = is_element and a:get(table.unpack(selectors))
    local part = array_parts.slice(a, ranges)
    for axis, extent in ipairs(a.shape) do
        ranges[axis] = ranges[axis] or { 0, extent }
        origin[axis] = ranges[axis][1]
    end

    if element and not written.record(part) then
        results.show_value(element)
        return
    end
    results.keep(part)
    local where = window.describe(a, ranges)
    print(printer.text(part, origin, where and where .. " of " .. printer.title(a)))
end

local function run_in_shell(line)
    if not system.run("sh", "-c", line) then
        errors.raise("file", "!%s failed", line:match("%S+"))
    end
end

---@param text string an entry
---@param place gridsh.Place
---@return function? run nil if the entry is neither a part of an array nor a line for sh
function bare.load(text, place)
    local line = text:match("^%s*!(.*%S)")
    if line then
        return function()
            run_in_shell(line)
        end
    end
    local name, brackets = text:match("^%s*([%a_][%w_.]*)(%b[])%s*$")
    if name and native.is_array(globals.resolve(name)) and not brackets:find("[\"']") then
        local form = { name = name .. brackets, usage = name .. "[0:4, 0:4]" }
        return function()
            print_part(command_line.parse(form --[[@as gridsh.Command]], text, place))
        end
    end
end

return bare
