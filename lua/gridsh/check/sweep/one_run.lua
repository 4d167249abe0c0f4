-- One run of a test: the user's launch is made for a case and checked, and whatever goes wrong is
-- laid at the right door.
local check = require "gridsh.check"
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local fillings = require "gridsh.check.sweep.fillings"
local format = require "gridsh.util.format"
local guard = require "gridsh.launch.guard"
local judge = require "gridsh.verify.judge"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local random = require "gridsh.array.random"
local ranges = require "gridsh.check.sweep.ranges"
local schedule = require "gridsh.check.sweep.schedule"
local tables = require "gridsh.util.tables"

local one_run = {}

---@class gridsh.TestRun
---@field case gridsh.TestCase
---@field status "passed"|"failed"|"skipped"|"unjudged"|"stopped"|"broken" `broken` is the launch function's fault
---@field plan gridsh.Plan?
---@field arguments table as the launch function gave them
---@field recipes table<gridsh.Array, string> of the arrays that `input` made
---@field report gridsh.Report?
---@field error gridsh.Error? if it is `stopped` or `broken`
---@field excuse string? what was not judged, with %s for the sizes
---@field seconds number? that the check took

-- Cards and fast intrinsics flush f32 values below this to 0.
local LEAST_NORMAL = 1.2e-38

---@return integer nans in all of `expect`
---@return integer infinities
local function count_non_finite(plan)
    local given, nans, infinities = plan.config.expect, 0, 0
    for _, answer in pairs(type(given) == "table" and given or { given or nil }) do
        if native.is_array(answer) then
            local stats = answer:stats()
            nans, infinities = nans + stats.nan, infinities + stats.inf
        elseif answer ~= answer then
            nans = nans + 1
        elseif math.abs(answer) == math.huge then
            infinities = infinities + 1
        end
    end
    return nans, infinities
end

local function has_non_finite_answer(plan)
    local nans, infinities = count_non_finite(plan)
    return nans + infinities > 0
end

local function type_of_output(plan, found)
    return assert(native.pointee(plan.arguments[found.memory.param])).dtype
end

---A byte can be expected to hold any byte, but any sum of wider integers wraps in the end.
local function is_wide(plan, found)
    return dtype.size[type_of_output(plan, found)] > 1
end

---A NaN is equal to nothing, so it is a mismatch even where it is expected.
local function is_only_at_nans(found, plan)
    return found.count <= count_non_finite(plan)
        and lists.all(found.samples, function(sample)
            return sample.expected ~= sample.expected
        end)
end

---An integer or a double that has been through a narrower type is wrong, and not only rounded.
local function is_only_rounded(found, plan)
    local output_type, difference = type_of_output(plan, found), found.worst.difference
    local cause = lists.find(found.explanations, function(each)
        return each.id == "rounding"
    end)
    if not dtype.is_float(output_type) then
        return cause and difference <= 1 and not cause.is_too_narrow
    elseif output_type == "f64" then
        return cause and difference < math.huge and not cause.is_too_narrow
    end
    -- Doubles also cure an overflow to infinity, which is more than rounding.
    return cause and difference < math.huge or difference < LEAST_NORMAL
end

---Unoptimised code may round differently, and a long iteration can make any difference of that.
local function is_right_when_optimised(plan)
    if plan.kernel.prints then
        return false
    end
    local output_judge <close> = judge.new(plan.config)
    output_judge:take_expected(plan)
    local _ <close> = output_judge:save { plan }
    return not judge.attempt(guard.run, plan, {}) and not output_judge:mismatches(1)[1]
end

local function excuse_mismatch(found, plan, inputs)
    local has_own_tolerance = plan.config.rtol ~= nil or plan.config.atol ~= nil
    if inputs ~= "uniform" and has_non_finite_answer(plan) then
        return "any value of a run whose inputs put a NaN or an infinity in `expect`, first at %s"
    elseif is_only_at_nans(found, plan) then
        return "the elements where `expect` is NaN, first at %s"
    elseif is_only_rounded(found, plan) and not (has_own_tolerance and inputs == "uniform") then
        return "differences that rounding explains, first at %s"
    elseif
        lists.contains(found.causes, "overflow")
        and inputs:find("large")
        and is_wide(plan, found)
    then
        return "integers that wrap only for large inputs, first at %s"
    elseif is_right_when_optimised(plan) then
        return "differences that only the unoptimised code of `check` gives, first at %s"
    end
end

---An input outside a kernel's domain, such as 0 for a logarithm, is not the kernel's fault. Only a
---reference can show that there is a finite answer.
---@return string? excuse
local function excuse(found, plan, inputs)
    if found.kind == "mismatch" then
        return excuse_mismatch(found, plan, inputs)
    elseif found.kind == "not-finite" and has_non_finite_answer(plan) then
        return "NaNs or infinities where `expect` has some too, first at %s"
    elseif found.kind == "not-finite" and inputs ~= "uniform" then
        return "NaNs or infinities that no `expect` shows to be wrong, first at %s"
    elseif found.kind == "divide-by-zero" and (inputs == "zero" or inputs == "mixed") then
        return "a division by zero where the inputs hold zeros, first at %s"
    end
end

local function weigh(self, config)
    self.status = "passed"
    local plan = tables.merged(self.plan, { config = config })
    for _, found in ipairs(self.report.findings) do
        self.excuse = excuse(found, plan, self.case.inputs)
        if not self.excuse then
            self.status = "failed"
            return
        end
    end
end

local function plan_launch(self, test)
    local seed = schedule.seed_of(test.seed, self.case)
    local _ <close> = random.seed_automatically(seed)
    local input = fillings.maker(self.case.inputs, seed, self.recipes)
    local given = table.pack(test.launch(tables.merged(self.case.sizes), input))
    if given[1] then
        self.arguments = table.pack(table.unpack(given, 2, given.n))
        self.plan = test.plan(table.unpack(given, 1, given.n))
    end
end

local function run_check(self, seconds)
    local plan = self.plan
    local config = tables.merged(plan.config, { timeout = plan.config.timeout or seconds })
    check.prepare(plan.kernel)
    local started = native.clock()
    self.report = check.run(tables.merged(plan, { config = config }))
    self.seconds = native.clock() - started
    weigh(self, config)
end

local function blame(self, raised)
    local kind = errors.is_error(raised) and raised.kind
    if kind == "device" and raised.message:find("^out of .*memory") then
        self.status, self.excuse = "unjudged", "sizes that are too large for memory, first %s"
    elseif kind == "timeout" and self.plan then
        self.status, self.error = "stopped", raised
    elseif kind == "interrupted" or (self.plan and kind ~= "argument") then
        error(raised, 0)
    elseif
        kind == "argument"
        and not self.plan
        and next(self.recipes)
        and self.case.inputs:find("large")
    then
        self.status = "unjudged" -- such as a reference that does not fit its type
        self.excuse = "large inputs, for which the launch could not be made, first at %s: "
            .. raised.message:gsub("%%", "%%%%")
    else
        local text = self.arguments and "test: the launch for %s does not fit the kernel: %s"
            or "test: the launch for %s could not be made, so the kernel is not to blame: %s"
        text = text:format(ranges.describe(self.case.sizes), raised)
        self.status, self.error = "broken", errors.new(kind or "argument", text)
        self.error.sizes = self.case.sizes
    end
end

---@param test gridsh.TestSetup
---@param case gridsh.TestCase
---@param seconds number that the kernel may run for, unless the launch has a `timeout`
---@return gridsh.TestRun
function one_run.make(test, case, seconds)
    local self = { case = case, recipes = {}, status = "skipped" }
    local succeeded, raised = pcall(function()
        plan_launch(self, test)
        if self.plan then
            run_check(self, seconds)
        end
    end)
    if not succeeded then
        blame(self, raised)
    end
    return self
end

local Endless = { result_type = "check" }

function Endless:__tostring()
    return format.paragraph("timeout: ", self.findings[1].message)
end

---Counts a run that had to be stopped as a failure, with a report of that one finding.
---@param stopped gridsh.TestRun
function one_run.fail_as_endless(stopped)
    local raised = assert(stopped.error)
    local found = { kind = "timeout", message = raised.message, line = raised.line, count = 1 }
    local kernel = assert(stopped.plan).kernel
    found.file, found.causes = found.line and (kernel.file or kernel.recipe.source_name), {}
    stopped.status = "failed"
    stopped.report = setmetatable({ ok = false, findings = { found }, unjudged = {} }, Endless)
end

return one_run
