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
---@field is_in_code boolean? whether the next line is sure to start outside a comment or a macro
---@field nesting integer? how many brackets and blocks a long piece of Lua has yet to close
local Entry = {}
Entry.__index = Entry

local entry = {}

-- Longer Lua is read again only once its brackets and blocks are closed, so a mistake shows then.
local MOST_LINES_TO_REREAD = 50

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

---This spares reading a long kernel again for each line. It may count too few, but never too many.
local function count_braces(self, line)
    self.is_in_code = self.is_in_code and not line:find("/%*") and not line:find("\\%s*$")
    local code = self.is_in_code and line:match("^[^\"'/#]*") or ""
    local _, opened = code:gsub("{", "")
    local _, closed = line:gsub("}", "")
    self.open_braces = self.open_braces + opened - closed
end

---@param line string
function Entry:add(line)
    table.insert(self.lines, line)
    if #self.lines == 1 then
        self.is_cuda = cuda.opens(line)
    end
    count_braces(self, line)
    local change = self.nesting and syntax.nesting(line)
    self.nesting = change and self.nesting + change
end

---@return function? run
---@return string? problem
local function load_lua(self, place)
    local text = self:text()
    local run, problem = commands.load(text, place)
    if run or problem then
        return run, problem
    end
    local chunk
    chunk, problem = syntax.load(text, place)
    if not chunk then
        return nil, commands.explain_syntax_error(text, place) or problem
    end
    return function()
        local value = results.show(chunk, syntax.ends_in_semicolon(text))
        local path = value == nil and text:match("^%s*([%a_][%w_.]*)%s*$")
        if path and not globals.is_keyword[path] then
            failure.note(require("gridsh.shell.hints").for_path(path))
        end
    end
end

local function is_complete_lua(self)
    if #self.lines > MOST_LINES_TO_REREAD then
        self.nesting = self.nesting or syntax.nesting(self:text())
    end
    if (self.nesting or 0) > 0 or syntax.is_open_block(self:text()) then
        return false
    end
    local run, problem = load_lua(self, { chunk_name = self.place.chunk_name, line = 1 })
    return run ~= nil or not syntax.is_unfinished(problem or "")
end

---@return boolean
function Entry:is_complete()
    if not self.is_cuda then
        return is_complete_lua(self)
    elseif self.open_braces > 0 then
        return false
    end
    local open_braces = cuda.lacks(self:text())
    self.open_braces = open_braces or 0
    self.is_in_code = self.open_braces > 0
    return open_braces == nil
end

---An unfinished entry raises an error that says what it lacks.
function Entry:run()
    if self.is_cuda then
        cuda.define(self:text(), self.origin, self.origin_line)
        return
    end
    local run, problem = load_lua(self, self.place)
    if not run then
        local hint = require("gridsh.shell.hints").for_syntax(problem or "", self:text())
        error(hint and problem .. "; " .. hint or problem, 0)
    end
    run()
end

return entry
