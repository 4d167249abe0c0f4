-- The variables of the prompt. They are ordinary globals, with one exception: `type = "f32"` or
-- `error = 0.1` only hides Lua's own from the prompt, since the shell itself still needs it.
local set_of = require "gridsh.set_of"

local globals = {}

globals.is_keyword = set_of [[
    and break do else elseif end false for function goto if in local nil not or repeat return then
    true until while]]

globals.is_standard = set_of [[
    _G _VERSION assert collectgarbage coroutine debug dofile error getmetatable io ipairs load
    loadfile math next os package pairs pcall print rawequal rawget rawlen rawset require select
    setmetatable string table tonumber tostring type utf8 warn xpcall gpu dim3]]

---The environment in which entries run.
globals.scope = setmetatable({}, {
    __index = _G,
    __newindex = function(scope, name, value)
        if globals.is_standard[name] then
            rawset(scope, name, value)
        else
            _G[name] = value
        end
    end,
})

---Reads a variable without waking a metatable that a script has put on _G.
---@param name string
---@return any
function globals.get(name)
    local hiding = rawget(globals.scope, name)
    if hiding ~= nil then
        return hiding
    end
    return rawget(_G, name)
end

---@param name string
---@return boolean
function globals.is_reserved(name)
    return globals.is_keyword[name] or globals.is_standard[name] or false
end

---Sets a global that the user did not name in Lua, and so may not know to be taken.
---@param name string
---@param value any
---@return string name with an underscore added if it is one of Lua's own
function globals.offer(name, value)
    name = globals.is_reserved(name) and name .. "_" or name
    rawset(_G, name, value)
    return name
end

---@return string[] sorted
function globals.names()
    local names = {}
    for name in next, _G do
        if type(name) == "string" then
            table.insert(names, name)
        end
    end
    table.sort(names)
    return names
end

---The value of a path such as "gpu.zeros". Only tables are entered, and no code is run.
---@param path string
---@return any
function globals.resolve(path)
    local value = globals.get(path:match("^[^.]*"))
    for key in path:gmatch("%.([^.]*)") do
        if type(value) ~= "table" then
            return nil
        end
        value = rawget(value, key)
    end
    return value
end

return globals
