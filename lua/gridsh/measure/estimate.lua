-- k:estimate: the time that a launch would take on a card, and the resource that sets it.
local assembler = require "gridsh.compile.assembler"
local cards = require "gridsh.measure.cards"
local demand = require "gridsh.measure.estimate.demand"
local errors = require "gridsh.util.errors"
local estimate_text = require "gridsh.measure.estimate.estimate_text"
local forecast = require "gridsh.measure.estimate.forecast"
local geometry = require "gridsh.util.geometry"
local native = require "gridsh.native"

local estimate = {}

---@class gridsh.Estimate: gridsh.Forecast
---@field gpu string
---@field warm boolean
---@field from_data_sheet boolean nothing was measured on the card
---@field is_lower_bound boolean the sample had not ended when its time ran out
---@field reason string why that resource is the limit, as a sentence
---@field notes string[] on what makes the estimate less sure
---@field occupancy number
---@field registers integer?
---@field bytes number to and from the card's memory
---@field flops number

---What an estimate is worked out from, so that it can be worked out again with a change.
---@class gridsh.Basis
---@field card gridsh.Card
---@field sample gridsh.Sample
---@field resources gridsh.MachineResources?
---@field why_no_resources string?
---@field demand gridsh.Demand

-- An estimate takes at most 2 s. This leaves time to wind up.
local SECONDS, ASSEMBLING_SECONDS = 1.5, 0.7

-- CUDA 13 cannot compile for older cards, so it cannot tell if its headers have other code for them.
local OLDEST_EXACT = 75

---The effort for a caller that needs many estimates.
estimate.QUICK = 0.25

---@param plan gridsh.Plan
---@param effort number? 1 by default
---@return gridsh.Basis
function estimate.basis(plan, effort)
    local card, deadline = cards.find(plan.config.gpu), native.clock() + SECONDS
    plan.call:check_limits(plan.geometry)
    local resources, reason, lacks_instruction =
        assembler.resources(plan.kernel, card.capability, ASSEMBLING_SECONDS)
    if lacks_instruction and card.capability >= OLDEST_EXACT then
        errors.raise("bad-launch", "the %s cannot run this kernel: %s", card.name, reason)
    end
    local sample = demand.sample(plan, effort or 1, deadline)
    return {
        card = card,
        sample = sample,
        resources = resources,
        why_no_resources = reason,
        demand = demand.on_card(plan, sample, card, resources),
    }
end

local Estimate = { result_type = "estimate", __tostring = estimate_text.whole }

---@param plan gridsh.Plan
---@param basis gridsh.Basis
---@return gridsh.Estimate
function estimate.from_basis(plan, basis)
    local card, asked = basis.card, basis.demand
    local result = forecast.of(asked, card) --[[@as gridsh.Estimate]]
    result.gpu, result.from_data_sheet = card.name, not card.is_measured
    result.warm, result.is_lower_bound =
        plan.config.warm or false, basis.sample.unfinished_line ~= nil
    result.occupancy = asked.resident * asked.warps * geometry.WARP / card.max_resident_threads
    result.registers = basis.resources and basis.resources.registers
    result.bytes, result.flops = asked.memory_bytes, asked.flops
    result.reason = estimate_text.reason(result, basis)
    result.notes = estimate_text.notes(plan, basis)
    return setmetatable(result, Estimate)
end

---@param plan gridsh.Plan
---@param effort number?
---@return gridsh.Estimate
function estimate.of_launch(plan, effort)
    return estimate.from_basis(plan, estimate.basis(plan, effort))
end

local FATAL = { interrupted = true }

---As `basis`, for a caller that has a result of its own to give. A wrong name of a card is still an
---error.
---@param plan gridsh.Plan
---@param effort number?
---@return gridsh.Basis?
---@return string? reason that there is none
function estimate.attempt_basis(plan, effort)
    cards.find(plan.config.gpu)
    local failure, basis = errors.attempt(FATAL, estimate.basis, plan, effort)
    return basis, failure and failure.message
end

---As `of_launch`, but it fails as `attempt_basis` does.
---@param plan gridsh.Plan
---@param effort number?
---@return gridsh.Estimate?
---@return gridsh.Basis?
---@return string? reason that there is no estimate
function estimate.attempt(plan, effort)
    local basis, reason = estimate.attempt_basis(plan, effort)
    return basis and estimate.from_basis(plan, basis), basis, reason
end

return estimate
