-- The kernels of a program that have to run as they were compiled, with no guard and no check.
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local written = require "gridsh.array.written"

local unguarded = {}

---@class (partial) gridsh.KnownKernel
---@field why_unguarded string?
---@field can_be_guarded boolean? whether the device takes its guarded code; nil until that is tried

---@class (partial) gridsh.Unit
---@field host_has_addresses boolean? the host has used a variable that starts out as an address

local function has_partner(run, kernel)
    return lists.any(run.built.sources, function(source)
        return source.unit == kernel.unit
            and lists.any(source.kernels, function(other)
                return other ~= kernel and other.uses_function_addresses
            end)
    end)
end

---NVIDIA's assembler runs out of predicate registers on the guarded form of CUB's radix sort.
local function can_be_guarded(run, known, plan)
    if known.can_be_guarded == nil then
        local failure =
            errors.attempt({ interrupted = true }, plan.call.params_used, plan.call, plan.geometry)
        if failure and failure.kind ~= "unsupported" then
            error(failure, 0)
        elseif failure and known.kernel.is_from_library then
            run.unjudged["accesses out of bounds in a kernel of Thrust or CUB, which cannot be guarded"] =
                true
        end
        known.can_be_guarded = not failure
    end
    return known.can_be_guarded
end

---Each guarded kernel is loaded with its own copy of the functions, so the address of one, or an
---object with virtual functions, means nothing to another kernel.
---@param run gridsh.ProgramRun
---@param known gridsh.KnownKernel
---@param plan gridsh.Plan
---@return string? reason nil if it can be guarded
function unguarded.reason(run, known, plan)
    local kernel = known.kernel
    if kernel.launches_kernels then
        return "it launches kernels"
    elseif
        kernel.uses_function_addresses
        and (kernel.unit.host_has_addresses or has_partner(run, kernel))
    then
        return "it shares virtual functions or pointers to functions"
    elseif run.checks ~= "none" and not can_be_guarded(run, known, plan) then
        return "the device refuses its guarded code"
    end
end

---Such a kernel may have written any buffer that a kernel has been given.
---@param run gridsh.ProgramRun
function unguarded.allow_for_writes(run)
    for _, buffer in ipairs(run.buffers) do
        if buffer.launch and buffer.array then
            written.complete(buffer.array)
        end
    end
end

return unguarded
