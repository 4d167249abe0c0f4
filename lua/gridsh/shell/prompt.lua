-- Reading entries from a person.
local colour = require "gridsh.colour"
local complete = require "gridsh.shell.complete"
local cuda = require "gridsh.shell.cuda"
local device = require "gridsh.device"
local entry = require "gridsh.shell.entry"
local failure = require "gridsh.shell.failure"
local history = require "gridsh.shell.history"
local native = require "gridsh.native"
local progress = require "gridsh.progress"
local session = require "gridsh.shell.session"
local terminal = require "gridsh.terminal"

local prompt = {}

---What was typed or pasted in one go, and in the lines that it took to finish it.
---@class gridsh.Input: gridsh.Origin
---@field taken integer how many of its lines are in entries
---@field remembered integer how many are in the history
---@field entry gridsh.Entry? the one that is being put together
local Input = {}
Input.__index = Input

local function new_input()
    return setmetatable({ name = "input", lines = {}, taken = 0, remembered = 0 }, Input)
end

function Input:append(text)
    for line in (text:gsub("\r\n?", "\n"):gsub("\n$", "") .. "\n"):gmatch("(.-)\n") do
        table.insert(self.lines, line)
    end
end

function Input:remember()
    history.add(table.concat(self.lines, "\n", self.remembered + 1))
    self.remembered = #self.lines
end

---The CUDA of a paste is compiled as one piece, and so succeeds or fails as one.
function Input:has_more_cuda()
    for number = self.taken + 1, #self.lines do
        if self.lines[number]:find("%S") then
            return cuda.opens(self.lines[number])
        end
    end
    return false
end

function Input:run_entry()
    self:remember()
    self.entry:run()
    self.entry = nil
end

---Runs each entry that the lines complete.
function Input:run()
    while self.taken < #self.lines and not session.has_quit do
        self.taken = self.taken + 1
        local line = self.lines[self.taken]
        if not self.entry and line:find("%S") then
            self.entry = entry.new({ chunk_name = "=input", line = self.taken }, self, self.taken)
        end
        if self.entry then
            self.entry:add(line)
            if not (self.entry.is_cuda and self:has_more_cuda()) and self.entry:is_complete() then
                self:run_entry()
            end
        end
    end
end

---Readline must be told which bytes take no room.
local function painted(text)
    return (colour.paint("bold green", text):gsub("\27%[[%d;]*m", "\1%0\2"))
end

---An error drops the rest of a paste.
---@return boolean succeeded
local function attempt(method, input)
    local status, failed = terminal.try(method, input)
    progress.stop() -- a coroutine that never ends leaves it running
    if status ~= 0 then
        local text = input.entry and input.entry:text() or ""
        failure.replaying = nil
        failure.report_briefly(failed, text, #input.lines == 1)
    end
    return status == 0
end

---@return boolean goes_on false at the end of the input
local function read_and_run()
    local input = new_input()
    repeat
        local text, was_dropped =
            terminal.read_line(painted(input.entry and ">> " or "> "), complete)
        if text then
            input:append(text)
        elseif was_dropped then
            input:remember()
            return true
        else
            print()
            if input.entry then
                attempt(Input.run_entry, input)
            end
            return #input.lines > 0
        end
    until not attempt(Input.run, input) or not input.entry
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
