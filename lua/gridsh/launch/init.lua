-- A launch: its configuration checked, its arguments bound, its dimensions chosen, and then run.
local binding = require "gridsh.launch.arguments"
local choose = require "gridsh.launch.choose"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local guard = require "gridsh.launch.guard"
local native = require "gridsh.native"
local state = require "gridsh.compile.state"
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
---@field expect table<string, gridsh.Array>? for check and tune
---@field rtol number?
---@field atol number?
---@field warm boolean? for time and tune
---@field transfers boolean?
---@field bytes integer?
---@field space table<string, any[]>? for tune
---@field blocks table[]?

---@class gridsh.Plan
---@field kernel gridsh.Kernel
---@field config gridsh.Config
---@field arguments table
---@field call gridsh.Call
---@field reached gridsh.Reached[] arrays whose addresses are inside arguments or variables
---@field geometry gridsh.Geometry

local function keys(...)
    return { "grid", "block", "shared", "over", "defines", "timeout", "raw", ... }
end

local CONFIG_KEYS = {
    launch = keys(),
    time = keys("warm", "transfers", "bytes"),
    profile = keys(),
    tune = keys("space", "blocks", "warm", "expect", "rtol", "atol"),
    check = keys("expect", "rtol", "atol"),
}
local FLAGS, AMOUNTS = { "raw", "warm", "transfers" }, { "rtol", "atol", "bytes" }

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
    expect.options(config, CONFIG_KEYS[method], method)
    for _, flag in ipairs(FLAGS) do
        expect.flag(config[flag], flag)
    end
    for _, amount in ipairs(AMOUNTS) do
        if config[amount] ~= nil then
            expect.finite(config[amount], amount, 0)
        end
    end
    if config.timeout ~= nil and (type(config.timeout) ~= "number" or not (config.timeout > 0)) then
        expect.refuse(config.timeout, "timeout", "a number of seconds above 0")
    end
end

---@param kernel gridsh.Kernel
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Plan
function launch.plan(kernel, config, ...)
    local call, arguments, reached = binding.bind(kernel, ...)
    local geometry = choose.geometry(kernel, config, { ... })
    return {
        kernel = kernel,
        config = config,
        arguments = arguments,
        call = call,
        reached = reached,
        geometry = geometry,
    }
end

---The arrays that the kernel may write, each once, with the first parameter that can.
---@param plan gridsh.Plan
---@return {array: gridsh.Array, param: integer}[]
function launch.outputs(plan)
    local outputs, seen = {}, {}
    for i, param in ipairs(plan.kernel.params) do
        local a = param.writable and native.pointee(plan.arguments[i])
        if a and not seen[a] then
            seen[a] = true
            table.insert(outputs, { array = a, param = i })
        end
    end
    return outputs
end

---The outputs, and then the writable arrays inside structs, lists and variables; each once.
---@param plan gridsh.Plan
---@return {array: gridsh.Array, name: string}[]
function launch.writable_arrays(plan)
    local found, seen = {}, {}
    for i, output in ipairs(launch.outputs(plan)) do
        found[i] = { array = output.array, name = plan.kernel.params[output.param].name }
        seen[output.array] = true
    end
    for _, each in ipairs(plan.reached) do
        if each.writable and not seen[each.array] then
            seen[each.array] = true
            table.insert(found, each)
        end
    end
    return found
end

---Copies of the outputs and the variables, which are put back when the result is closed.
---@param plan gridsh.Plan
---@return gridsh.Snapshot
function launch.snapshot(plan)
    local arrays = {}
    for i, each in ipairs(launch.writable_arrays(plan)) do
        arrays[i] = each.array
    end
    return state.add_to_snapshot(native.snapshot(table.unpack(arrays)), plan.kernel)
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

local function count_all_as_written(plan)
    for _, output in ipairs(written.any() and launch.outputs(plan) or {}) do
        written.complete(output.array)
    end
end

local function maps_to_mark(plan)
    local maps, by_array = {}, {}
    for i, param in ipairs(written.any() and plan.kernel.params or {}) do
        local a = param.writable and native.pointee(plan.arguments[i])
        if a then
            by_array[a] = by_array[a] or written.to_mark(a)
            maps[i] = by_array[a]
        end
    end
    return maps
end

local function run_guarded(plan)
    plan.call:check_limits(plan.geometry)
    guard.warn_of_unused_dimension(plan)
    for _, spot in ipairs(guard.run(plan, maps_to_mark(plan)).blind_spots) do
        if spot.may_write then
            count_all_as_written(plan)
        end
    end
end

local has_run_unguarded = setmetatable({}, { __mode = "k" })

local function run_unguardable(plan)
    if not has_run_unguarded[plan.kernel] then
        has_run_unguarded[plan.kernel] = true
        errors.warn("%s launches other kernels, so it runs unguarded", plan.kernel.name)
    end
    plan.call:launch_raw(plan.geometry)
    count_all_as_written(plan)
    native.sync()
end

---@param plan gridsh.Plan
---@return gridsh.Geometry
function launch.run(plan)
    for _, each in ipairs(plan.reached) do
        if each.writable then -- only the arguments' own elements are marked one by one
            written.complete(each.array)
        end
    end
    if plan.config.raw or is_all_raw then
        plan.call:launch_raw(plan.geometry)
        count_all_as_written(plan)
    elseif plan.kernel.launches_kernels then
        run_unguardable(plan)
    else
        run_guarded(plan)
    end
    return plan.geometry
end

return launch
