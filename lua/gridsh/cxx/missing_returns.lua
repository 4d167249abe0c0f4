-- Finds the ends of the functions that the compiler has warned may end without `return`, and has each
-- return an unset value there, with the marker of kernels/include/gridsh_unset.h. No line moves.
local lists = require "gridsh.util.lists"
local tokens = require "gridsh.cxx.tokens"

local missing_returns = {}

---@class gridsh.MissingReturn
---@field function_name string
---@field file string
---@field line integer of its closing brace
---@field from integer? the position of that brace in the source; nil if it was not found
---@field is_indirect boolean? it is in a header

local function ends_function(list, at, name)
    at = tokens.first_of(list, at) - 1
    while not list[at].text:find("^[;{}]?$") do
        local is_lambda = name == "lambda" and list[at].text == "["
        if list[at].text == name or is_lambda then
            return true
        end
        at = at - 1
    end
    return false
end

---Sets `from` and `is_indirect` of each function whose end is written out in the source.
---@param functions gridsh.MissingReturn[]
---@param source string
---@param name string of its file
function missing_returns.locate(functions, source, name)
    local list = functions[1] and tokens.padded(tokens.of_source(source)) or {}
    local place = { file = name, shift = 0 }
    for at = 1, #list do
        local token = list[at]
        if token.word == "line" then
            tokens.follow_line_directive(place, token)
        elseif token.text == "}" then
            local ended = lists.find(functions, function(each)
                return not each.from
                    and each.line == token.line + place.shift
                    and each.file:match("[^/]*$") == place.file:match("[^/]*$")
                    and ends_function(list, at, each.function_name)
            end)
            if ended then
                ended.from, ended.is_indirect = token.from, place.file ~= name
            end
        end
    end
end

---Adds a function's marker to the texts that go into a source.
---@param insertions table<integer, string> by the position that each goes before
---@param missing gridsh.MissingReturn
function missing_returns.mark(insertions, missing)
    local marker = (" return gridsh_no_return<%d>(); "):format(
        missing.is_indirect and 0 or missing.line
    )
    insertions[missing.from] = (insertions[missing.from] or "") .. marker
end

return missing_returns
