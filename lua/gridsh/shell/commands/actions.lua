-- What the commands do, apart from those with a file of their own.
local array_parts = require "gridsh.shell.syntax.array_parts"
local build = require "gridsh.compile.build"
local command_line = require "gridsh.shell.commands.command_line"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local gpu = require "gpu"
local results = require "gridsh.shell.results"
local runtime = require "gridsh.shell.syntax.runtime"
local report_log = require "gridsh.shell.report_log"
local session = require "gridsh.shell.session"
local shape = require "gridsh.util.shape"
local system = require "gridsh.system"
local tracked = require "gridsh.array.tracked"

local actions = {}

local DEFAULT_HISTORY = 20

local as_range, slice = command_line.as_range, array_parts.slice
local show = results.show_value

---@param arguments gridsh.Arguments
function actions.dims(arguments)
    arguments:expect_count(1, 2)
    show(gpu.dims(arguments:sizes(1), arguments[2] and arguments:sizes(2)))
end

---@param arguments gridsh.Arguments
function actions.show(arguments)
    arguments:expect_count(1)
    local a, ranges = arguments:array_and_ranges(1)
    local options = arguments:evaluate_options()
    local is_flat = #a.shape <= 2 or shape.is_image(a.shape)
    if ranges and (not is_flat or #ranges > math.min(#a.shape, 2)) then
        a = slice(a, ranges)
    elseif ranges and #a.shape == 1 then
        options.cols = as_range(ranges[1])
    elseif ranges then
        options.rows, options.cols = as_range(ranges[1]), as_range(ranges[2])
    end
    a:show(options)
end

---@param arguments gridsh.Arguments
function actions.stats(arguments)
    arguments:expect_count(1)
    show(arguments:array(1):stats())
end

---@param arguments gridsh.Arguments
function actions.hist(arguments)
    arguments:expect_count(1)
    show(arguments:array(1):hist(arguments:evaluate_options()))
end

---@param arguments gridsh.Arguments
function actions.diff(arguments)
    arguments:expect_count(2)
    show(gpu.diff(arguments:array(1), arguments:array(2), arguments:evaluate_options()))
end

---@param arguments gridsh.Arguments
function actions.save(arguments)
    arguments:expect_count(2)
    if not arguments[2]:find("%.") and arguments:path(1):find("%.%a%a%a$") then
        arguments:refuse("the array comes first")
    end
    local a, path = arguments:array(1), arguments:path(2)
    a:save(path, arguments:evaluate_options())
    print(("saved %s to %s"):format(shape.describe(a), path))
    local unwritten = tracked.count_unwritten(tracked.of(a))
    if unwritten > 0 then
        print("never written: " .. format.of_elements(unwritten, a.size))
    end
end

---@param arguments gridsh.Arguments
function actions.ptx(arguments)
    if #arguments == 0 then
        arguments:refuse()
    end
    local target = arguments:evaluate(arguments.text)
    if build.is_kernel(target) then
        build.refresh(target)
        print((target.ptx:gsub("%s+$", "")))
    elseif runtime.is_launchable(target) then
        local message = "ptx: %s is a template; name an instance, as in ptx %s<float>"
        errors.refuse(message, arguments[1], arguments[1])
    else
        arguments:refuse(arguments[1] .. " is not a kernel")
    end
end

---@param arguments gridsh.Arguments
function actions.device(arguments)
    if #arguments > 0 then
        arguments:refuse("the device is chosen at the start, with `gridsh --device`")
    end
    local info = gpu.device()
    print(("%s, compute capability %s"):format(info, info.capability))
    if info.reason then
        print("in use because " .. info.reason)
    end
    print(
        ("block:  at most %s, in (%s), with %s shared"):format(
            format.counted(info.max_threads, "thread"),
            table.concat(info.max_block, ", "),
            format.bytes(info.max_shared)
        )
    )
    print(("grid:   at most (%s)"):format(table.concat(info.max_grid, ", ")))
    print(("memory: %s"):format(gpu.memory()))
end

---@param arguments gridsh.Arguments
function actions.history(arguments)
    arguments:expect_count(0, 1)
    local count = math.tointeger(tonumber(arguments[1] or DEFAULT_HISTORY))
    if not count or count < 1 then
        arguments:refuse(("'%s' is not a count"):format(arguments[1]))
    end
    for number = math.max(#session.history - count + 1, 1), #session.history do
        print(("%5d  %s"):format(number, (session.history[number]:gsub("\n", "\n       "))))
    end
end

---@param arguments gridsh.Arguments
function actions.restart(arguments)
    arguments:expect_count(0)
    if session.open_files > 0 then
        errors.refuse(
            "restart: the rest of the file would be lost; it works at the prompt and in a pipe"
        )
    elseif session.has_client then
        session.has_quit, session.restarts = true, true
        return
    end
    local options = report_log.path and { "--append-json", report_log.path } or {}
    options[#options + 1] = session.is_interactive and "-i" or nil
    system.restart(table.unpack(options))
end

---@param arguments gridsh.Arguments
function actions.quit(arguments)
    arguments:expect_count(0)
    session.has_quit = true
end

return actions
