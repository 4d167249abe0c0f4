-- Rewrites an index that Lua lacks, such as u[3, 4] or u[0:2, :], to a call of array_parts.of.
local arithmetic = require "gridsh.shell.syntax.arithmetic"
local globals = require "gridsh.shell.globals"
local lua_tokens = require "gridsh.shell.syntax.lua_tokens"
local native = require "gridsh.native"

local brackets = {}

local PARTS = arithmetic.RUNTIME .. ".parts"

local function can_be_indexed(token)
    return token ~= nil and (token.kind == "name" or token.text == ")" or token.text == "]")
end

---The index of the first token of an expression such as `t.rows[1]`, given that of its last.
local function start_of_owner(list, at)
    local depth = 0
    for first = at, 2, -1 do
        depth = depth + lua_tokens.nesting(list[first])
        local before = list[first - 1]
        local goes_on = before.text:find("^[.:]$")
            or (list[first].kind == "symbol" and can_be_indexed(before))
        if depth == 0 and not goes_on then
            return first
        end
    end
    return 1
end

---Whether a colon reads as Lua's, as in t[queue:pop()].
local function is_method_call(list, colon)
    local name, opener = list[colon + 1], list[colon + 2]
    return can_be_indexed(list[colon - 1])
        and name.kind == "name"
        and (opener.text == "(" or opener.text == "{" or opener.kind == "string")
end

---The commas and colons that divide the indices between two brackets.
local function separators(list, open, close)
    local found, depth = {}, 0
    local is_array = native.is_array(globals.get(list[open - 1].text))
    for at = open + 1, close - 1 do
        local token = list[at]
        depth = depth + lua_tokens.nesting(token) + lua_tokens.block_nesting(token)
        if token.text == "<<<" or (token.text == "<" and depth == 0) then
            return {} -- the commas of a launch or of a template's arguments may follow
        elseif depth == 0 and token.text:find("^[,:]:?$") then
            -- In u[i:min(n, 8)], a number `i` has no methods.
            local is_number = is_array and type(globals.get(list[at - 1].text)) == "number"
            if token.text ~= ":" or is_number or not is_method_call(list, at) then
                table.insert(found, at)
            end
        end
    end
    return found
end

---u[i, 2:] becomes parts.of(u, {i}, {2, false, is_range = true}).value, and Lua's own indices stay.
---@param list gridsh.LuaToken[]
---@param open integer the index of a [
---@return string? problem
function brackets.rewrite(list, open)
    local close = can_be_indexed(list[open - 1]) and lua_tokens.closing(list, open)
    local marks = close and list[close].text == "]" and separators(list, open, close) or {}
    if not marks[1] then
        return nil
    end
    table.insert(marks, close)
    local previous, is_range = open, false
    for _, at in ipairs(marks) do
        local text, is_blank = list[at].text, at == previous + 1
        if text == "::" or (text == ":" and is_range) then
            return "a range takes no step"
        elseif is_blank and text ~= ":" and not is_range then
            return "an index is missing"
        end
        local ending = is_range and ", is_range = true}" or "}"
        local following = text == ":" and ", " or ending .. (text == "," and ", {" or ").value")
        list[at].instead = (is_blank and "false" or "") .. following
        previous, is_range = at, text == ":"
    end
    local first = list[start_of_owner(list, open - 1)]
    first.before = (first.before or "") .. " " .. PARTS .. ".of("
    list[open].instead = ", {"
end

return brackets
