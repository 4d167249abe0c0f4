-- The launch function for a typed launch: its arrays are made again, and its text is evaluated again.
local dtype = require "gridsh.util.dtype"
local errors = require "gridsh.util.errors"
local geometry = require "gridsh.util.geometry"
local globals = require "gridsh.shell.globals"
local grid_rules = require "gridsh.shell.commands.testing.grid_rules"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local make = require "gridsh.array.make"
local matching = require "gridsh.shell.commands.testing.matching"
local pitches = require "gridsh.shell.commands.testing.pitches"
local tables = require "gridsh.util.tables"

local remake = {}

---@class gridsh.Remaking
---@field evaluate fun(with_expect: boolean): gridsh.Config, table the typed text's configuration and arguments
---@field rules gridsh.GridRule[]? in place of the reading's
---@field keeps_ranges boolean? inputs stay between the least and the greatest value that they had

local function range_of(a, keeps_range)
    local stats = a:stats()
    local is_float = dtype.is_float(a.dtype)
    local holds_flags = not is_float and stats.min == 0 and stats.max == 1
    if not (holds_flags or keeps_range) or not stats.min or stats.inf > 0 then
        return {}
    end
    local high = is_float and stats.max > stats.min and stats.max or stats.max + 1
    return { low = stats.min, high = high }
end

local function new_array(read, typed, extents, input, range)
    local start, a = read.starts[typed], typed.array
    local options = { pitched = #extents > 1 and library.is_padded(a) }
    if start == "empty" then
        return make.empty(extents, a.dtype, options)
    elseif start == "input" then
        return input(extents, a.dtype, tables.merged(options, range))
    end
    return make.full(extents, start, a.dtype, options)
end

local function values_of(extents, sizes, blocks)
    return lists.map(extents, function(extent)
        return extent.is_blocks and math.max(blocks, 1) or matching.value(extent, sizes)
    end)
end

local function configure(read, how, sizes, config)
    local rules = how.rules or read.rules
    config.grid = rules
            and lists.map(rules, function(rule)
                return grid_rules.blocks(rule, sizes)
            end)
        or config.grid
    config.over = read.over and values_of(read.over, sizes) or config.over
    -- gridsh would choose less than a warp for a small size, which the kernel may not expect.
    config.block = config.block or config.grid == nil and read.plan.geometry.block or nil
    return config
end

local function has_array_by_blocks(read)
    return lists.any(read.arrays, function(typed)
        return typed.extents[1].is_blocks
    end)
end

---@param read gridsh.Reading
---@param how gridsh.Remaking
---@return function launch as k:test takes it
function remake.launch(read, how)
    local range = {}
    for _, typed in ipairs(read.arrays) do
        range[typed] = read.starts[typed] == "input" and range_of(typed.array, how.keeps_ranges)
    end
    return function(sizes, input)
        if pitches.is_too_short(read.pitch_floors, sizes) then
            return nil
        end
        local made, variables = {}, {}
        local _ <close> = globals.shadow(variables)
        local function make_all(by_blocks, blocks)
            for _, typed in ipairs(read.arrays) do
                if (typed.extents[1].is_blocks or false) == by_blocks then
                    local extents = values_of(typed.extents, sizes, blocks)
                    made[typed] = new_array(read, typed, extents, input, range[typed])
                end
            end
            for name, meaning in pairs(read.bound) do
                variables[name] = made[meaning] or meaning.value and sizes[meaning.name]
            end
        end
        make_all(false)
        if has_array_by_blocks(read) then
            local grid = configure(read, how, sizes, (how.evaluate(false))).grid
            make_all(true, geometry.volume(geometry.dim3(grid or read.plan.geometry.grid, "grid")))
        end

        local config, arguments = how.evaluate(true)
        local may_recur = config.expect == nil or type(config.expect) == "number"
        if not may_recur and rawequal(config.expect, read.plan.config.expect) then
            errors.refuse("`expect` gives the same array whatever the inputs are")
        end
        for _, each in ipairs(lists.append(lists.append({}, read.sizes), read.arrays)) do
            for _, number in ipairs(each.params) do
                arguments[number] = made[each] or sizes[each.name]
            end
        end
        for number, pitch in pairs(read.pitches) do
            arguments[number] = made[pitch.typed].pitch // pitch.unit
        end
        return configure(read, how, sizes, config), table.unpack(arguments, 1, arguments.n)
    end
end

return remake
