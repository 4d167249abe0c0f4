-- `run`, and `gridsh prog.cu`: a whole program, whose arrays and launches then stay at the prompt.
local build = require "gridsh.compile.build"
local colour = require "gridsh.util.colour"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local globals = require "gridsh.shell.globals"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local program = require "gridsh.program"
local results = require "gridsh.shell.results"
local session = require "gridsh.shell.session"
local shape = require "gridsh.util.shape"
local terminal = require "gridsh.terminal"
local warnings = require "gridsh.shell.warnings"

local run_program = {}

local LONG_OPTIONS =
    { ["--checks"] = "checks", ["--stop-before"] = "stop_before", ["--stop-after"] = "stop_after" }
local MOST_LISTED = 12

---Options come first, then the sources, and then the program's own arguments.
---@return string[] paths
---@return gridsh.RunOptions
local function read_words(words)
    local options, paths, at = { options = {}, defines = {} }, {}, 1
    while (words[at] or ""):find("^%-.") do
        local word, value = words[at]:match("^([^=]*)=?(.*)")
        if LONG_OPTIONS[word] then
            at = at + (value == "" and 1 or 0)
            value = value ~= "" and value or words[at] or errors.refuse("%s needs a value", word)
            options[LONG_OPTIONS[word]] = math.tointeger(tonumber(value)) or value
        elseif word == "-D" or word == "-I" then
            words[at + 1] = word .. (words[at + 1] or "")
        elseif word:find("^%-D.") then
            options.defines[word:sub(3)] = words[at]:find("=") and value or 1
        elseif word ~= "-arch" then -- gridsh builds for the device in use
            table.insert(options.options, words[at])
        end
        at = at + 1
    end
    while words[at] and program.is_source(words[at]) do
        table.insert(paths, words[at])
        at = at + 1
    end
    options.args = lists.slice(words, words[at] == "--" and at + 1 or at, #words)
    return paths, options
end

local function leave_at_prompt(result)
    local arrays, kernels = {}, {}
    for _, name in ipairs(lists.sorted_keys(result.arrays)) do
        local a = result.arrays[name]
        table.insert(arrays, ("%s (%s)"):format(globals.offer(name, a), shape.describe(a)))
    end
    for _, launch in ipairs(result.launches) do
        if launch.arguments and not launch.kernel.is_from_library then
            local name = globals.offer(launch.kernel.base_name, launch.kernel)
            session.program_launches[launch.kernel] = launch
            lists.append(kernels, { not lists.contains(kernels, name) and name or nil })
        end
    end
    if #arrays > MOST_LISTED then
        arrays = lists.append(
            lists.slice(arrays, 1, MOST_LISTED),
            { format.count(#arrays - MOST_LISTED) .. " more" }
        )
    end
    if arrays[1] then
        errors.write(format.paragraph("arrays: ", table.concat(arrays, ", ")))
    end
    if kernels[1] then
        local text = "%s. `time %s` repeats that kernel's last launch, as do check, test, trace, "
            .. "estimate, tune and profile. `why ARRAY[0]` says how an element got its value"
        errors.write(
            format.paragraph(
                "kernels: ",
                text:format(table.concat(kernels, ", "), kernels[#kernels])
            )
        )
    end
end

local function execute(paths, options, stays)
    build.on_warnings = warnings.show_unless_typed
    local result, interruption = program.execute(paths, options, true)
    errors.write((interruption and "\n" or "") .. tostring(result)) -- after the ^C
    if stays then
        leave_at_prompt(result)
        results.keep(result)
    end
    if interruption and (session.has_client or not stays) then
        native.interrupt("interrupted")
    elseif not stays and result.launches[1] and result.ok and terminal.errors_reach_terminal then
        local text = "gridsh does not know the right answer. If a number is wrong, run `gridsh -i %s`, "
            .. "and ask `why ARRAY[0]`."
        errors.write(colour.paint("note", format.paragraph("", text:format(paths[1]))))
    end
    return result.status ~= 0 and result.status or result.findings[1] and 1 or 0
end

---@param words string[] as on gridsh's command line
---@param stays boolean whether entries will follow
---@return integer status for gridsh to exit with
function run_program.from_words(words, stays)
    local paths, options = read_words(words)
    if not paths[1] then
        errors.refuse(
            "run: name a source, as in run prog.cu%s",
            options.args[1] and ("; %s is not one"):format(options.args[1]) or ""
        )
    end
    return execute(paths, options, stays)
end

---@param name string of a notebook's cell
---@param flags string[] and then any further sources
---@param arguments string[]
function run_program.from_cell(name, flags, arguments)
    local paths, options = read_words(flags)
    if options.args[1] then
        errors.refuse("%%%%cuda: %s is no flag; a program's arguments follow --", options.args[1])
    end
    options.args = arguments
    require("gridsh.launch.past").is_kept = true
    execute({ name, table.unpack(paths) }, options, true)
end

---Words are split as a shell would: at blanks, but not inside quotes.
---@param arguments gridsh.Arguments
function run_program.command(arguments)
    local words = {}
    local text = arguments.text:gsub("([\"'])(.-)%1", function(_, quoted)
        return "\1"
            .. quoted:gsub("%s", function(blank)
                return "\0" .. blank:byte() .. ";"
            end)
    end)
    for word in text:gmatch("%S+") do
        if word:find("^[<>|]") then
            errors.refuse(
                "run: %s needs a shell, as in `gridsh prog.cu <input.txt`; gpu.run takes `stdin` too",
                word:sub(1, 1)
            )
        end
        table.insert(words, (word:gsub("\1", ""):gsub("%z(%d+);", string.char)))
    end
    session.has_findings = run_program.from_words(words, true) ~= 0 or session.has_findings
end

return run_program
