-- Whether a candidate does the reference's job: it runs guarded, and what it writes is compared.
local errors = require "gridsh.errors"
local expected = require "gridsh.launch.expected"
local format = require "gridsh.format"
local guard = require "gridsh.launch.guard"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local variable = require "gridsh.variable"
local written = require "gridsh.array.written"

local judge = {}

-- A candidate that takes this many times the reference's time, and over a second, may be endless.
local PATIENCE = 200

---@class gridsh.Judge
---@field config gridsh.Config
---@field snapshot gridsh.Snapshot
---@field maps table<integer, gridsh.Array> by parameter
---@field expectations gridsh.Expectation[]
---@field elements table<integer, integer> by parameter: how many the reference wrote
---@field variables table<gridsh.Variable, gridsh.Expectation>
---@field timeout number?
---@field owned gridsh.Array[]
local Judge = {}
Judge.__index = Judge

local function run(self, plan)
    self.snapshot:restore()
    for _, map in pairs(self.maps) do
        native.fill_bytes(map, 0)
    end
    plan.config.timeout = plan.config.timeout or self.timeout
    return select(2, guard.run(plan, self.maps))
end

local function first_difference(self)
    for _, expectation in ipairs(self.expectations) do
        local diff = expected.compare(expectation, self.config)
        local differing = diff.count - (expectation.own_nans or 0)
        if differing > 0 and not expectation.is_skipped then
            local elements = format.counted(differing, "element")
            return ("`%s` differs in %s; %s"):format(expectation.name, elements, diff.first)
        end
    end
end

local function remember(self, name, a)
    local expectation = { name = name, array = a, reference = a:copy() }
    table.insert(self.owned, expectation.reference)
    expectation.own_nans = expected.compare(expectation, self.config).count
    table.insert(self.expectations, expectation)
    return expectation
end

---An output that the configuration gives no reference for has to match the first run's.
local function remember_outputs(self, plan)
    local is_known = {}
    for _, expectation in ipairs(self.expectations) do
        is_known[expectation.array] = true
    end
    for _, each in ipairs(launch.writable_arrays(plan)) do
        if not is_known[each.array] then
            remember(self, each.name, each.array)
        end
    end
    for number, map in pairs(self.maps) do
        self.elements[number] = map:sum()
    end
end

local function remember_variables(self, plan)
    for _, each in ipairs(variable.all(plan.kernel.recipe.state, plan.kernel.unit)) do
        if not each.holdings[each.symbol].declared.is_constant then
            local value = each:copy()
            table.insert(self.owned, value)
            self.variables[each] = remember(self, each.name, value)
        end
    end
end

---A variable whose size follows a define cannot be compared, and is passed over.
local function fetch_variables(self)
    for each, expectation in pairs(self.variables) do
        expectation.is_skipped = each.bytes ~= expectation.array.bytes
        if not expectation.is_skipped then
            each.holdings[each.symbol].unit.handle:copy(each.symbol, 0, expectation.array, true)
        end
    end
end

local function is_all_zero(self)
    for _, expectation in ipairs(self.expectations) do
        local stats = expectation.reference:stats()
        if stats.min ~= 0 or stats.max ~= 0 then
            return false
        end
    end
    return true
end

---Runs the reference, and raises its fault if it has one.
---@param plan gridsh.Plan
---@param snapshot gridsh.Snapshot of its outputs
---@return gridsh.Judge to be closed
function judge.new(plan, snapshot)
    local self = { config = plan.config, snapshot = snapshot, maps = {}, elements = {}, owned = {} }
    self.expectations, self.variables = expected.list(plan), {}
    for _, output in ipairs(launch.outputs(plan)) do
        self.maps[output.param] = written.new_map(output.array)
        table.insert(self.owned, self.maps[output.param])
    end
    self.timeout = math.max(PATIENCE * run(self, plan) / 1000, 1)
    local problem = first_difference(self)
    if problem then
        errors.raise("mismatch", "tune: the launch as given is not what was expected: %s", problem)
    end
    remember_outputs(self, plan)
    remember_variables(self, plan)
    if is_all_zero(self) then
        local text = "%s gives nothing but zeros here, so a candidate that computes wrongly may "
            .. "pass. Tune with real data, or gpu.rand."
        errors.warn(text, plan.kernel.name)
    end
    return setmetatable(self, Judge)
end

function Judge:__close()
    for _, a in ipairs(self.owned) do
        a:free()
    end
end

---Raises an error that says why, unless the candidate does the job. Comparing values is not enough,
---since an output may hold the right ones from an earlier launch.
---@param plan gridsh.Plan
function Judge:try(plan)
    run(self, plan)
    for number, wanted in pairs(self.elements) do
        local elements = self.maps[number]:sum() --[[@as integer]]
        if elements ~= wanted then
            local text = "it writes %s of `%s`, and the reference %s"
            local name = plan.kernel.params[number].name
            errors.raise(
                "mismatch",
                text,
                format.counted(elements, "element"),
                name,
                format.count(wanted)
            )
        end
    end
    fetch_variables(self)
    local problem = first_difference(self)
    if problem then
        errors.raise("mismatch", "%s", problem)
    end
end

return judge
