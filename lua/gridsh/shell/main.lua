-- Does what the command line asks, and returns the exit status. The prompt's modules are required
-- only when needed, so that a script starts fast.
local failure = require "gridsh.shell.failure"
local load_script = require "gridsh.shell.load_script"
local native = require "gridsh.native"
local progress = require "gridsh.util.progress"
local report_log = require "gridsh.shell.report_log"
local session = require "gridsh.shell.session"
local source_file = require "gridsh.cxx.source_file"
local terminal = require "gridsh.terminal"

---@class gridsh.CommandLine
---@field actions {code: string?, module: string?}[]
---@field script string?
---@field program_options string[]
---@field interactive boolean
---@field version boolean
---@field doctor boolean
---@field json_path string?
---@field appends_json boolean
---@field device integer? a GPU's number, or below 0 for the emulator; nil for either
---@field watch_index integer? where --watch is in `arg`
---@field grade boolean
---@field grade_options string[]
---@field submissions string[]

-- The calls that get a status line. Compiling and launching start one themselves.
local SLOW_FUNCTIONS = "load rand randn sync time allclose diff julia relu transpose add_rows jacobi poisson map"
    .. " matmul convolve scan softmax argmax"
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
        checked(load_script.text(action.code, "=(command line)", "t", _G))()
        return
    end
    local global, module = action.module:match("^(.-)=(.*)")
    _G[global or action.module] = require(module or action.module)
end

---@param path string
function session.replay_file(path)
    require("gridsh.shell.as_typed").file(path)
end

local function run_script(path)
    if source_file.extension(path) == "gsh" then
        session.replay_file(path)
    else
        checked(load_script.file(path ~= "-" and path or nil, "bt", _G))(table.unpack(arg))
    end
end

local PROGRAM_EXTENSIONS = { cu = true, cpp = true, cc = true, cxx = true, c = true }

local function run_program(options)
    local words = table.move(arg, 0, #arg, #options.program_options + 1, options.program_options)
    require("gridsh.launch.past").is_kept = options.interactive
    return require("gridsh.shell.commands.run_program").from_words(words, options.interactive)
end

---@param options gridsh.CommandLine
---@return integer status
return function(options)
    if options.grade then
        return require("gridsh.shell.grade").run(options)
    elseif options.watch_index then
        return require("gridsh.shell.watch").run(options)
    end
    _G.gpu = require "gpu"
    if progress.is_shown then
        progress.wrap(_G.gpu, SLOW_FUNCTIONS, "gpu.")
        progress.wrap(native.array_methods, SLOW_METHODS, "")
    end
    if options.version or options.doctor then
        print("gridsh " .. native.version)
    end
    if options.doctor then
        local status, can_run_kernels = terminal.try(require("gridsh.shell.doctor").run)
        return status == 0 and not can_run_kernels and 1 or status
    end
    local has_code = options.script ~= nil
    for _, action in ipairs(options.actions) do
        has_code = has_code or action.code ~= nil
    end
    local reads_input = not (has_code or options.version or options.interactive)

    local is_program, program_status =
        PROGRAM_EXTENSIONS[source_file.extension(options.script or "")], 0
    if options.program_options[1] and not is_program then
        io.stderr:write(
            ("gridsh: %s goes before a whole program, such as prog.cu\n"):format(
                options.program_options[1]
            )
        )
        return 2
    end

    local status, failed = terminal.try(function()
        if options.json_path then
            report_log.write_to(options.json_path, options.appends_json)
        end
        for _, action in ipairs(options.actions) do
            run_action(action)
        end
        if is_program then
            program_status = run_program(options)
        elseif options.script then
            run_script(options.script)
        elseif reads_input and not terminal.input_is_terminal then
            require("gridsh.shell.as_typed").standard_input()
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
    status = status ~= 0 and status or program_status
    return status == 0 and session.has_findings and 1 or status
end
