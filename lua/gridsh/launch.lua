-- A launch: its configuration checked, its arguments bound, its dimensions chosen, and then run.
local choose = require "gridsh.launch.choose"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local native = require "gridsh.native"
local written = require "gridsh.array.written"

local launch = {}

---@class gridsh.Config
---@field grid (integer|integer[]|function)?
---@field block (integer|integer[]|function)?
---@field shared (integer|function)? bytes
---@field over (gridsh.Array|integer|integer[])?
---@field defines table?
---@field timeout number? seconds
---@field raw boolean?

---@class gridsh.Plan
---@field kernel gridsh.Kernel
---@field config gridsh.Config
---@field arguments table
---@field call gridsh.Call
---@field geometry gridsh.Geometry

local CONFIG_KEYS = { "grid", "block", "shared", "over", "defines", "timeout", "raw" }

---@param config any
---@param method string
function launch.check_config(config, method)
    if type(config) ~= "table" then
        errors.refuse(
            "%s takes a configuration first, and {} will do: k:%s({}, ...). It got %s",
            method,
            method,
            native.describe(config)
        )
    end
    expect.options(config, CONFIG_KEYS, method)
    expect.flag(config.raw, "raw")
    if config.timeout ~= nil and (type(config.timeout) ~= "number" or not (config.timeout > 0)) then
        expect.refuse(config.timeout, "timeout", "a number of seconds above 0")
    end
end

---@param kernel gridsh.Kernel
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Plan
function launch.plan(kernel, config, ...)
    local call = native.bind(kernel.handle, ...)
    local arguments = { ... }
    local geometry = choose.geometry(kernel, config, arguments)
    return {
        kernel = kernel,
        config = config,
        arguments = arguments,
        call = call,
        geometry = geometry,
    }
end

---The arrays that the kernel may write, each once.
---@param plan gridsh.Plan
---@return gridsh.Array[]
function launch.outputs(plan)
    local outputs, seen = {}, {}
    for i, param in ipairs(plan.kernel.params) do
        local a = param.writable and native.pointee(plan.arguments[i])
        if a and not seen[a] then
            seen[a] = true
            table.insert(outputs, a)
        end
    end
    return outputs
end

local is_all_raw = false

---Makes every launch raw, until the result is closed.
---@return table
function launch.all_raw()
    local before = is_all_raw
    is_all_raw = true
    return setmetatable({}, {
        __close = function()
            is_all_raw = before
        end,
    })
end

---@param plan gridsh.Plan
---@return gridsh.Geometry
function launch.run(plan)
    plan.call:launch_raw(plan.geometry)
    for _, a in ipairs(launch.outputs(plan)) do
        written.complete(a)
    end
    if not (plan.config.raw or is_all_raw) then
        native.sync()
    end
    return plan.geometry
end

return launch
