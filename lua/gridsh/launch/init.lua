-- A launch: its configuration checked, its arguments bound, its dimensions chosen, and then run.
local arguments = require "gridsh.launch.arguments"
local choose = require "gridsh.launch.choose"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local guard = require "gridsh.launch.guard"
local native = require "gridsh.native"
local past = require "gridsh.launch.past"
local slots = require "gridsh.launch.slots"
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
---@field is_plain boolean? a whole program has not made the launch cooperative
---@field expect (gridsh.Array|number|table<string, gridsh.Array|number>)? for check and tune
---@field rtol number?
---@field atol number?
---@field warm boolean? for time and tune
---@field gpu (string|integer)? the card of an estimate
---@field transfers boolean?
---@field bytes integer?
---@field space table<string, any[]>? for tune
---@field blocks table[]?
---@field at table<string|gridsh.Array, integer|integer[]>? for why
---@field who {block: (integer|integer[])?, thread: (integer|integer[])?}? for trace
---@field only (string|string[])?
---@field lines (integer|integer[])?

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
    time = keys("warm", "transfers", "bytes", "gpu"),
    profile = keys("gpu", "warm"),
    estimate = keys("gpu", "warm"),
    tune = keys("space", "blocks", "warm", "expect", "rtol", "atol", "gpu"),
    check = keys("expect", "rtol", "atol"),
    why = keys("at", "expect", "rtol", "atol"),
    trace = keys("who", "only", "lines"),
    compare = {
        "grid",
        "block",
        "shared",
        "over",
        "warm",
        "timeout",
        "defines",
        "rtol",
        "atol",
        "gpu",
    },
}

---The keys that a configuration may have, by method.
launch.CONFIG_KEYS = CONFIG_KEYS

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
    local call, bound, reached = arguments.bind(kernel, ...)
    if config.is_plain then
        call:make_plain()
    end
    local geometry = choose.geometry(kernel, config, { ... })
    return {
        kernel = kernel,
        config = config,
        arguments = bound,
        call = call,
        reached = reached,
        geometry = geometry,
    }
end

---The arrays that the kernel may write, each once, with the first parameter that can write it.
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
---@param ... gridsh.Plan
---@return gridsh.Snapshot snapshot, table<gridsh.Array, boolean> is_saved
function launch.snapshot(...)
    local arrays, is_saved = {}, {}
    for _, plan in ipairs { ... } do
        for _, each in ipairs(launch.writable_arrays(plan)) do
            if not is_saved[each.array] then
                is_saved[each.array] = true
                table.insert(arrays, each.array)
            end
        end
    end
    local snapshot = native.snapshot(table.unpack(arrays))
    for _, plan in ipairs { ... } do
        snapshot = state.add_to_snapshot(snapshot, plan.kernel)
    end
    return snapshot, is_saved
end

local forced_mode

---Makes every launch raw, or every guarded launch a trial for raw ones, until the result is closed.
---@param mode "raw"|"trial"
---@return table
function launch.all(mode)
    local before = forced_mode
    forced_mode = mode
    return setmetatable({}, {
        __close = function()
            forced_mode = before
        end,
    })
end

local function count_all_as_written(plan)
    for _, output in ipairs(written.any() and launch.writable_arrays(plan) or {}) do
        written.complete(output.array)
    end
end

local function map_to_mark(a, is_writable)
    return is_writable and written.to_mark(a) or nil
end

local function prepare_guarded(plan)
    local maps = (written.any() or plan.reached[1]) and slots.maps(plan, map_to_mark) or {}
    if past.is_kept and not forced_mode then
        past.remember(plan)
    end
    return maps
end

local function allow_for_blind_spots(plan, limits)
    for _, spot in ipairs(limits.blind_spots) do
        if spot.may_write then
            count_all_as_written(plan)
        end
    end
end

local function run_guarded(plan)
    plan.call:check_limits(plan.geometry)
    guard.warn_of_unused_dimension(plan)
    local run = forced_mode == "trial" and guard.run_trial or guard.run
    allow_for_blind_spots(plan, (run(plan, prepare_guarded(plan))))
end

---A guarded launch that returns all its faults, and raises none.
---@param plan gridsh.Plan
---@return gridsh.RuntimeRecord[] records
---@return number milliseconds of the kernel itself
function launch.run_past_faults(plan)
    local records, limits, milliseconds =
        plan.call:launch_guarded(plan.geometry, plan.config.timeout, prepare_guarded(plan))
    allow_for_blind_spots(plan, limits)
    return records, milliseconds
end

local has_run_unguarded = setmetatable({}, { __mode = "k" })

local function run_unguardable(plan)
    if not has_run_unguarded[plan.kernel] then
        has_run_unguarded[plan.kernel] = true
        errors.warn("%s launches other kernels, so it runs unguarded", plan.kernel.name)
    end
    past.raw_launches = past.raw_launches + 1
    plan.call:launch_raw(plan.geometry)
    count_all_as_written(plan)
    native.sync()
    plan.call:confirm_raw(plan.geometry)
end

---@param plan gridsh.Plan
---@return gridsh.Geometry
function launch.run(plan)
    if plan.config.raw or forced_mode == "raw" then
        past.raw_launches = past.raw_launches + 1
        plan.call:launch_raw(plan.geometry)
        count_all_as_written(plan)
        plan.call:confirm_raw(plan.geometry)
    elseif plan.kernel.launches_kernels then
        run_unguardable(plan)
    else
        run_guarded(plan)
    end
    return plan.geometry
end

return launch
