-- Results as the prompt shows them.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local lua_keywords = require "gridsh.util.lua_keywords"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"

local pretty = {}

local WIDTH, MAX_ITEMS, MAX_DEPTH, INDENT = 80, 100, 5, "  "
-- A table of tables could otherwise fill MAX_ITEMS ^ MAX_DEPTH lines.
local MAX_ITEMS_IN_ALL = 2000

local function prints_itself(value)
    local metatable = debug.getmetatable(value)
    return metatable ~= nil and rawget(metatable, "__tostring") ~= nil
end

local function quoted(text)
    return (("%q"):format(text):gsub("\\\n", "\\n"):gsub("\\9%f[%D]", "\\t"))
end

local function comes_first(a, b)
    if type(a) ~= type(b) then
        return type(a) < type(b)
    elseif type(a) == "number" or type(a) == "string" then
        return a < b
    end
    return ("%p"):format(a) < ("%p"):format(b)
end

---@return any[] keys the indices of the sequence, and then the other keys, sorted
---@return integer length of the sequence
local function keys_of(items)
    local keys, others = {}, {}
    while rawget(items, #keys + 1) ~= nil do
        table.insert(keys, #keys + 1)
    end
    local length = #keys
    for key in next, items do
        if math.type(key) ~= "integer" or key < 1 or key > length then
            table.insert(others, key)
        end
    end
    table.sort(others, comes_first)
    return lists.append(keys, others), length
end

local function lay_out(entries, is_flat_list, depth)
    local line, width = "{" .. table.concat(entries, ", ") .. "}", WIDTH - depth * #INDENT
    if #line <= width and not line:find("\n") then
        return line
    end
    local lines = is_flat_list and format.fill(entries, ", ", width - #INDENT - #",") or entries
    return "{\n" .. INDENT .. table.concat(lines, ",\n"):gsub("\n", "\n" .. INDENT) .. ",\n}"
end

local describe

local function describe_table(items, depth, walk)
    local keys, length = keys_of(items)
    local entries, is_flat_list = {}, length == #keys
    for i, key in ipairs(keys) do
        if i > MAX_ITEMS or walk.items > MAX_ITEMS_IN_ALL then
            table.insert(entries, ("... %s more"):format(format.count(#keys - i + 1)))
            break
        end
        walk.items = walk.items + 1
        local value, label = rawget(items, key), ""
        if type(key) == "string" and key:find("^[%a_][%w_]*$") and not lua_keywords[key] then
            label = key .. " = "
        elseif i > length then
            label = "[" .. describe(key, MAX_DEPTH, walk) .. "] = "
        end
        is_flat_list = is_flat_list and type(value) ~= "table"
        table.insert(entries, label .. describe(value, depth + 1, walk))
    end
    return lay_out(entries, is_flat_list, depth)
end

function describe(value, depth, walk)
    if type(value) == "string" then
        return quoted(value)
    elseif type(value) == "function" then
        return "<function>"
    elseif native.is_array(value) then
        return "<array " .. shape.describe(value) .. ">"
    elseif type(value) ~= "table" or prints_itself(value) then
        return tostring(value)
    elseif walk.is_open[value] then
        return "<cycle>"
    elseif depth >= MAX_DEPTH then
        return "{...}"
    end
    walk.is_open[value] = true
    local text = describe_table(value, depth, walk)
    walk.is_open[value] = nil
    return text
end

---As tostring, except that a plain table shows what it holds.
---@param value any
---@return string
function pretty.format(value)
    if type(value) ~= "table" then
        return tostring(value)
    end
    return describe(value, 0, { is_open = {}, items = 0 })
end

return pretty
