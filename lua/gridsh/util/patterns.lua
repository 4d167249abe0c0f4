-- Text from a user's source, made safe to put into a Lua pattern.
local patterns = {}

---@param text string
---@return string pattern that matches `text` and nothing else
function patterns.literal(text)
    return (text:gsub("%p", "%%%0"))
end

---@param name string
---@return string pattern that matches `name`, but not as a part of a longer name
function patterns.word(name)
    return "%f[%w_]" .. patterns.literal(name) .. "%f[^%w_]"
end

return patterns
