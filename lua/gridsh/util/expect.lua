-- Checks of what users pass. `what` names the value in the error, such as "gpu.rand: seed".
local errors = require "gridsh.errors"
local format = require "gridsh.format"
local native = require "gridsh.native"

local expect = {}

---Raises the error for a value that is not `wanted`.
---@param value any
---@param what string
---@param wanted string such as "a number"
function expect.refuse(value, what, wanted)
    errors.refuse("%s must be %s, not %s", what, wanted, native.describe(value))
end

---@generic T
---@param value T
---@param lua_type type
---@param what string
---@return T
function expect.type(value, lua_type, what)
    if type(value) ~= lua_type then
        expect.refuse(value, what, lua_type == "boolean" and "true or false" or "a " .. lua_type)
    end
    return value
end

---Applies one of these checks, unless the value is left out.
---@param check function
---@param value any
---@param ... any the check's further arguments
---@return any
function expect.optional(check, value, ...)
    if value == nil then
        return nil
    end
    return check(value, ...)
end

---@param value any
---@param what string
---@return boolean false for nil
function expect.flag(value, what)
    return value ~= nil and expect.type(value, "boolean", what)
end

---@param value any
---@param what string
---@param lowest number?
---@return number
function expect.finite(value, what, lowest)
    if type(value) ~= "number" or not (math.abs(value + 0.0) < math.huge) then
        expect.refuse(value, what, "a finite number")
    elseif lowest and value < lowest then
        expect.refuse(value, what, "at least " .. lowest)
    end
    return value
end

---A float with a whole value will do.
---@param value any
---@param what string
---@param lowest integer?
---@param highest integer?
---@return integer
function expect.integer(value, what, lowest, highest)
    local integer = type(value) == "number" and math.tointeger(value)
    if not integer then
        expect.refuse(value, what, "a whole number")
    elseif lowest and integer < lowest then
        expect.refuse(value, what, "at least " .. format.count(lowest))
    elseif highest and integer > highest then
        expect.refuse(value, what, "at most " .. format.count(highest))
    end
    return integer --[[@as integer]]
end

---@param value any
---@param what string
---@return string
function expect.path(value, what)
    if type(value) ~= "string" or value == "" or value:find("\0") then
        expect.refuse(value, what, "a file name")
    end
    return value
end

---An array that has not been freed.
---@param value any
---@param what string
---@return gridsh.Array
function expect.array(value, what)
    local is_array, is_allocated = native.is_array(value)
    if not is_array then
        expect.refuse(value, what, "an array")
    elseif not is_allocated then
        errors.refuse("%s has been freed", what)
    end
    return value
end

---The array that a method was called on.
---@param value any
---@param method string
---@return gridsh.Array
function expect.self(value, method)
    if not native.is_array(value) then
        errors.refuse("%s is a method: write a:%s(...), with a colon", method, method)
    end
    return expect.array(value, method .. ": the array")
end

---@param known string[]
---@param key any
---@return boolean
local function is_among(known, key)
    for _, name in ipairs(known) do
        if name == key then
            return true
        end
    end
    return false
end

---A table of options, or nil, with no key outside `known`.
---@param options any
---@param known string[]
---@param owner string the function that takes them
---@return table
function expect.options(options, known, owner)
    if options == nil then
        return {}
    end
    expect.type(options, "table", owner .. ": the options")
    for key in next, options do
        if not is_among(known, key) then
            local guess = require("gridsh.suggest").aside(key, known)
            local problem = type(key) == "string" and ("unknown option '%s'%s"):format(key, guess)
                or "an option has no name"
            local choices = #known > 0 and "the options are " .. format.list(known) or "it has none"
            errors.refuse("%s: %s; %s", owner, problem, choices)
        end
    end
    return options
end

return expect
