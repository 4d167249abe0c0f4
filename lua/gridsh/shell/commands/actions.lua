-- What the commands do, apart from those with a file of their own.
local build = require "gridsh.build"
local errors = require "gridsh.errors"
local format = require "gridsh.format"
local gpu = require "gpu"
local kernel = require "gridsh.kernel"
local results = require "gridsh.shell.results"
local runtime = require "gridsh.shell.syntax.runtime"
local session = require "gridsh.shell.session"
local shape = require "gridsh.shape"
local source = require "gridsh.look.source"
local syntax = require "gridsh.shell.syntax"
local system = require "gridsh.system"
local words = require "gridsh.shell.commands.arguments"

local actions = {}

local DEFAULT_HISTORY = 20

local as_range, slice = words.as_range, words.slice
local show = results.show_value

---The kernel that a launch starts with, and the rest of its text.
local function split_launch(arguments)
    local callee, rest = arguments.text:match("^%s*([%a_][%w_.]*%b[])(.*)")
    if not callee then
        callee, rest = arguments.text:match("^%s*([%a_][%w_.]*)(.*)")
    end
    return callee, rest
end

local function is_call(rest)
    return rest:find("^%s*%(") or rest:find("^%s*:%s*launch%s*%(") or rest:find("^%s*<.*%(")
end

local function can_redirect(target, method)
    return runtime.is_launchable(target)
        or (method == "time" and require("gridsh.cfunc").is_cfunc(target))
end

---Runs a launch, in any of its forms, through the kernel's method of the command's name.
---@param arguments gridsh.Arguments
---@return any result
function actions.redirect_launch(arguments)
    local callee, rest = split_launch(arguments)
    local target = callee and arguments:evaluate(callee)
    if not can_redirect(target, arguments.command.name) then
        arguments:refuse(callee and callee .. " is not a kernel")
    elseif not is_call(rest) then
        arguments:refuse(("a launch has arguments, as in %s(...)"):format(callee))
    end
    local chunk = assert(syntax.load_launch(callee, rest, arguments.place))
    return show(chunk(runtime.redirect(target, arguments.command.name)))
end

---@param arguments gridsh.Arguments
function actions.check(arguments)
    local report = actions.redirect_launch(arguments)
    session.has_findings = session.has_findings or #report.findings > 0
end

---@param arguments gridsh.Arguments
function actions.time(arguments)
    local callee, rest = split_launch(arguments)
    local look_up = callee and syntax.load_expression(callee, arguments.place)
    local is_found, target = pcall(look_up or error)
    if #arguments == 0 or (is_found and can_redirect(target, "time")) then
        actions.redirect_launch(arguments)
    elseif look_up and not rest:find("%S") then
        show(gpu.time(arguments:evaluate(callee)))
    else
        show(gpu.time(assert(syntax.load(arguments.text, arguments.place))))
    end
end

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
    local unwritten = source.count_unwritten(source.of(a))
    if unwritten > 0 then
        print(
            ("never written: %s of %s"):format(
                format.count(unwritten),
                format.counted(a.size, "element")
            )
        )
    end
end

---@param arguments gridsh.Arguments
function actions.ptx(arguments)
    if #arguments == 0 then
        arguments:refuse()
    end
    local target = arguments:evaluate(arguments.text)
    if kernel.is_kernel(target) then
        build.refresh(target)
        print((target.ptx:gsub("%s+$", "")))
    elseif runtime.is_launchable(target) then
        errors.refuse(
            "ptx: %s is a template; name an instance, as in ptx %s<float>",
            arguments[1],
            arguments[1]
        )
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
function actions.help(arguments)
    arguments:expect_count(0, 2)
    require("gridsh.help").show(arguments[1] and arguments:path(1), arguments[2])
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
    end
    system.restart(session.is_interactive)
end

---@param arguments gridsh.Arguments
function actions.quit(arguments)
    arguments:expect_count(0)
    session.has_quit = true
end

return actions
