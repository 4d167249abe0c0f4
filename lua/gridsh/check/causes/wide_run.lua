-- Rounding in a sum that is too long for a story: the whole launch runs again in doubles.
local altered = require "gridsh.launch.altered"
local diff = require "gridsh.verify.diff"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local finding = require "gridsh.launch.finding"
local formula = require "gridsh.explain.formula"
local guard = require "gridsh.launch.guard"
local lists = require "gridsh.util.lists"
local memory = require "gridsh.explain.memory"
local native = require "gridsh.native"
local tables = require "gridsh.util.tables"
local widen = require "gridsh.cxx.widen"
local words = require "gridsh.util.words"

local wide_run = {}

---A mismatch's first element, when the launch in doubles is wrong too.
---@class gridsh.WideRun
---@field value number
---@field is_as_before boolean the kernel's own rounding is a small part of every sample's error

local SECONDS = 10
-- Doubles have to take most of the error away, or a bug near the tolerance would pass as rounding.
local CLOSER = 4
-- A value that moves by more than this share may come from a source that no longer means the same.
local MOST_DRIFT = 0.1
-- Doubles round too, so they cannot clear a kernel of a smaller share than this.
local LEAST_GAP = 1e-8

local NARROW_CODE = { "%.b?f16", "cvt[.%a]*%.f32%.f64" }
for op in ("add sub mul fma div"):gmatch("%S+") do
    table.insert(NARROW_CODE, op .. "[.%a]*%.f32")
end

---Floats may remain in a header, and a variable that has grown has lost its value.
local function is_wholly_wide(kernel, wide)
    local function sizes(each)
        return table.concat(lists.pluck(each.unit.variables, "bytes"), " ")
    end
    return sizes(kernel) == sizes(wide)
        and not lists.any(NARROW_CODE, function(pattern)
            return wide.ptx:find(pattern)
        end)
end

---@alias gridsh.WideRunner fun(plan: gridsh.Plan, changes: table, arguments: table, timeout: number): boolean

---@type gridsh.WideRunner
local function run_kernel(plan, recipe, arguments, timeout)
    local geometry = tables.merged(plan.geometry, { shared = 2 * (plan.geometry.shared or 0) })
    local wide = altered.plan(plan, { recipe = recipe, arguments = arguments, geometry = geometry })
    if wide.kernel.prints or not is_wholly_wide(plan.kernel, wide.kernel) then
        return false
    end
    wide.config = tables.merged(plan.config, { timeout = timeout })
    guard.run(wide, {})
    return true
end

local Copies = {}

function Copies:__close()
    for _, copy in pairs(self) do
        copy:free()
    end
end

local function in_doubles(plan, output, run)
    local recipe = widen.recipe((plan.cfunc or plan.kernel).recipe)
    if not recipe or plan.reached[1] then
        return nil
    end
    local copies <close> = setmetatable({}, Copies)
    for _, store in ipairs(memory.arrays(plan)) do
        local is_narrow = store.dtype == "f32"
        if is_narrow and store.pitch ~= store.row_length * store.element_bytes then
            return nil -- the padding of the copy would not match the pitch that the kernel is given
        end
        copies[store.array] = store.array:astype(is_narrow and "f64" or store.dtype)
    end
    return run(plan, recipe, altered.arguments(plan, copies), plan.config.timeout or SECONDS)
            and copies[output]:astype(output.dtype)
        or nil
end

---Runs a kernel or a C function in doubles, on copies of the arrays as they are.
---@param plan gridsh.Plan|gridsh.CPlan
---@param output gridsh.Array
---@param run gridsh.WideRunner? for a C function
---@return gridsh.Array? values of the output, in its type; nil if no such run can be trusted
function wide_run.output(plan, output, run)
    return (
        select(
            2,
            errors.attempt({ interrupted = true }, in_doubles, plan, output, run or run_kernel)
        )
    )
end

local function element(a, index)
    return a:get(table.unpack(words.indices(a.shape, index)))
end

local function agree(found, values, answer)
    local worst = found.worst
    local gap = math.abs(element(values, worst.index) - element(answer, worst.index))
    return diff.within(values, answer, found.tolerance).count == 0
        and gap * CLOSER <= worst.difference
end

local function rounding(found, template, ...)
    local name = found.memory.arg .. words.position(found.first.at)
    table.insert(
        found.explanations,
        1,
        finding.cause("rounding", template:gsub("{name}", name), ...)
    )
    found.replay_failure = nil
end

local function blame_both(found, wide)
    local first, value = found.first, element(wide, found.first.index)
    local text = "the results are only different, not wrong: in doubles, both give %s for {name}. "
        .. "Rounding moves the kernel's by %s and the reference's by %s. Add in doubles, or allow a "
        .. "tolerance."
    local own, other = math.abs(first.a - value), math.abs(first.b - value)
    rounding(found, text, formula.number(value), words.number(own, 3), words.number(other, 3))
end

local function add_note(found, wide)
    local value = element(wide, found.first.index)
    local is_as_before = lists.all(found.samples, function(each)
        local drift = math.abs(element(wide, each.index) - each.got)
        return drift * CLOSER <= math.abs(each.got - each.expected)
    end)
    local is_near = math.abs(value - found.first.a) <= MOST_DRIFT * math.abs(value)
    local is_large = found.first.difference > LEAST_GAP * math.abs(value)
    if (is_as_before or is_near) and is_large and not found.explanations[1] then
        found.wide_run = { value = value, is_as_before = is_as_before }
    end
end

---Gives a mismatch the cause `rounding`, or else a `wide_run`, or nothing. The arrays must be as
---they were before the launch.
---@param plan gridsh.Plan
---@param found gridsh.Finding
---@param answer gridsh.Array
---@param widen_answer (fun(): gridsh.Array?)? runs the reference in doubles
function wide_run.explain(plan, found, answer, widen_answer)
    local output = assert(native.pointee(plan.arguments[found.memory.param]))
    -- Doubles also cure an overflow to infinity, which is not rounding.
    if not (dtype.is_float(output.dtype) and found.worst.difference < math.huge) then
        return
    end
    local wide <close> = wide_run.output(plan, output)
    if not wide then
        return
    elseif agree(found, wide, answer) then
        if found.first.a == 0 then
            return -- an underflow, or a division by an overflow, looks just the same
        end
        local text = "the steps are right, but too imprecise: run in doubles, the kernel agrees with "
            .. "the reference on every element, and gives %s for {name}. Keep the sum in a double, "
            .. "or allow a tolerance."
        rounding(found, text, formula.number(element(wide, found.first.index)))
        found.explanations[1].is_too_narrow = true
        return
    end
    local wide_answer <close> = widen_answer and widen_answer()
    if wide_answer and agree(found, wide, wide_answer) then
        return blame_both(found, wide)
    end
    add_note(found, wide)
end

return wide_run
