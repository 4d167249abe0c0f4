-- The parts of a launch as they were typed, and the variables that each part uses.
local globals = require "gridsh.shell.globals"
local lists = require "gridsh.util.lists"
local lua_tokens = require "gridsh.shell.syntax.lua_tokens"
local tables = require "gridsh.util.tables"

local wording = {}

---@class gridsh.LaunchWording
---@field arguments string[]
---@field settings table<string, string> by key of the configuration
---@field configuration string? a table that stands for any key that `settings` lacks
---@field instance string the template's arguments, if any
---@field call string the launch after its callee, without a member that follows it

local CHEVRON_KEYS = { "grid", "block", "shared" }

local function item_texts(list, from, to)
    local texts = {}
    for i, item in ipairs(lua_tokens.items(list, from, to)) do
        texts[i] = lua_tokens.spelling(list, item.from, item.to)
    end
    return texts
end

---@param text string?
---@return string[] items of `{...}` or `dim3(...)`; none for any other text
function wording.items(text)
    local inside = (text or ""):match("^%b{}$") or (text or ""):match("^dim3%s*(%b())$")
    local list = inside and lua_tokens.split(inside)
    return list and item_texts(list, 2, #list - 2) or {}
end

---@param text gridsh.LaunchText
---@param options table<string, string>
---@return gridsh.LaunchWording
function wording.read(text, options)
    local list = assert(lua_tokens.split(text.rest))
    local self = { arguments = {}, settings = tables.merged(options), call = text.rest }
    local at, chevrons, is_method = 1, nil, false
    while list[at].kind ~= "end" do
        local token, previous = list[at].text, (list[at - 1] or {}).text
        if token:find("^<< ?<$") then
            chevrons, self.instance = at, lua_tokens.spelling(list, 1, at - 1)
        elseif chevrons and token:find("^>> ?>$") then
            local items = item_texts(list, chevrons + 1, at - 1)
            self.configuration, chevrons = items[1], nil
            for i, key in ipairs(items[2] and CHEVRON_KEYS or {}) do
                self.settings[key] = self.settings[key] or items[i]
            end
        elseif token == "(" and not chevrons and previous ~= "instance" then
            local closing = assert(lua_tokens.closing(list, at))
            is_method, self.arguments = previous == "launch", item_texts(list, at + 1, closing - 1)
            self.instance = self.instance
                or lua_tokens.spelling(list, 1, at - (is_method and 3 or 1))
            self.call = lua_tokens.spelling(list, 1, closing)
            break
        end
        at = at + 1
    end
    self.configuration = is_method and table.remove(self.arguments, 1) or self.configuration
    for _, item in ipairs(wording.items(self.configuration)) do
        local key, value = item:match("^([%a_]+)%s*=%s*(.*)")
        if key then
            self.settings[key] = self.settings[key] or value
        end
    end
    self.instance = self.instance or ""
    return self
end

---Calls `change` for each variable in some Lua, and puts any text that it returns in its place.
---@param text string?
---@param change fun(name: string): string?
---@return string
function wording.rename(text, change)
    local list = assert(lua_tokens.split(text or ""))
    for at, token in ipairs(list) do
        local is_member = at > 1 and (list[at - 1].text == "." or list[at - 1].text == ":")
        if token.kind == "name" and not is_member and list[at + 1].text ~= "=" then
            token.instead = change(token.text)
        end
    end
    return lua_tokens.join(list)
end

---@param text string?
---@return string[] variables
function wording.names(text)
    local names = {}
    wording.rename(text, function(name)
        table.insert(names, name)
    end)
    return names
end

---Such a function may read variables that the text does not name.
---@param text string?
---@return boolean
function wording.calls_own_function(text)
    return lists.any(wording.names(text), function(name)
        return type(globals.get(name)) == "function" and not globals.is_standard[name]
    end)
end

---@param self gridsh.LaunchWording
---@param key string
---@return string? text from which that key of the configuration comes
function wording.setting(self, key)
    return self.settings[key] or self.configuration
end

return wording
