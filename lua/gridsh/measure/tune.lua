-- k:tune: the candidates that do the job race each other, and the slow ones drop out early.
local build = require "gridsh.build"
local candidates = require "gridsh.tune.candidates"
local compile = require "gridsh.compile"
local counts = require "gridsh.profile.counts"
local errors = require "gridsh.errors"
local geometry = require "gridsh.launch.geometry"
local guard = require "gridsh.launch.guard"
local judge = require "gridsh.tune.judge"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local progress = require "gridsh.progress"
local report = require "gridsh.tune.report"
local sampler = require "gridsh.timing.sampler"

local tune = {}

---@class gridsh.Entrant
---@field defines table from the space
---@field block integer[]?
---@field plan gridsh.Plan? unless it was rejected
---@field reason string? why it was
---@field is_reference boolean?
---@field times number[]
---@field score number? milliseconds, or on the emulator a profile's cost
---@field was_dropped boolean?

-- Each round: the samples that it adds, and how much slower than the best an entrant may then be.
local ROUNDS = { { 1, 2.5 }, { 2, 1.4 }, { 6, 1.12 }, { 12, 1.04 }, { 30, math.huge } }
local RACE_SECONDS = 1.5
local FATAL = { interrupted = true, device = true }

---@return any result
---@return string? reason why the candidate is no good
local function attempt(work, ...)
    local failure, result = errors.attempt(FATAL, work, ...)
    if not failure then
        return result
    end
    local message = failure.message:match("error: ([^\n]*)")
        or failure.message:gsub("\n%s*%d+ |.*", "")
    message = message:gsub("\n  %l+: .*", ""):gsub("%s+", " ")
    return nil, failure.kind == "compile" and "it does not compile: " .. message or message
end

local function plan_for(kernel, config, arguments)
    local plan =
        launch.plan(kernel, compile.merged(config, {}), table.unpack(arguments, 1, arguments.n))
    plan.call:check_limits(plan.geometry)
    return plan
end

---@class gridsh.Search
---@field kernel gridsh.Kernel
---@field config gridsh.Config
---@field arguments table
---@field judge gridsh.Judge
---@field entrants gridsh.Entrant[]

local function enter(search, kernel, configs, defines, block)
    local entrant = { defines = defines, block = block, times = {} }
    for _, config in ipairs(configs) do
        local plan, reason = attempt(function()
            local planned = plan_for(kernel, config, search.arguments)
            entrant.block = planned.geometry.block
            search.judge:try(planned)
            return planned
        end)
        entrant.plan, entrant.reason = plan, not plan and (entrant.reason or reason) or nil
        if plan then
            break
        end
    end
    table.insert(search.entrants, entrant)
    progress.update(("tuning %s: %d tried"):format(kernel.name, #search.entrants))
    return entrant
end

local function enter_set(search, defines)
    local start, reason = attempt(function()
        local kernel = build.with_defines(search.kernel, defines)
        return launch.plan(
            kernel,
            search.config,
            table.unpack(search.arguments, 1, search.arguments.n)
        )
    end)
    if not start then
        table.insert(search.entrants, { defines = defines, reason = reason })
        return
    end
    local own = enter(search, start.kernel, { search.config }, defines)
    local seen = { [geometry.format_dim3(start.geometry.block)] = true }
    for _, block in ipairs(candidates.blocks(start)) do
        if not seen[geometry.format_dim3(block)] then
            seen[geometry.format_dim3(block)] = true
            enter(search, start.kernel, candidates.carry_over(start, block), defines, block)
        end
    end
    return own
end

local function survivors(field, tolerance)
    local best, kept = math.huge, {}
    for _, entrant in ipairs(field) do
        entrant.score = sampler.median(entrant.times)
        best = math.min(best, entrant.score)
    end
    for _, entrant in ipairs(field) do
        entrant.was_dropped = entrant.score > tolerance * best
        kept[#kept + 1] = not entrant.was_dropped and entrant or nil
    end
    return kept
end

---Entrants take turns, so that a change in the GPU's clocks meets them all alike.
local function race(field, snapshot, is_warm)
    local clock <close> = sampler.new(is_warm)
    local plan = field[1].plan
    local function work()
        plan.call:launch_raw(plan.geometry)
    end
    local function prepare()
        snapshot:restore()
    end
    for _, entrant in ipairs(field) do
        plan = entrant.plan
        prepare()
        work() -- the first launch loads the code
    end
    clock:warm_up(work, prepare)

    local started = native.clock()
    for number, round in ipairs(ROUNDS) do
        for _ = 1, round[1] do
            local is_late = number > 2 and native.clock() - started > RACE_SECONDS
            for _, entrant in ipairs(is_late and {} or field) do
                plan = entrant.plan
                table.insert(entrant.times, clock:take(work, prepare))
            end
        end
        field = survivors(field, round[2])
    end
end

local function count_costs(field, snapshot)
    for i, entrant in ipairs(field) do
        progress.update(
            ("tuning %s: counting %d of %d"):format(entrant.plan.kernel.name, i, #field)
        )
        snapshot:restore()
        entrant.plan.config.timeout = nil
        entrant.score = counts.take(entrant.plan).cost
    end
end

---The launch as given, with the first set of defines that allows it.
local function reference_plan(kernel, config, arguments, sets)
    local first_error
    for _, defines in ipairs(sets) do
        local failure, plan = errors.attempt(FATAL, function()
            return plan_for(build.with_defines(kernel, defines), config, arguments)
        end)
        if not failure then
            return plan, defines
        end
        first_error = first_error or failure
    end
    error(first_error, 0)
end

---A misspelt name would give equal candidates, and one of them would win by chance.
local function warn_of_idle_names(kernel, config)
    local source = kernel.recipe.source
    local may_be_used_elsewhere = source:find('#%s*include%s*"')
    for _, key in ipairs { "grid", "block", "shared" } do
        may_be_used_elsewhere = may_be_used_elsewhere or type(config[key]) == "function"
    end
    for name in pairs(not may_be_used_elsewhere and config.space or {}) do
        if not source:find(name, 1, true) then
            errors.warn("the space has %s, which the source of %s never names", name, kernel.name)
        end
    end
end

---@param kernel gridsh.Kernel
---@param config gridsh.Config
---@param arguments table packed
---@return gridsh.Tuning
function tune.run(kernel, config, arguments)
    if config.raw then
        errors.refuse("tune: every candidate has to run guarded first; leave out `raw`")
    end
    if kernel.prints then
        errors.warn("%s calls printf, which is timed too, and prints in every run", kernel.name)
    end
    local sets = candidates.define_sets(config.space)
    warn_of_idle_names(kernel, config)
    local reference, reference_set = reference_plan(kernel, config, arguments, sets)
    guard.warn_of_unused_dimension(reference)
    local snapshot <close> = launch.snapshot(reference)
    local arbiter <close> = judge.new(reference, snapshot)

    local search =
        { kernel = kernel, config = config, arguments = arguments, judge = arbiter, entrants = {} }
    for _, defines in ipairs(sets) do
        local own = enter_set(search, defines)
        if own and defines == reference_set then
            own.is_reference = true
        end
    end
    local field = {}
    for _, entrant in ipairs(search.entrants) do
        field[#field + 1] = entrant.plan and entrant or nil
        if entrant.is_reference and not entrant.plan then
            local text =
                "tune: two runs of the launch as given disagree, so `check` it for a race: %s"
            errors.raise("mismatch", text, entrant.reason)
        end
    end

    if native.device().backend == "cuda" then
        race(field, snapshot, config.warm)
    else
        count_costs(field, snapshot)
    end
    return report.new(reference.kernel, config, search.entrants)
end

return tune
