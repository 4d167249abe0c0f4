-- k:trace: one thread, line by line.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local memory = require "gridsh.explain.memory"
local replay = require "gridsh.explain.replay"
local set_of = require "gridsh.util.set_of"
local suggest = require "gridsh.util.suggest"
local thread = require "gridsh.explain.thread"
local trace_text = require "gridsh.explain.trace_text"

local trace = {}

---Plain data, which prints with its loops folded.
---@class gridsh.Trace
---@field kernel string its name
---@field geometry gridsh.Geometry
---@field block integer[]
---@field thread integer[]
---@field steps gridsh.Step[]
---@field is_cut boolean it has only the thread's first steps

local function check_position(given, extents, what)
    given = type(given) == "table" and given or { given or 0 }
    local indices = {}
    for axis, name in ipairs(geometry.AXES) do
        indices[axis] = expect.integer(given[axis] or given[name] or 0, "trace: " .. what)
    end
    if #given > 3 then
        errors.refuse("trace: a %s has at most 3 indices, and not %d", what, #given)
    end
    for axis in ipairs(geometry.AXES) do
        if indices[axis] < 0 or indices[axis] >= extents[axis] then
            local text =
                "trace: there is no %s (%s), since %s is %s. Indices count from 0, and %s comes first"
            local whole = what == "block" and "the grid" or "a block"
            errors.refuse(
                text,
                what,
                table.concat(indices, ",", 1, given[1] and math.max(#given, axis) or 3),
                whole,
                geometry.format_dim3(extents),
                "x"
            )
        end
    end
    return indices
end

local function check_names(only)
    local names = type(only) == "string" and lists.of_words((only:gsub(",", " "))) or only
    for _, name in ipairs(expect.type(names, "table", "trace: only")) do
        expect.type(name, "string", "trace: a name in `only`")
    end
    return names
end

local function check_lines(lines)
    lines = type(lines) == "table" and lines or { lines }
    local first = expect.integer(lines[1], "trace: the first of `lines`", 1)
    return first, expect.integer(lines[2] or first, "trace: the last of `lines`", first)
end

local function base_name(step)
    return step.arg or step.name and step.name:match("^[%w_]+")
end

local function refuse_unknown(run, names)
    local known =
        lists.append(lists.pluck(run.variables, "name"), lists.pluck(run.memory.stores, "name"))
    for _, name in ipairs(names) do
        if not lists.contains(known, name:match("^[%w_]*")) then
            errors.refuse(
                "trace: %s has no variable or array named %s%s",
                run.plan.kernel.name,
                name,
                suggest.aside(name, known)
            )
        end
    end
end

---@return fun(step: gridsh.Step): boolean
local function selection(run, config)
    local names = config.only ~= nil and check_names(config.only)
    local is_named = names and set_of(table.concat(names, " "))
    local first, last = 0, math.huge
    if config.lines ~= nil then
        first, last = check_lines(config.lines)
    end
    refuse_unknown(run, names or {})
    return function(step)
        local is_wanted = not is_named
            or is_named[base_name(step) or ""]
            or is_named[step.name or ""]
        return is_wanted and (step.line or 0) >= first and (step.line or 0) <= last or false
    end
end

---The compiler gives some arguments no variable of their own.
local function unset_arguments(run, steps, is_selected)
    local kernel, is_set = run.plan.kernel, {}
    for _, step in ipairs(steps) do
        if step.kind == "set" and thread.source_of[step].owner == kernel.symbol then
            is_set[step.name] = true
        end
    end
    local arguments = {}
    for _, param in ipairs(kernel.params) do
        local argument = not is_set[param.name] and thread.argument(run, param.name)
        arguments[#arguments + 1] = argument and is_selected(argument) and argument or nil
    end
    return arguments
end

---A block that may read what others wrote needs those before it to have run.
local function blocks_for(run, block)
    local store = memory.arrays(run.plan)[1]
    local alone = { first = block, last = block }
    local scan = store
        and block > 0
        and not run.handle:runs_whole_grid()
        and run.handle:find_writes({ first = 0, last = 0 }, store.array, 0)
    return scan and scan.may_communicate and { first = 0, last = block } or alone,
        scan and scan.may_communicate
end

---@param plan gridsh.Plan
---@param past gridsh.PastLaunch? if the plan has already run
---@return gridsh.Trace
function trace.of_launch(plan, past)
    local config, launch = plan.config, plan.geometry
    if config.raw then
        errors.refuse("trace: a raw launch cannot be traced; leave out `raw`")
    end
    local who = expect.options(config.who, { "block", "thread" }, "who")
    local result = { kernel = plan.kernel.name, geometry = launch }
    result.block = check_position(who.block, launch.grid, "block")
    result.thread = check_position(who.thread, launch.block, "thread")

    local run <close> = replay.open(plan, past and past.earlier)
    local is_selected = selection(run, config)
    local block = replay.number(launch.grid, result.block)
    local request = { block = block, thread = replay.number(launch.block, result.thread) }
    local blocks, may_communicate = blocks_for(run, block)
    local steps, is_cut = thread.steps(run, blocks, request)
    steps = lists.filter(steps, function(step)
        return thread.source_of[step].raw ~= "filler"
    end)
    result.steps, result.is_cut = lists.filter(steps, is_selected), is_cut

    local notes = run:with_halts(past and past.notes) or {}
    if is_cut then
        table.insert(
            notes,
            ("The thread does too much to keep. These are its first %s."):format(
                format.counted(#steps, "step")
            )
        )
    end
    if may_communicate then
        table.insert(
            notes,
            "The replay runs the blocks in order. "
                .. "In a real launch, what one block finds of the others' work may differ."
        )
    end
    return trace_text.attach(result, {
        steps = steps,
        arguments = unset_arguments(run, steps, is_selected),
        is_selected = is_selected,
        notes = notes,
        kernel = plan.kernel,
    })
end

return trace
