-- The __device__ and __constant__ variables of a compilation, as objects that are found by name.
local errors = require "gridsh.util.errors"
local suggest = require "gridsh.util.suggest"

local symbols = {}

---launch/variable.lua fills in this metatable, since reading and setting a variable needs arrays.
local Variable = {}

symbols.Variable = Variable

---@param value any
---@return boolean
function symbols.is_variable(value)
    return getmetatable(value) == Variable
end

---@param storages gridsh.State
---@param unit gridsh.Unit
---@return gridsh.Variable[]
function symbols.all(storages, unit)
    local all = {}
    for _, declared in ipairs(unit.variables) do
        if not declared.name:find("[()]") then -- it is not static in a function
            local fields = { name = declared.name, symbol = declared.symbol, storages = storages }
            table.insert(all, setmetatable(fields, Variable))
        end
    end
    return all
end

---The variables by name, in a table where assigning to a name sets the variable.
---@param all gridsh.Variable[]
---@return table<string, gridsh.Variable>
function symbols.by_name(all)
    local named, names, short = {}, {}, {}
    for i, each in ipairs(all) do
        local last = each.name:match("[^:]*$")
        named[each.name], names[i] = each, each.name
        short[last] = short[last] == nil and each
    end
    local function find(_, name)
        return named[name] or short[name] or nil
    end
    return setmetatable({}, {
        __index = find,
        __newindex = function(_, name, value)
            if not find(nil, name) then
                local guess = suggest.aside(tostring(name), names)
                errors.refuse(
                    "there is no __device__ or __constant__ variable named %s%s",
                    name,
                    guess
                )
            end
            assert(find(nil, name)):set(value)
        end,
        __pairs = function()
            return next, named
        end,
    })
end

return symbols
