-- A guarded launch, and the error that it ends in if a thread went wrong.
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"

local guard = {}

local ERROR_FIELDS = { "file", "line", "arg", "count", "block", "thread", "element", "access" }

-- The share of the watchdog's limit that a raw launch may take, as in src/device/watchdog.h.
local USABLE_SHARE = 0.75

-- The kernels that have had their warning.
local warned = setmetatable({}, { __mode = "k" })

---Whether the launch extends along an index that the kernel ignores.
---@param plan gridsh.Plan
---@return boolean
function guard.has_unused_dimension(plan)
    local ignores, launch = plan.kernel.ignores, plan.geometry
    for axis = 1, 3 do
        local ignores_threads = launch.block[axis] > 1 and ignores.threadIdx[axis]
        if ignores_threads or (launch.grid[axis] > 1 and ignores.blockIdx[axis]) then
            return true
        end
    end
    return false
end

---@param plan gridsh.Plan
function guard.warn_of_unused_dimension(plan)
    if not warned[plan.kernel] and guard.has_unused_dimension(plan) then
        warned[plan.kernel] = true
        local found = assert(require("gridsh.launch.dimensions").unused(plan))
        local headline = require("gridsh.launch.message").headline(found)
        errors.warn("%s: %s", headline, found.explanations[1].text)
    end
end

---Raises the lowest thread's fault, if there is one.
---@param plan gridsh.Plan
---@param records gridsh.RuntimeRecord[]
function guard.raise_faults(plan, records)
    if not records[1] then
        return
    end
    local findings, record_of = require("gridsh.launch.faults").list(plan, records)
    local first = findings[1]
    for _, found in ipairs(findings) do
        first = record_of[found].rank < record_of[first].rank and found or first
    end
    if first then
        local chose_launch = not (plan.config.grid and plan.config.block)
        first.guard = { other_faults = #findings - 1, chose_launch = chose_launch }
        first.guard.constant_write = first.kind == "trap"
                and log.constant_write(plan.kernel.unit.log)
            or nil
        local err = errors.new(first.kind, require("gridsh.launch.message").render(first))
        for _, key in ipairs(ERROR_FIELDS) do
            err[key] = first[key]
        end
        error(err)
    end
end

---@param plan gridsh.Plan
---@param maps gridsh.Maps where to mark the elements that it writes
---@return gridsh.Limits limits
---@return number milliseconds of the kernel itself
function guard.run(plan, maps)
    local records, limits, milliseconds =
        plan.call:launch_guarded(plan.geometry, plan.config.timeout, maps)
    guard.raise_faults(plan, records)
    return limits, milliseconds
end

---Why the launch must not run raw, in one piece, if its guarded run took this long.
---@param plan gridsh.Plan
---@param milliseconds number
---@return string? reason
function guard.too_long_for_raw(plan, milliseconds)
    local limit = native.device().watchdog
    if not limit or milliseconds / 1000 < USABLE_SHARE * limit then
        return nil
    end
    local text = "%s took %s guarded, in waves. Timing launches it in one piece, and the display's "
        .. "watchdog resets the GPU after %g s"
    return text:format(plan.kernel.name, format.duration(milliseconds), limit)
end

---A guarded run that comes before raw ones. It raises an error if those would risk a reset.
---@param plan gridsh.Plan
---@param maps gridsh.Maps
---@return gridsh.Limits limits
---@return number milliseconds
function guard.run_trial(plan, maps)
    local limits, milliseconds = guard.run(plan, maps)
    local reason = guard.too_long_for_raw(plan, milliseconds)
    if reason then
        local text = "%s. Time a smaller size, or set GRIDSH_WATCHDOG if this GPU allows more"
        errors.raise("timeout", text, reason)
    end
    return limits, milliseconds
end

return guard
