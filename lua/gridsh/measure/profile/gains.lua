-- How many times faster a cure would make a launch: its estimate, against that of the same launch with
-- the cure's effect on what it asks of the card.
local estimate = require "gridsh.measure.estimate"
local forecast = require "gridsh.measure.estimate.forecast"
local set_of = require "gridsh.util.set_of"
local tables = require "gridsh.util.tables"
local timing = require "gridsh.measure.timing"

local gains = {}

---Changes its argument to what the cured launch would ask.
---@alias gridsh.Effect fun(demand: gridsh.Demand)

---@class gridsh.Gains
---@field basis gridsh.Basis
---@field growth integer 1, unless the launch is too small to show a gain and so is judged enlarged
---@field before gridsh.Forecast of the launch as it is judged
local Gains = {}
Gains.__index = Gains

-- An enlarged launch has this many waves of blocks.
local WAVES = 16
-- The fields of a demand that do not grow with the grid.
local PER_BLOCK = set_of "threads warps resident shared_bytes l2_misses code_size"

local function copy_of(demand, growth)
    local copy = tables.merged(demand, { path = tables.merged(demand.path) })
    for field, value in pairs(demand) do
        if type(value) == "number" and not PER_BLOCK[field] then
            copy[field] = value * growth
        end
    end
    return copy
end

---@param basis gridsh.Basis
---@return gridsh.Gains
function gains.new(basis)
    local demand, card = basis.demand, basis.card
    local is_tiny = forecast.of(demand, card).ms < timing.TINY_MS
    local growth = is_tiny
            and math.ceil(WAVES * demand.resident * card.multiprocessors / demand.blocks)
        or 1
    local before = forecast.of(copy_of(demand, growth), card)
    return setmetatable({ basis = basis, growth = growth, before = before }, Gains)
end

---@param effect gridsh.Effect
---@param is_about_size boolean? whether the cure is of the launch's size, which then has to stay
---@return number
function Gains:of_effect(effect, is_about_size)
    local demand, card = self.basis.demand, self.basis.card
    local cured = copy_of(demand, is_about_size and 1 or self.growth)
    effect(cured)
    cured.longest_path = tables.merged(cured.longest_path)
    for field, before in pairs(demand.path) do
        cured.longest_path[field] = cured.longest_path[field]
            * (before > 0 and cured.path[field] / before or 1)
    end
    local before = is_about_size and forecast.of(demand, card) or self.before
    return before.ms / forecast.of(cured, card).ms
end

---@param plan gridsh.Plan with a cure that has been tried
---@return number? gain
function Gains:of_plan(plan)
    local basis = estimate.attempt_basis(plan)
    if basis then
        return self.before.ms / forecast.of(copy_of(basis.demand, self.growth), basis.card).ms
    end
end

---@param demand gridsh.Demand|gridsh.Delay
---@param fields string their names
---@param factor number
function gains.scale(demand, fields, factor)
    for field in fields:gmatch("%S+") do
        demand[field] = demand[field] * factor
    end
end

gains.INSTRUCTIONS = "issue fp32 fp64 fp16 integer multiply special convert64"
gains.DELAYS = "cycles loads misses"

return gains
