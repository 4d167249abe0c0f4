-- Values as Lua text that reads back as the same values.
local lists = require "gridsh.util.lists"
local lua_keywords = require "gridsh.util.lua_keywords"

local literal = {}

local function number(value)
    if value ~= value then
        return "0/0"
    elseif math.abs(value) == math.huge then
        return value > 0 and "math.huge" or "-math.huge"
    elseif math.type(value) == "integer" or tonumber(tostring(value)) == value then
        return tostring(value)
    end
    return ("%.17g"):format(value)
end

---@param name any
---@return boolean whether it can be a variable, or a key without brackets
function literal.is_name(name)
    return type(name) == "string" and name:find("^[%a_][%w_]*$") ~= nil and not lua_keywords[name]
end

---@param value any
---@param other (fun(value: any): string)? spells what is no number, string, boolean or table
---@return string
function literal.of(value, other)
    if type(value) == "number" then
        return number(value)
    elseif type(value) == "string" then
        local escaped = value:gsub('[%c"\\\x80-\xff]', function(byte)
            return ("\\%03d"):format(byte:byte())
        end)
        return '"' .. escaped .. '"'
    elseif type(value) ~= "table" then
        return type(value) == "userdata" and other and other(value) or tostring(value)
    end
    local items, keys = {}, {}
    for i = 1, rawlen(value) do
        items[i] = literal.of(value[i], other)
    end
    for key in next, value do
        keys[#keys + 1] = type(key) == "string" and key or nil
    end
    table.sort(keys)
    lists.append(
        items,
        lists.map(keys, function(key)
            local label = literal.is_name(key) and key or ("[%s]"):format(literal.of(key))
            return ("%s = %s"):format(label, literal.of(value[key], other))
        end)
    )
    return "{" .. table.concat(items, ", ") .. "}"
end

return literal
