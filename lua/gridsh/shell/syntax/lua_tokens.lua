-- An entry as Lua tokens, which can be edited in place and joined again with every line kept.
local lua_keywords = require "gridsh.util.lua_keywords"

local lua_tokens = {}

---@class gridsh.LuaToken
---@field kind "name"|"keyword"|"number"|"string"|"symbol"|"end"
---@field text string as it was typed
---@field space string the blanks and comments before it
---@field before string? text to insert
---@field instead string? text to put in its place
---@field after string?
---@field is_rewritten boolean? set on the ( of a dim3, which two rules can reach

local SYMBOLS = { "^<< ?<", "^>> ?>", "^%.%.%.?", "^[=~<>]=", "^<<", "^>>", "^//", "^::", "^." }

local function last_of(text, pattern, from)
    return (select(2, text:find(pattern, from)))
end

---@return integer? to nil if there is no long bracket here; past the text if it is unclosed
local function end_of_long_bracket(text, from)
    local level = text:match("^%[(=*)%[", from)
    return level and (last_of(text, "%]" .. level .. "%]", from) or #text + 1)
end

local function end_of_comment(text, from, previous)
    local end_of_line = last_of(text, "^[^\n]*", from)
    if text:find("^%-%-", from) then
        return end_of_long_bracket(text, from + 2) or end_of_line
    elseif text:find("^/%*", from) then
        return last_of(text, "%*/", from + 2) or #text + 1
    elseif text:find("^//", from) and previous == ";" then
        return end_of_line
    end
end

local function end_of_string(text, from)
    local quote, at = text:sub(from, from), from
    while true do
        at = text:find("[\\\n" .. quote .. "]", at + 1)
        if not at or text:sub(at, at) ~= "\\" then
            return at or #text
        end
        at = last_of(text, "^\\z%s*", at) or at + 1
    end
end

local function end_of_number(text, from)
    local exponent = text:find("^0[xX]", from) and "^[pP][-+]" or "^[eE][-+]"
    local to = from
    while text:find("^[%w_.]", to + 1) or text:find(exponent, to) do
        to = to + 1
    end
    return to
end

local function scan(text, from)
    local word = text:match("^[%a_][%w_]*", from)
    if word then
        return lua_keywords[word] and "keyword" or "name", from + #word - 1
    elseif text:find("^%.?%d", from) then
        return "number", end_of_number(text, from)
    elseif text:find("^[\"']", from) then
        return "string", end_of_string(text, from)
    elseif text:find("^%[=*%[", from) then
        return "string", end_of_long_bracket(text, from)
    end
    for _, symbol in ipairs(SYMBOLS) do
        if text:find(symbol, from) then
            return "symbol", last_of(text, symbol, from)
        end
    end
end

---The last token is of the kind "end". Comments in C's style are blanked.
---@param text string
---@return gridsh.LuaToken[]? list nil if the text ends in a long string or comment
function lua_tokens.split(text)
    local list, space, at = {}, "", 1
    while at <= #text do
        local to = last_of(text, "^%s+", at) or end_of_comment(text, at, (list[#list] or {}).text)
        if to then
            local blank = text:sub(at, to)
            space = space .. (blank:find("^/") and blank:gsub("[^\n]", " ") or blank)
        else
            local kind
            kind, to = scan(text, at)
            table.insert(list, { kind = kind, text = text:sub(at, to), space = space })
            space = ""
        end
        if to > #text and not text:find("^[\"']", at) then
            return nil
        end
        at = to + 1
    end
    table.insert(list, { kind = "end", text = "", space = space })
    return list
end

local function end_of_string_or_comment(text, from)
    return text:find("^[\"']", from) and end_of_string(text, from)
        or end_of_long_bracket(text, from)
        or end_of_comment(text, from)
end

---Changes each string, each comment, and each stretch of code between them.
---@param text string
---@param change fun(piece: string, is_code: boolean): string
---@return string
function lua_tokens.map_pieces(text, change)
    local pieces, copied, from = {}, 0, text:find("[\"'[/-]")
    while from do
        local to = end_of_string_or_comment(text, from)
        if to then
            table.insert(pieces, (change(text:sub(copied + 1, from - 1), true)))
            table.insert(pieces, (change(text:sub(from, to), false)))
            copied = to
        end
        from = text:find("[\"'[/-]", (to or from) + 1)
    end
    return table.concat(pieces) .. change(text:sub(copied + 1), true)
end

---@param list gridsh.LuaToken[]
---@return string
function lua_tokens.join(list)
    local pieces = {}
    for i, token in ipairs(list) do
        local text = token.instead or token.text
        pieces[i] = token.space .. (token.before or "") .. text .. (token.after or "")
    end
    return table.concat(pieces)
end

local NESTING = { ["("] = 1, ["["] = 1, ["{"] = 1, [")"] = -1, ["]"] = -1, ["}"] = -1 }

---@param token gridsh.LuaToken
---@return integer change in the depth of brackets
function lua_tokens.nesting(token)
    return NESTING[token.text] or 0
end

local BLOCK_NESTING =
    { ["function"] = 1, ["do"] = 1, ["if"] = 1, ["repeat"] = 1, ["end"] = -1, ["until"] = -1 }

---@param token gridsh.LuaToken
---@return integer change in the depth of blocks
function lua_tokens.block_nesting(token)
    return BLOCK_NESTING[token.text] or 0
end

---@param list gridsh.LuaToken[]
---@param from integer the index of an opening bracket
---@return integer? index
function lua_tokens.closing(list, from)
    local depth = 0
    for at = from, #list do
        depth = depth + lua_tokens.nesting(list[at])
        if depth == 0 then
            return at
        end
    end
end

---Divides a range at its outermost commas.
---@param list gridsh.LuaToken[]
---@param from integer
---@param to integer
---@return {from: integer, to: integer}[]
function lua_tokens.items(list, from, to)
    local items, depth, start = {}, 0, from
    for at = from, to + 1 do
        if at > to or (depth == 0 and list[at].text == ",") then
            if at > start then
                table.insert(items, { from = start, to = at - 1 })
            end
            start = at + 1
        else
            depth = depth + lua_tokens.nesting(list[at])
        end
    end
    return items
end

---@param list gridsh.LuaToken[]
---@param from integer
---@param to integer
---@return string the tokens as typed, on one line
function lua_tokens.spelling(list, from, to)
    local words = {}
    for at = from, to do
        table.insert(words, (at > from and list[at].space ~= "" and " " or "") .. list[at].text)
    end
    return table.concat(words)
end

---Turns a range into one piece of text.
---@param list gridsh.LuaToken[]
---@param from integer
---@param to integer
---@param text string
function lua_tokens.replace(list, from, to, text)
    for at = from, to do
        list[at].instead = at == from and text or ""
    end
end

return lua_tokens
