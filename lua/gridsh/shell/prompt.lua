-- Reading entries from a person.
local characters = require "gridsh.cxx.characters"
local colour = require "gridsh.util.colour"
local complete = require "gridsh.shell.complete"
local cuda = require "gridsh.shell.cuda"
local device = require "gridsh.array.device"
local entry = require "gridsh.shell.entry"
local failure = require "gridsh.shell.failure"
local history = require "gridsh.shell.history"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local progress = require "gridsh.util.progress"
local session = require "gridsh.shell.session"
local source_file = require "gridsh.cxx.source_file"
local terminal = require "gridsh.terminal"

local prompt = {}

---One line or one paste, with any further lines that were typed to complete its last entry.
---@class gridsh.Input: gridsh.Origin
---@field taken integer how many of its lines are in entries
---@field remembered integer how many are in the history
---@field entry gridsh.Entry? the entry that is being put together

local function append(input, text)
    lists.append(input.lines, source_file.split_lines((text:gsub("\n$", ""))))
end

local function remember(input)
    history.add(table.concat(input.lines, "\n", input.remembered + 1))
    input.remembered = #input.lines
end

---The CUDA of a paste is compiled as one piece, and so succeeds or fails as one.
local function has_more_cuda(input)
    for number = input.taken + 1, #input.lines do
        if not characters.is_blank(input.lines[number]) then
            return cuda.opens(characters.plain_spaces(input.lines[number]))
        end
    end
    return false
end

local function run_entry(input)
    remember(input)
    input.entry:run()
    input.entry = nil
end

---Runs each entry that the lines complete.
local function run_lines(input)
    while input.taken < #input.lines and not session.has_quit do
        input.taken = input.taken + 1
        local line = input.lines[input.taken]
        if not input.entry and not characters.is_blank(line) then
            input.entry =
                entry.new({ chunk_name = "=input", line = input.taken }, input, input.taken)
        end
        if input.entry then
            input.entry:add(line)
            if not (input.entry.is_cuda and has_more_cuda(input)) and input.entry:is_complete() then
                run_entry(input)
            end
        end
    end
end

---The prompt in colour. Readline needs \1 and \2 around escape codes, which take no room.
local function painted(text)
    return (colour.paint("bold green", text):gsub("\27%[[%d;]*m", "\1%0\2"))
end

---An error drops the rest of a paste.
---@return boolean succeeded
local function attempt(run, input)
    local status, failed = terminal.try(run, input)
    progress.stop() -- an unfinished coroutine may have left the status line up
    if status ~= 0 then
        local text = input.entry and input.entry:text() or ""
        failure.replaying = nil
        failure.report_briefly(failed, text, #input.lines == 1)
    end
    return status == 0
end

---@return boolean goes_on false at the end of the input
local function read_and_run()
    local input = { name = "input", lines = {}, taken = 0, remembered = 0 }
    repeat
        local text, was_dropped =
            terminal.read_line(painted(input.entry and ">> " or "> "), complete)
        if text then
            append(input, text)
        elseif was_dropped then
            remember(input)
            return true
        else
            print()
            if input.entry then
                attempt(run_entry, input)
            end
            return #input.lines > 0
        end
    until not attempt(run_lines, input) or not input.entry
    return not session.has_quit
end

---@return integer status
function prompt.interact()
    local status, introduction = terminal.try(device.introduce)
    if status ~= 0 then
        failure.report(introduction)
        return status
    end
    local banner, invitation =
        ("gridsh %s on %s."):format(native.version, introduction), "Type help."
    print(banner .. (#banner + #invitation < colour.screen_size() and " " or "\n") .. invitation)
    session.is_interactive, session.has_quit = true, false
    if terminal.input_is_terminal then
        history.load()
    end
    repeat
        local goes_on = read_and_run()
    until not goes_on
    return 0
end

return prompt
