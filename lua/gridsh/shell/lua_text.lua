-- What editors and web pages do to Lua and to commands. Strings are never changed.
local characters = require "gridsh.cxx.characters"
local lua_tokens = require "gridsh.shell.syntax.lua_tokens"

local lua_text = {}

---Makes no-break spaces plain, and drops zero-width ones.
---@param text string
---@return string
function lua_text.clean(text)
    if not text:find("[\x80-\xff]") then
        return text
    end
    return lua_tokens.map_pieces(text, function(piece, is_code)
        return is_code and characters.plain_spaces(piece) or piece
    end)
end

local function code_of_line(text, number)
    local code = lua_tokens.map_pieces(characters.plain_line_ends(text), function(piece, is_code)
        return is_code and piece or piece:gsub("[^\n]", "")
    end)
    for line in code:gmatch("([^\n]*)\n?") do
        number = number - 1
        if number == 0 then
            return line
        end
    end
    return ""
end

---Lua quotes one byte of a character that it refuses, as in '<\226>'. This names the character.
---@param problem string a syntax error
---@param text string
---@param first_line integer the number that `problem` would give to the first line of `text`
---@return string
function lua_text.explain(problem, text, first_line)
    local line = tonumber(problem:match(":(%d+): "))
    local code = line and code_of_line(text, line - first_line + 1) or ""
    local note, first = characters.describe(code)
    return note and ("%s\n%s"):format(problem:gsub("'<\\%d+>'$", "'" .. first .. "'"), note)
        or problem
end

return lua_text
