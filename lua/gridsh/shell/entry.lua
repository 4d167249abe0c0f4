-- One entry of the prompt: whether it is CUDA, a command or Lua, when it is complete, and what it
-- does.
local commands = require "gridsh.shell.commands"
local cuda = require "gridsh.shell.cuda"
local failure = require "gridsh.shell.failure"
local globals = require "gridsh.shell.globals"
local results = require "gridsh.shell.results"
local syntax = require "gridsh.shell.syntax"

---@class gridsh.Entry
---@field place gridsh.Place
---@field origin gridsh.Origin what its CUDA lines belong to
---@field origin_line integer the number of its first line there
---@field lines string[]
---@field is_cuda boolean
---@field open_braces integer how many, at least, its CUDA has yet to close
local Entry = {}
Entry.__index = Entry

local entry = {}

---@param place gridsh.Place
---@param origin gridsh.Origin
---@param origin_line integer
---@return gridsh.Entry
function entry.new(place, origin, origin_line)
    local fields = { place = place, origin = origin, origin_line = origin_line }
    fields.lines, fields.is_cuda, fields.open_braces = {}, false, 0
    return setmetatable(fields, Entry)
end

---@return string
function Entry:text()
    return table.concat(self.lines, "\n")
end

---@param line string
function Entry:add(line)
    table.insert(self.lines, line)
    if #self.lines == 1 then
        self.is_cuda = cuda.opens(line)
    end
    self.open_braces = self.open_braces - select(2, line:gsub("}", ""))
end

---@return function? run
---@return string? problem
local function load_lua(self)
    local text = self:text()
    local run, problem = commands.load(text, self.place)
    if run or problem then
        return run, problem
    end
    local chunk
    chunk, problem = syntax.load(text, self.place)
    if not chunk then
        return nil, commands.explain_syntax_error(text, self.place) or problem
    end
    return function()
        local value = results.show(chunk, syntax.ends_in_semicolon(text))
        local path = value == nil and text:match("^%s*([%a_][%w_.]*)%s*$")
        if path and not globals.is_keyword[path] then
            failure.note(require("gridsh.shell.hints").for_path(path))
        end
    end
end

---@return boolean
function Entry:is_complete()
    if not self.is_cuda then
        local run, problem = load_lua(self)
        return run ~= nil or not syntax.is_unfinished(problem or "")
    elseif self.open_braces > 0 then -- this spares reading a long kernel again for each line
        return false
    end
    local open_braces = cuda.lacks(self:text())
    self.open_braces = open_braces or 0
    return open_braces == nil
end

---An unfinished entry raises an error that says what it lacks.
function Entry:run()
    if self.is_cuda then
        cuda.define(self:text(), self.origin, self.origin_line)
        return
    end
    local run, problem = load_lua(self)
    if not run then
        error(problem, 0)
    end
    run()
end

return entry
