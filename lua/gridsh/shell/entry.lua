-- One entry of the prompt: whether it is CUDA, a command or Lua, when it is complete, and what it
-- does.
local characters = require "gridsh.cxx.characters"
local commands = require "gridsh.shell.commands"
local cuda = require "gridsh.shell.cuda"
local failure = require "gridsh.shell.failure"
local hints = require "gridsh.shell.hints"
local lua_keywords = require "gridsh.util.lua_keywords"
local lua_text = require "gridsh.shell.lua_text"
local opening = require "gridsh.shell.cuda.opening"
local pretty = require "gridsh.util.pretty"
local past = require "gridsh.launch.past"
local results = require "gridsh.shell.results"
local syntax = require "gridsh.shell.syntax"
local tokens = require "gridsh.cxx.tokens"

---@class gridsh.Entry
---@field place gridsh.Place
---@field origin gridsh.Origin the file or input that the compiler's messages quote
---@field origin_line integer the number of its first line there
---@field lines string[]
---@field is_cuda boolean
---@field open_braces integer how many, at least, its CUDA has yet to close
---@field is_in_code boolean? whether the next line is sure to start outside a comment, macro or #if
---@field nesting integer? how many brackets and blocks a long piece of Lua has yet to close
local Entry = {}
Entry.__index = Entry

local entry = {}

-- Up to this length, Lua is parsed again after each line, so that a mistake shows at once. A longer
-- entry is parsed only when its brackets and blocks are all closed.
local MOST_LINES_TO_REREAD = 50

---@param place gridsh.Place
---@param origin gridsh.Origin
---@param origin_line integer
---@return gridsh.Entry
function entry.new(place, origin, origin_line)
    past.is_kept = true -- entries, unlike a Lua script, can ask `why` of a launch that has run
    local fields = { place = place, origin = origin, origin_line = origin_line }
    fields.lines, fields.is_cuda, fields.open_braces = {}, false, 0
    return setmetatable(fields, Entry)
end

---@return string
function Entry:text()
    local text = table.concat(self.lines, "\n")
    return self.is_cuda and text or lua_text.clean(text)
end

---Counting braces spares parsing a long kernel after each line. The count may be too low, never high.
local function count_braces(self, line)
    local list, is_whole = tokens.of_source(line)
    local is_conditional = list[1] and list[1].nesting
    self.is_in_code = self.is_in_code and is_whole and not (is_conditional or line:find("\\%s*$"))
    local opened = 0
    for _, token in ipairs(self.is_in_code and list or {}) do
        opened = opened + (token.text == "{" and 1 or 0)
    end
    local _, closed = line:gsub("}", "")
    self.open_braces = self.open_braces + opened - closed
end

---@param line string
function Entry:add(line)
    table.insert(self.lines, line)
    line = characters.plain_spaces(line)
    if #self.lines == 1 then
        self.is_cuda = cuda.opens(line)
    end
    count_braces(self, line)
    local change = self.nesting and syntax.nesting(line)
    self.nesting = change and self.nesting + change
end

local function describe(value)
    local usage = type(value) == "function"
        and require("gridsh.shell.help").describe_function(value)
    return usage or pretty.format(value)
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
        local value = results.show(chunk, syntax.ends_in_semicolon(text), describe)
        local path = value == nil and text:match("^%s*([%a_][%w_.]*)%s*$")
        if path and not lua_keywords[path] then
            failure.note(hints.for_path(path))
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
    opening.note_other(self:text())
    local run, problem = load_lua(self, self.place)
    if not run then
        local explained = lua_text.explain(assert(problem), self:text(), self.place.line)
        local hint = explained == problem and hints.for_syntax(explained, self:text())
        error(hint and explained .. "; " .. hint or explained, 0)
    end
    run()
end

return entry
