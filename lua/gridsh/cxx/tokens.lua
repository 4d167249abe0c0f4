-- CUDA source as tokens. A whole preprocessor line is one token; comments are none.
local set_of = require "gridsh.set_of"

local tokens = {}

---@class gridsh.CudaToken
---@field kind "name"|"number"|"string"|"symbol"|"directive"
---@field text string of a directive, what follows the #
---@field from integer
---@field to integer

local PAIRS = set_of ":: << <= >= == != && || ->"

---An unclosed literal ends with its line, and is left for the compiler to complain of.
local function end_of_literal(text, from)
    local quote, at = text:sub(from, from), from
    repeat
        at = text:find("[\\\n" .. quote .. "]", at + 1)
        if not at then
            return #text
        end
        local found = text:sub(at, at)
        at = found == "\\" and at + 1 or at
    until found ~= "\\"
    return text:sub(at, at) == "\n" and at - 1 or at
end

local function end_of_number(text, from)
    local to = from
    while text:find("^[%w_.]", to + 1) or text:find("^[eEpP][-+]", to) or text:find("^%x'%x", to) do
        to = to + 1
    end
    return to
end

---@return integer? to nil if a continued line or a comment is still open
local function end_of_directive(text, from)
    local at = from
    while true do
        at = text:find('[\n/"\\]', at + 1)
        if not at then
            return #text
        elseif text:find("^\\%s*$", at) then
            return nil
        elseif text:find("^\n", at) then
            return at - 1
        elseif text:find("^//", at) then
            return (text:find("\n", at) or #text + 1) - 1
        elseif text:find("^/%*", at) then
            at = select(2, text:find("*/", at + 2, true))
            if not at then
                return nil
            end
        elseif text:find('^"', at) then
            at = end_of_literal(text, at)
        elseif text:find("^\\[ \t]*\n", at) then
            at = text:find("\n", at)
        end
    end
end

---@return string? kind nil for a comment
---@return integer? to nil if it is unfinished
local function scan(text, from, has_directives)
    local delimiter = text:match('^R"([^%s()]*)%(', from)
    if delimiter then
        return "string", select(2, text:find(")" .. delimiter .. '"', from, true))
    elseif text:find("^[%a_]", from) then
        return "name", select(2, text:find("^[%w_]+", from))
    elseif text:find("^%.?%d", from) then
        return "number", end_of_number(text, from)
    elseif text:find("^//", from) then
        return nil, text:find("\n", from) or #text
    elseif text:find("^/%*", from) then
        return nil, select(2, text:find("*/", from + 2, true))
    elseif text:find("^[\"']", from) then
        return "string", end_of_literal(text, from)
    elseif text:find("^#", from) and has_directives then
        return "directive", end_of_directive(text, from)
    end
    return "symbol", PAIRS[text:sub(from, from + 1)] and from + 1 or from
end

local function split(text, has_directives)
    local list, from = {}, text:find("[^%s\\]")
    while from do
        local kind, to = scan(text, from, has_directives)
        if not to then
            return list, false
        elseif kind then
            local spelling = text:sub(kind == "directive" and from + 1 or from, to)
            table.insert(list, { kind = kind, text = spelling, from = from, to = to })
        end
        from = text:find("[^%s\\]", to + 1)
    end
    return list, true
end

---@param text string
---@return gridsh.CudaToken[] tokens
---@return boolean is_whole false if it ends inside a comment or a continued line
function tokens.of_source(text)
    return split(text, true)
end

---The first is the directive's own name, such as `define`.
---@param directive gridsh.CudaToken
---@return gridsh.CudaToken[]
function tokens.of_directive(directive)
    return (split(directive.text, false))
end

return tokens
