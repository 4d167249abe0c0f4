-- Does what the command line asks, and returns the exit status. The prompt's modules are required
-- only when needed, so that a script starts fast.
local failure = require "gridsh.shell.failure"
local native = require "gridsh.native"
local progress = require "gridsh.progress"
local session = require "gridsh.shell.session"
local terminal = require "gridsh.terminal"

---@class gridsh.CommandLine
---@field actions {code: string?, module: string?}[]
---@field script string?
---@field interactive boolean
---@field version boolean
---@field doctor boolean

-- Compiling and launching show their own progress.
local SLOW_FUNCTIONS =
    "load rand randn sync time allclose diff julia relu transpose add_rows jacobi poisson map"
local SLOW_METHODS = "save totable sum min max mean stats hist"

local function checked(value, problem)
    if not value then
        error(problem, 0)
    end
    return value
end

local function run_action(action)
    if action.code then
        failure.command_line_code = action.code
        checked(load(action.code, "=(command line)"))()
        return
    end
    local global, module = action.module:match("^(.-)=(.*)")
    _G[global or action.module] = require(module or action.module)
end

local function run_script(path)
    if path:find("%.gsh$") then
        require("gridsh.shell.replay").file(path)
    else
        checked(loadfile(path ~= "-" and path or nil))(table.unpack(arg))
    end
end

---@param options gridsh.CommandLine
---@return integer status
return function(options)
    _G.gpu = require "gpu"
    if progress.is_shown then
        progress.cover(_G.gpu, SLOW_FUNCTIONS, "gpu.")
        progress.cover(native.array_methods, SLOW_METHODS, "")
    end
    if options.version or options.doctor then
        print("gridsh " .. native.version)
    end
    if options.doctor then
        local status, can_run_kernels = terminal.try(require("gridsh.doctor").run)
        return status == 0 and not can_run_kernels and 1 or status
    end
    local has_code = options.script ~= nil
    for _, action in ipairs(options.actions) do
        has_code = has_code or action.code ~= nil
    end
    local reads_input = not (has_code or options.version or options.interactive)

    local status, failed = terminal.try(function()
        for _, action in ipairs(options.actions) do
            run_action(action)
        end
        if options.script then
            run_script(options.script)
        elseif reads_input and not terminal.input_is_terminal then
            require("gridsh.shell.replay").standard_input()
        end
        native.finish()
    end)
    if status ~= 0 then
        failure.report(failed)
        failure.replaying = nil
    end
    if options.interactive or (reads_input and terminal.input_is_terminal and status == 0) then
        return require("gridsh.shell.prompt").interact()
    end
    return status == 0 and session.has_findings and 1 or status
end
