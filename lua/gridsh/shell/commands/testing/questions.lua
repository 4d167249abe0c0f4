-- What `test` says when a launch leaves something unclear, with the lines to type instead.
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local grid_rules = require "gridsh.shell.commands.testing.grid_rules"
local library = require "gridsh.array.library"
local limits = require "gridsh.shell.commands.testing.limits"
local lists = require "gridsh.util.lists"
local literal = require "gridsh.check.sweep.literal"
local matching = require "gridsh.shell.commands.testing.matching"
local wording = require "gridsh.shell.commands.testing.wording"

local questions = {}

---@param text string what is unclear
---@param ... string lines to print below it as they are
function questions.ask(text, ...)
    errors.refuse("%s", table.concat({ format.paragraph("test: ", text), ... }, "\n"))
end

local function local_name(typed)
    local is_free = literal.is_name(typed.name) and typed.name ~= "s" and typed.name ~= "input"
    return is_free and typed.name or typed.name:gsub("[^%w_]", "_") .. "_"
end

local function spell_extents(extents)
    local texts = lists.map(extents, function(extent)
        return extent.is_blocks and "BLOCKS" or matching.spell(extent, "s.")
    end)
    return "{" .. table.concat(texts, ", ") .. "}"
end

local function spell_array(read, typed, wants_ranges)
    local start, a, extents = read.starts[typed], typed.array, spell_extents(typed.extents)
    local options = { start == "input" and wants_ranges(typed) and "low = LOW, high = HIGH" or nil }
    options[#options + 1] = typed.extents[2] and library.is_padded(a) and "pitched = true" or nil
    local rest = ('"%s"'):format(a.dtype)
        .. (options[1] and (", {%s}"):format(table.concat(options, ", ")) or "")
    if start == "empty" then
        return ("gpu.empty(%s, %s)"):format(extents, rest)
    elseif start ~= "input" then
        return ("gpu.full(%s, %s, %s)"):format(extents, literal.of(start), rest)
    end
    return ("input(%s, %s)"):format(extents, rest)
end

local function spell_meaning(meaning)
    return meaning.array and local_name(meaning) or matching.spell({ meaning, factor = 1 }, "s.")
end

local function in_launch_function(read, text)
    return wording.rename(text, function(name)
        return read.bound[name] and spell_meaning(read.bound[name])
    end)
end

local function spell_config(read)
    local launch, settings, items = read.plan.geometry, read.wording.settings, {}
    if read.plan.config.grid ~= nil then
        local rules = read.rules or grid_rules.infer(read.plan, read.sizes, read.arrays)
        items[1] = "grid = " .. grid_rules.spell(rules, "s.")
    elseif read.plan.config.over ~= nil then
        items[1] = "over = "
            .. (
                read.over and spell_extents(read.over)
                or in_launch_function(read, settings.over or "OVER")
            )
    end
    table.insert(items, "block = {" .. geometry.format_dim3(launch.block):sub(2, -2) .. "}")
    items[#items + 1] = launch.shared and "shared = " .. launch.shared
    if read.plan.config.expect ~= nil then
        local text = read:follows(settings.expect) and in_launch_function(read, settings.expect)
        table.insert(items, "expect = " .. (text or "REFERENCE"))
    end
    for _, key in ipairs { "defines", "rtol", "atol" } do
        items[#items + 1] = read.plan.config[key]
            and key .. " = " .. literal.of(read.plan.config[key])
    end
    return "{" .. table.concat(items, ", ") .. "}"
end

---A call of k:test that says what the reading took the launch to mean. Capitals are left to fill in.
---@param read gridsh.Reading
---@param callee string
---@param options table those of the command, which the call keeps
---@param wants_ranges (fun(typed: gridsh.TypedArray): boolean)?
---@return string
function questions.call(read, callee, options, wants_ranges)
    local all = read.sizes[1] and literal.of(limits.of_sizes(read, options.sizes or {}))
        or "{n = {1, 5000}}"
    for _, key in ipairs { "seed", "runs", "seconds" } do
        all = options[key] and ("%s, %s = %s"):format(all, key, literal.of(options[key])) or all
    end
    local lines = { ("%s:test{sizes = %s, launch = function(s, input)"):format(callee, all) }
    local arguments = {}
    for number = 1, #read.plan.kernel.params do
        local text = read.wording.arguments[number]
        arguments[number] = text and in_launch_function(read, text)
            or literal.of(read.given[number], function()
                return "POINTER"
            end)
    end
    local varied = lists.append(lists.append({}, read.sizes), read.arrays) --[[@as table[] ]]
    for _, each in ipairs(varied) do
        local array = each.array and spell_array(read, each, wants_ranges or function() end)
        lines[#lines + 1] = array and ("    local %s = %s"):format(local_name(each), array)
        for _, number in ipairs(each.params) do
            local is_pointer = each.array and read.given[number] ~= each.array
            arguments[number] = is_pointer and "POINTER" or spell_meaning(each)
        end
    end
    for number, pitch in pairs(read.pitches) do
        arguments[number] = local_name(pitch.typed)
            .. (pitch.unit > 1 and ".pitch // " .. pitch.unit or ".pitch")
    end
    table.insert(arguments, 1, spell_config(read))
    table.insert(lines, "    return " .. table.concat(arguments, ", "))
    return table.concat(lines, "\n") .. "\nend}"
end

return questions
