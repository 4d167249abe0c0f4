-- How far the sizes of a typed launch range, where the user has not said.
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local literal = require "gridsh.check.sweep.literal"
local sizes = require "gridsh.check.sizes"

local limits = {}

-- By how many sizes multiply in one array: the usual high end, and how far a typed size may raise it.
local USUAL_HIGH, HIGHEST = { 5000, 300, 40 }, { 1 << 20, 512, 64 }
-- gridsh takes a last extent below this for an image's channels, when it chooses a grid.
local LEAST_DEPTH = 5

---@param read gridsh.Reading
---@return boolean
function limits.has_one_block(read)
    return not lists.contains(read.plan.kernel.reads.blockIdx, true)
end

local function high_end(read, size)
    local degree, settings = math.min(read:degree(), #USUAL_HIGH), read.wording.settings
    local threads = geometry.volume(read.plan.geometry.block)
    if read:follows(settings.block) or read:follows(settings.shared) then
        return size.value -- a larger block, or more shared memory, may not be had
    elseif limits.has_one_block(read) then
        return degree == 1 and not read.sizes[2] and math.max(size.value, threads) or size.value
    end
    return math.max(USUAL_HIGH[degree], math.min(size.value, HIGHEST[degree]))
end

local function range_of(read, size)
    local range = { 1, high_end(read, size) }
    for _, typed in ipairs(read.arrays) do
        local last = typed.extents[#typed.extents]
        local components = sizes.components(read.plan, { param = typed.params[1] } --[[@as any]])
        if last[#last] == size and last.factor % components ~= 0 then
            range[1], range.multiple = components, components
        elseif last[1] == size and #typed.extents == 3 and read.plan.config.grid == nil then
            range[1] = math.min(LEAST_DEPTH, size.value)
        end
    end
    return range
end

---@param read gridsh.Reading
---@param given table the ranges that the user gave, by name
---@return table sizes as k:test takes them
function limits.of_sizes(read, given)
    local all = {}
    for _, size in ipairs(read.sizes) do
        all[size.name] = given[size.name] or range_of(read, size)
    end
    return all
end

---@param all table as from `of_sizes`
---@return string option such as "sizes={n = {1, 5000}}"
function limits.spell(all)
    return "sizes=" .. literal.of(all)
end

return limits
