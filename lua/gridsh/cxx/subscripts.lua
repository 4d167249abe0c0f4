-- The subscripts on a line of source, and what their indices are made from.
local lists = require "gridsh.util.lists"
local tokens = require "gridsh.cxx.tokens"

local subscripts = {}

---@class gridsh.Subscript
---@field array string
---@field line integer
---@field text string such as "seen[q]"
---@field is_literal boolean the index has no names in it
---@field origin ("data"|"threadIdx")? what the index is seen to depend on

local NOT_TYPES = { ["return"] = true, ["else"] = true, ["do"] = true }

---Where the value lies that was last assigned to the name at `at`. Blocks that have ended are passed
---over, since their names may be other variables.
---@return integer? first, integer? last
local function value_of(list, at)
    local before = at - 1
    while before >= 1 do
        if list[before].text == "}" then
            before = tokens.first_of(list, before)
        elseif list[before].text == list[at].text and list[before + 1].text == "=" then
            local last = before + 1
            while list[last + 1] and not list[last + 1].text:find("^[;,)]$") do
                last = tokens.last_of(list, last + 1)
            end
            if last < at then
                return before + 2, last
            end
        end
        before = before - 1
    end
end

local function origin_of(list, first, last, is_followed)
    local origin
    for at = first, last do
        local token = list[at]
        if token.text == "[" and list[at - 1].kind == "name" then
            return "data"
        elseif token.text == "threadIdx" then
            origin = "threadIdx"
        elseif token.kind == "name" and list[at - 1].text ~= "." then
            local from, to = value_of(list, at)
            if from and not is_followed[from] then
                is_followed[from] = true
                origin = origin_of(list, from, to, is_followed) or origin
            end
        end
        if origin == "data" then
            break
        end
    end
    return origin
end

---@param lines string[] of a source
---@param line integer
---@return gridsh.Subscript[] uses without the declarations of arrays
function subscripts.on_line(lines, line)
    local source = table.concat(lists.slice(lines, 1, math.min(line, #lines)), "\n")
    local list, found = tokens.of_source(source), {}
    for at, token in ipairs(list) do
        local last, before = at, list[at - 1] or {}
        while token.line == line and list[last + 1] and list[last + 1].text == "[" do
            last = tokens.last_of(list, last + 1)
        end
        local is_declared = before.kind == "name" and not NOT_TYPES[before.text]
        if last > at and token.kind == "name" and not is_declared then
            local kinds = lists.pluck(lists.slice(list, at + 1, last), "kind")
            table.insert(found, {
                array = token.text,
                line = line,
                text = source:sub(token.from, list[last].to),
                is_literal = not lists.contains(kinds, "name"),
                origin = origin_of(list, at + 2, last, {}),
            })
        end
    end
    return found
end

return subscripts
