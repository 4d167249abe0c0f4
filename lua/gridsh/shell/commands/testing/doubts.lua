-- Whether a failure of `test` may come from a wrong guess about the launch, and not from the kernel.
-- Each doubt is raised only by a failure that it could explain, so a kernel that passes is never asked about.
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local grid_rules = require "gridsh.shell.commands.testing.grid_rules"
local limits = require "gridsh.shell.commands.testing.limits"
local lists = require "gridsh.util.lists"
local matching = require "gridsh.shell.commands.testing.matching"
local one_run = require "gridsh.check.sweep.one_run"
local remake = require "gridsh.shell.commands.testing.remake"
local set_of = require "gridsh.util.set_of"
local tables = require "gridsh.util.tables"

local doubts = {}

---@class gridsh.Suspicion
---@field read gridsh.Reading
---@field how gridsh.Remaking
---@field subject gridsh.TestSubject
---@field result gridsh.TestResult which has a failure

local SECONDS, MOST_SCANNED, MOST_RIVALS = 2, 1 << 18, 6
-- An integer argument as small as this is taken for a radius or a flag, whatever the sizes are.
local SMALL = 4
local OUTSIDE_DOMAIN = set_of "out-of-bounds misaligned assert trap timeout divide-by-zero"
local RACE = set_of "race"

local function findings_of(case)
    return case.result.failure.report.findings
end

local function passes(case, changes, inputs)
    local launch = remake.launch(case.read, tables.merged(case.how, changes))
    local test = tables.merged(case.subject, { launch = launch, seed = case.result.seed })
    local failure = case.result.failure
    local same = { sizes = failure.sizes, inputs = inputs or failure.inputs or "uniform" }
    return one_run.make(test, same, SECONDS).status == "passed"
end

local function is_sorted(typed)
    local a = typed.array
    local values = a.size <= MOST_SCANNED and a:reshape(a.size):totable() or {}
    for i = 2, #values do
        if values[i] < values[i - 1] then
            return false
        end
    end
    return values[1] ~= values[#values]
end

local function names_of(arrays)
    return format.list(lists.map(arrays, function(typed)
        return ("`%s`"):format(typed.name)
    end))
end

local function inputs_of(read)
    return lists.filter(read.arrays, function(typed)
        return read.starts[typed] == "input"
    end)
end

---Whether a finding of one of these kinds is new, in that the launch as typed does not have it.
local function has_new(case, is_kind)
    local known = case.read.report and case.read.report.findings or {}
    return lists.any(findings_of(case), function(found)
        return is_kind[found.kind]
            and not lists.any(known, function(old)
                return old.kind == found.kind and old.line == found.line and old.arg == found.arg
            end)
    end)
end

local function other_inputs_pass(case)
    return passes(case, {}, "zero")
        or passes(case, {}, "uniform")
        or passes(case, { keeps_ranges = true }, "uniform")
end

local function has_repeats(typed)
    local stats = typed.array:stats()
    return stats.min and typed.array.size > 1.0 + stats.max - stats.min
end

---A bad address that comes and goes with the inputs shows that integers are indices, or have a range.
---A race may show that they have to differ, unless the typed ones do not differ either.
---@param case gridsh.Suspicion
---@return string? doubt
---@return gridsh.TypedArray[]? suspects
function doubts.about_inputs(case)
    local inputs = inputs_of(case.read)
    local whole = lists.filter(inputs, function(typed)
        return not dtype.is_float(typed.array.dtype)
    end)
    local may_be_domain = has_new(case, OUTSIDE_DOMAIN)
        or has_new(case, RACE) and (case.read.report or not lists.all(whole, has_repeats))
    if whole[1] and may_be_domain and other_inputs_pass(case) then
        local text =
            "other inputs pass at that size, so %s may hold indices, or values in a certain range"
        return text:format(names_of(whole)), whole
    end
    local sorted = lists.filter(inputs, is_sorted)
    local is_wrong_unsorted = case.result.failure.inputs == "uniform"
        and case.read.report
        and case.read.report.ok
    if sorted[1] and is_wrong_unsorted and passes(case, {}, "rising") then
        return ("sorted inputs pass at that size, so %s may have to be sorted"):format(
            names_of(sorted)
        ),
            {}
    end
end

---Floats are no indices, so their failure is shown. Still, a kernel may be meant for some of them alone.
---@param case gridsh.Suspicion
---@return string? advice
function doubts.about_range(case)
    local inputs = inputs_of(case.read)
    if inputs[1] and has_new(case, OUTSIDE_DOMAIN) and other_inputs_pass(case) then
        local text = "Other inputs pass at that size. If the values of %s are meant to lie in a range, "
            .. "give `low` and `high` to `input` in a call of `k:test`."
        return text:format(names_of(inputs))
    end
end

---@param case gridsh.Suspicion
---@return boolean whether plain inputs pass at the failure's sizes, so that the launch fits those
function doubts.is_down_to_inputs(case)
    local inputs = case.result.failure.inputs
    return inputs ~= nil and inputs ~= "uniform" and passes(case, {}, "uniform")
end

local function about_arrays(case)
    for _, typed in ipairs(case.read.arrays) do
        local may_explain = lists.all(findings_of(case), function(found)
            return found.arg == typed.name or found.kind == "mismatch"
        end)
        if typed.is_doubtful or typed.is_unmatched and may_explain then
            local text = "%s, and it is not plain how that follows from the sizes"
            return text:format(matching.describe { typed })
        end
    end
end

local function is_near_a_size(read, value)
    return lists.any(read.sizes, function(size)
        return math.abs(math.abs(value) - size.value) <= 1
            or math.abs(1 / value - size.value) <= 1.01
    end)
end

local function about_numbers(case)
    local read = case.read
    for number, param in ipairs(read.plan.kernel.params) do
        local value = read.given[number]
        local varies = read:follows(read.wording.arguments[number])
            or read.pitches[number]
            or lists.any(read.sizes, function(size)
                return lists.contains(size.params, number)
            end)
        local is_float = param.type:find("float") or param.type:find("double")
        local is_telling = type(value) == "number"
            and (is_float and is_near_a_size(read, value) or not is_float and value > SMALL)
        if is_telling and not varies then
            return ("`%s` stayed %s, and may have to follow the sizes"):format(param.name, value)
        end
    end
    for digits in (read.wording.settings.expect or ""):gmatch("%f[%w_.]%d+") do
        if tonumber(digits) > SMALL and is_near_a_size(read, tonumber(digits)) then
            return ("the %s in `expect` stayed as it is, and may be a size"):format(digits)
        end
    end
end

---Sizes that share no array, such as an input's and an output's, may be tied to each other.
local function about_ties(case)
    local sizes, is_linked = case.read.sizes, { [case.read.sizes[1]] = true }
    for _ = 1, #sizes do
        for _, typed in ipairs(case.read.arrays) do
            local own = matching.size_of(typed)
            local touches = lists.any(own, function(size)
                return is_linked[size]
            end)
            for _, size in ipairs(touches and own or {}) do
                is_linked[size] = true
            end
        end
    end
    local apart = lists.find(sizes, function(size)
        return not is_linked[size]
    end)
    return apart
        and ("`%s` and `%s` varied freely, and one may have to follow the other"):format(
            sizes[1].name,
            apart.name
        )
end

local function about_room(case)
    local read, shared = case.read, case.read.plan.geometry.shared
    local larger = lists.find(read.sizes, function(size)
        return case.result.failure.sizes[size.name] > size.value
    end)
    local overflows = lists.all(findings_of(case), function(found)
        return found.kind == "out-of-bounds" and not (found.memory and found.memory.param)
    end)
    if larger and overflows then
        local text = "the kernel's %s may be meant for no larger `%s` than %d"
        return text:format(shared and "shared memory" or "own arrays", larger.name, larger.value)
    end
end

local function about_rules(case)
    local rules, sizes = case.read.rules or {}, case.result.failure.sizes
    for axis, rule in ipairs(rules) do
        local rivals = lists.filter(rule.rivals or {}, function(rival)
            return grid_rules.blocks(rival, sizes) ~= grid_rules.blocks(rule, sizes)
        end)
        for _, rival in ipairs(lists.slice(rivals, 1, math.min(#rivals, MOST_RIVALS))) do
            local other = tables.merged(rules, { [axis] = rival })
            if passes(case, { rules = other }) then
                local text =
                    "the grid was taken to be %s, but it may be %s, which passes at that size"
                return text:format(grid_rules.spell(rules, ""), grid_rules.spell(other, ""))
            end
        end
    end
end

---@param case gridsh.Suspicion
---@return string? doubt about how the launch follows the sizes
function doubts.about_sizes(case)
    return about_arrays(case)
        or about_numbers(case)
        or about_ties(case)
        or about_room(case)
        or about_rules(case)
end

---What the typed launch divides a size by exactly. A kernel may be meant for such sizes alone.
local function exact_divisor(read, size)
    local block = read.plan.geometry.block
    if limits.has_one_block(read) then
        local is_round = size.value & size.value - 1 == 0 or lists.contains(block, size.value)
        return (is_round or size.value == geometry.volume(block)) and size.value or nil
    end
    local divisors = {}
    for _, rule in ipairs(read.rules or {}) do
        table.insert(divisors, lists.contains(rule.quantity, size) and 1 or #divisors + 1, rule.per)
    end
    return lists.find(lists.append(divisors, read.rules and {} or block), function(divisor)
        return divisor > 1 and size.value % divisor == 0
    end)
end

---@param case gridsh.Suspicion
---@param all table the ranges of the sizes
---@return table? narrowed to the multiples that the typed sizes are; nil if the failure is among those
function doubts.multiples(case, all)
    local narrowed, excludes = tables.merged(all), false
    for _, size in ipairs(case.read.sizes) do
        local divisor = exact_divisor(case.read, size)
        if divisor then
            narrowed[size.name] =
                { divisor, math.max(all[size.name][2], divisor), multiple = divisor }
            excludes = excludes or case.result.failure.sizes[size.name] % divisor ~= 0
        end
    end
    return excludes and narrowed or nil
end

return doubts
