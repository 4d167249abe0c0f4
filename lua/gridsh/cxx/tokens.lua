-- C++ text as tokens, from the lexer and the bracket matcher in src/cxx. A whole preprocessor line
-- is one token. Comments give none, and nor does the text under `#if 0`.
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"

local tokens = {}

---@class gridsh.CudaToken
---@field kind "name"|"number"|"string"|"symbol"|"directive"
---@field text string
---@field from integer
---@field to integer
---@field line integer on which it starts
---@field span integer? of a bracket: how many tokens on, or back, its partner is
---@field word string? of a directive: its own name, such as `define`
---@field subject string? of a directive: the token after `word`
---@field nesting integer? of a conditional directive: 1 for #if, 0 for #else, -1 for #endif
---@field header string? of an #include: `"name"` or `<name>`

tokens.of_source = native.cxx_tokens
tokens.directives = native.cxx_directives

---@param directive gridsh.CudaToken
---@return gridsh.CudaToken[] tokens after the #
function tokens.of_directive(directive)
    return (native.cxx_tokens(directive.text:sub(2), true))
end

---@param list gridsh.CudaToken[]
---@param at integer
---@return integer index of the closer if a bracket opens at `at`, and otherwise `at`
function tokens.last_of(list, at)
    return at + math.max(list[at].span or 0, 0)
end

---@param list gridsh.CudaToken[]
---@param at integer
---@return integer index of the opener if a bracket closes at `at`, and otherwise `at`
function tokens.first_of(list, at)
    return at + math.min(list[at].span or 0, 0)
end

tokens.NONE = { text = "" }

---@param list gridsh.CudaToken[]
---@return gridsh.CudaToken[] list which now gives tokens.NONE beyond its ends
function tokens.padded(list)
    return setmetatable(list, {
        __index = function()
            return tokens.NONE
        end,
    })
end

---@param directive gridsh.CudaToken a #define
---@return string[] parameters
---@return gridsh.CudaToken[] body padded, and with the positions and lines of the whole source
function tokens.of_macro(directive)
    local words, parameters, first = tokens.of_directive(directive), {}, 3
    if words[3] and words[3].text == "(" and words[3].from == words[2].to + 1 then
        first = tokens.last_of(words, 3) + 1
        for at = 4, first - 2 do
            parameters[#parameters + 1] = words[at].kind == "name" and words[at].text or nil
        end
    end
    local body = lists.slice(words, first, #words)
    for _, word in ipairs(body) do
        word.from, word.to = word.from + directive.from, word.to + directive.from
        word.line = word.line + directive.line - 1
    end
    return parameters, tokens.padded(body)
end

---Notes the file that a #line names, and what to add to the `line` of the tokens after it.
---@param place {file: string, shift: integer}
---@param directive gridsh.CudaToken
function tokens.follow_line_directive(place, directive)
    place.shift = (math.tointeger(tonumber(directive.subject)) or 0) - directive.line - 1
    place.file = directive.text:match('"(.*)"') or place.file
end

---Splits a list at the commas that are outside all brackets.
---@param list gridsh.CudaToken[]
---@return gridsh.CudaToken[][]
function tokens.split(list)
    local items, first, at = {}, 1, 1
    while list[first] do
        while list[at] and list[at].text ~= "," do
            at = tokens.last_of(list, at) + 1
        end
        table.insert(items, lists.slice(list, first, at - 1))
        first, at = at + 1, at + 1
    end
    return items
end

---@param list {text: string}[]
---@param separator string? by default a space
---@return string
function tokens.spelling(list, separator)
    return table.concat(lists.pluck(list, "text"), separator or " ")
end

return tokens
