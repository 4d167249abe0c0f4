-- Whether a candidate does the reference's job: it runs guarded, and what it writes is compared.
local errors = require "gridsh.errors"
local expected = require "gridsh.launch.expected"
local format = require "gridsh.format"
local guard = require "gridsh.launch.guard"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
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
        if differing > 0 then
            local elements = format.counted(differing, "element")
            return ("`%s` differs in %s; %s"):format(expectation.name, elements, diff.first)
        end
    end
end

---An output that the configuration gives no reference for has to match the first run's.
local function remember_outputs(self, plan)
    local is_given = {}
    for _, expectation in ipairs(self.expectations) do
        is_given[expectation.array] = true
    end
    for _, output in ipairs(launch.outputs(plan)) do
        self.elements[output.param] = self.maps[output.param]:sum()
        if not is_given[output.array] then
            local expectation =
                { param = output.param, array = output.array, reference = output.array:copy() }
            expectation.name = plan.kernel.params[output.param].name
            expectation.own_nans = expected.compare(expectation, self.config).count
            table.insert(self.expectations, expectation)
            table.insert(self.owned, expectation.reference)
        end
    end
end

---Runs the reference, and raises its fault if it has one.
---@param plan gridsh.Plan
---@param snapshot gridsh.Snapshot of its outputs
---@return gridsh.Judge to be closed
function judge.new(plan, snapshot)
    local self = { config = plan.config, snapshot = snapshot, maps = {}, elements = {}, owned = {} }
    self.expectations = expected.list(plan)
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
    local problem = first_difference(self)
    if problem then
        errors.raise("mismatch", "%s", problem)
    end
end

return judge
