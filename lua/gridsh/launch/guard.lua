-- A guarded launch, and the error that it ends in if a thread went wrong.
local errors = require "gridsh.errors"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"

local guard = {}

-- The kernels that have had their warning.
local warned = setmetatable({}, { __mode = "k" })

local function has_unused_dimension(plan)
    local reads, launch = plan.kernel.reads, plan.geometry
    for axis = 1, 3 do
        local ignores_threads = launch.block[axis] > 1 and not reads.threadIdx[axis]
        if ignores_threads or (launch.grid[axis] > 1 and not reads.blockIdx[axis]) then
            return true
        end
    end
    return false
end

---@param plan gridsh.Plan
function guard.warn_of_unused_dimension(plan)
    if not warned[plan.kernel] and has_unused_dimension(plan) then
        warned[plan.kernel] = true
        local draft = assert(require("gridsh.check.dimensions").unused(plan))
        errors.warn("%s: %s", draft.headline, draft.causes[1].text)
    end
end

local function raise_first(plan, drafts)
    local first = drafts[1]
    for _, draft in ipairs(drafts) do
        first = draft.raw.rank < first.raw.rank and draft or first
    end
    local notes = {}
    if #drafts > 1 then
        table.insert(
            notes,
            ("There %s %s."):format(
                #drafts > 2 and "were" or "was",
                format.counted(#drafts - 1, "other fault")
            )
        )
    end
    if first.kind == "out-of-bounds" or first.kind == "misaligned" then
        table.insert(notes, "Bad accesses were skipped. Run `check` on this launch for the cause.")
    end
    if not (plan.config.grid and plan.config.block) then
        table.insert(first.remarks, { "with", geometry.as_cuda(plan.kernel.name, plan.geometry) })
    end
    first.remarks[#first.remarks + 1] = notes[1] and { "note", table.concat(notes, " ") }

    local found = require("gridsh.check.finding").finish(plan.kernel, first)
    local err = errors.new(found.kind, found.message, found.line)
    err.arg, err.count = found.arg, found.count
    error(err)
end

---Raises the lowest thread's fault, if there is one.
---@param plan gridsh.Plan
---@param raws gridsh.RawFinding[]
function guard.raise_faults(plan, raws)
    local drafts = raws[1] and require("gridsh.check.faults").draft(plan, raws)
    if drafts and drafts[1] then
        raise_first(plan, drafts)
    end
end

---@param plan gridsh.Plan
---@param maps table<integer, gridsh.Array> by parameter: where to mark the elements that it writes
---@return gridsh.Limits limits
---@return number milliseconds of the kernel itself
function guard.run(plan, maps)
    local raws, limits, milliseconds =
        plan.call:launch_guarded(plan.geometry, plan.config.timeout, maps)
    guard.raise_faults(plan, raws)
    return limits, milliseconds
end

return guard
