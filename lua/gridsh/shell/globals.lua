-- The variables of the prompt. They are ordinary globals, with one exception: `type = "f32"` or
-- `error = 0.1` hides Lua's function from the prompt alone, since gridsh itself still calls it.
local lua_keywords = require "gridsh.util.lua_keywords"
local set_of = require "gridsh.util.set_of"

local globals = {}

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

---Until the result is closed, entries and their functions read `values` in place of the variables of
---those names. The variables themselves are not touched.
---@param values table<string, any>
---@return table
function globals.shadow(values)
    local lookup = getmetatable(globals.scope)
    local before = lookup.__index
    lookup.__index = setmetatable(values, { __index = before })
    return setmetatable({}, {
        __close = function()
            lookup.__index = before
        end,
    })
end

---Reads a variable without calling a metatable that a script has put on _G.
---@param name string
---@return any
function globals.get(name)
    local own = rawget(globals.scope, name)
    if own ~= nil then
        return own
    end
    return rawget(_G, name)
end

---@param name string
---@return boolean
function globals.is_reserved(name)
    return lua_keywords[name] or globals.is_standard[name] or false
end

---Sets a global whose name comes from CUDA or from a file, and so may clash with one of Lua's.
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
