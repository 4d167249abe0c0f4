-- Reading entries: from a person, or from a file or pipe as if typed.
local device = require "gridsh.device"
local entry = require "gridsh.shell.entry"
local failure = require "gridsh.shell.failure"
local native = require "gridsh.native"
local terminal = require "gridsh.terminal"

local prompt = {}

---Reads lines until they make an entry.
---@return function? run nil at the end of the input
local function read_entry()
    local lines = {}
    while true do
        local line, was_dropped = terminal.read_line(#lines == 0 and "> " or ">> ")
        if was_dropped then
            lines = {}
        elseif not line then
            io.stdout:write("\n")
            return #lines > 0 and function() end or nil
        else
            table.insert(lines, line)
            local text = table.concat(lines, "\n")
            local run = entry.compile(text, "=input", 1)
            if run then
                if text:find("%S") then
                    terminal.remember(text)
                end
                return run
            end
        end
    end
end

---@return integer status
function prompt.interact()
    local status, introduction = terminal.try(device.introduce)
    if status ~= 0 then
        failure.report(introduction)
        return status
    end
    print(("gridsh %s on %s. Ctrl-D leaves."):format(native.version, introduction))
    for run in read_entry do
        local outcome, failed = terminal.try(run)
        if outcome ~= 0 then
            failure.report_briefly(failed)
        end
    end
    return 0
end

---Runs the entries of a file, and raises the first error.
---@param file file*
---@param chunk_name string
function prompt.replay(file, chunk_name)
    local lines, line_number, complaint = {}, 0, nil
    for line in file:lines() do
        line_number = line_number + 1
        if line_number == 1 then
            line = line:gsub("^\u{feff}", ""):gsub("^#!.*", "")
        end
        table.insert(lines, line)
        local run
        run, complaint = entry.compile(table.concat(lines, "\n"), chunk_name, line_number - #lines + 1)
        if run then
            lines = {}
            run()
        end
    end
    if complaint then
        error(complaint, 0)
    end
end

return prompt
