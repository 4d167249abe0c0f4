-- More runs for a kernel that reads gridDim. In a grid that grows with the sizes, a loop that steps by
-- the grid never turns twice.
local covering = require "gridsh.check.sweep.covering"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local grid_loops = require "gridsh.launch.grid_loops"
local grid_rules = require "gridsh.shell.commands.testing.grid_rules"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"
local outcome = require "gridsh.check.sweep.outcome"
local remake = require "gridsh.shell.commands.testing.remake"
local sweep = require "gridsh.check.sweep"
local tables = require "gridsh.util.tables"

local small_grid = {}

-- A loop should turn this often at the largest size, and the extra runs get this share of the budget.
local TURNS, SHARE = 3, 0.25

---Blocks that cover the sizes. A fixed count does not say what it covers, so the largest size serves.
local function blocks_needed(read, axis, values)
    local rule, largest = read.rules[axis], 1
    if rule.quantity[1] then
        return grid_rules.blocks(rule, values)
    end
    for _, value in pairs(values) do
        largest = math.max(largest, value)
    end
    return integers.divide_up(largest, read.plan.geometry.block[axis])
end

---The typed count of blocks, or fewer if the sizes would not outgrow it.
---@return table<integer, integer> most by axis, where that is fewer than some run has had
local function most_blocks(read, spans)
    local highs, most = {}, {}
    for name, span in pairs(spans) do
        highs[name] = span[2]
    end
    local launch, reads = read.plan.geometry, read.plan.kernel.reads
    for axis, rule in ipairs(read.rules or {}) do
        local needed = blocks_needed(read, axis, highs)
        local had = math.min(grid_rules.blocks(rule, highs), needed)
        local count = math.min(launch.grid[axis], math.max(needed // TURNS, 1))
        most[axis] = reads.gridDim[axis] and reads.blockIdx[axis] and count < had and count or nil
    end
    return most
end

local function run(command, sizes, most)
    local read, options = command.read, command.options
    local rules = {}
    for axis, rule in ipairs(read.rules) do
        rules[axis] = tables.merged(rule, { most = most[axis] })
    end
    local launch = remake.launch(read, tables.merged(command.how, { rules = rules }))
    return sweep.run(command.subject, {
        sizes = sizes,
        seed = options.seed,
        runs = math.ceil(SHARE * (options.runs or sweep.DEFAULT_RUNS)),
        seconds = SHARE * (options.seconds or sweep.DEFAULT_SECONDS),
        launch = function(values, input)
            local is_smaller = lists.any(lists.sorted_keys(most), function(axis)
                return blocks_needed(read, axis, values) > most[axis]
            end)
            if is_smaller then
                return launch(values, input)
            end
        end,
    })
end

---@param command gridsh.TestCommand
---@param sizes table the ranges
---@param passed gridsh.TestResult of the grid that follows the sizes
---@return gridsh.TestResult
function small_grid.try(command, sizes, passed)
    local most, kernel = most_blocks(command.read, passed.sizes), command.read.plan.kernel
    local axes = lists.sorted_keys(most)
    if not axes[1] then
        return passed
    end
    local limit = format.list(lists.map(axes, function(axis)
        return ("grid.%s at most %d"):format(geometry.AXES[axis], most[axis])
    end))
    local has_loops = lists.all(axes, function(axis)
        return grid_loops.has_one(kernel, axis)
    end)
    local problem, result = errors.attempt({ interrupted = true }, run, command, sizes, most)
    if problem or result.runs == 0 then
        local text = "a smaller grid, since no run with %s could be made"
        table.insert(passed.unjudged, text:format(limit))
    elseif result.ok then
        passed.unjudged = lists.filter(passed.unjudged, function(note)
            return note ~= covering.SECOND_ROUND
        end)
        local text = "The kernel reads gridDim, and it also passes %s with %s%s."
        local ending = result.is_cut_short and ", after which the time ran out" or ""
        outcome.advise(passed, text:format(format.counted(result.runs, "run"), limit, ending))
    elseif has_loops then
        outcome.remark(
            result,
            ("The kernel steps by its grid, so it also ran with %s."):format(limit)
        )
        result.runs = passed.runs + result.runs
        return result
    else
        local text = "a smaller grid. With %s the kernel does not pass, but it may not be meant to, "
            .. "since no loop was found that steps by the grid"
        table.insert(passed.unjudged, text:format(limit))
    end
    return passed
end

return small_grid
