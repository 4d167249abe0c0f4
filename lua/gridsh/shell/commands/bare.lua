-- The entries that are neither Lua nor open with a command's name: a[0:4, 0:4] and !ls.
local arguments = require "gridsh.shell.commands.arguments"
local errors = require "gridsh.errors"
local globals = require "gridsh.shell.globals"
local native = require "gridsh.native"
local printer = require "gridsh.array.print"
local results = require "gridsh.shell.results"
local system = require "gridsh.system"
local window = require "gridsh.look.window"
local written = require "gridsh.array.written"

local bare = {}

local function print_part(parsed)
    local a, selectors = parsed:array_and_ranges(1)
    local ranges, origin, is_element = {}, {}, #selectors == #a.shape
    for axis, selector in ipairs(selectors) do
        is_element = is_element and type(selector) ~= "table"
        ranges[axis] = arguments.as_range(selector)
    end
    local element = is_element and a:get(table.unpack(selectors))
    local part = arguments.slice(a, ranges)
    for axis, extent in ipairs(a.shape) do
        ranges[axis] = ranges[axis] or { 0, extent }
        origin[axis] = ranges[axis][1]
    end

    if element and not written.record(part) then
        results.show_value(element)
        return
    end
    globals.scope._ = part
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
---@return function? run nil if it is neither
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
            print_part(arguments.parse(form --[[@as gridsh.Command]], text, place))
        end
    end
end

return bare
