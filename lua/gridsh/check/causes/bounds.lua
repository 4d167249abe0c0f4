-- The guard that would hold an index inside its array, and its wording.
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"

local bounds = {}

---An early return, which suggestions.lua tries before it lets `text` stand for the cause.
---@class gridsh.GuardCure
---@field condition string? as CUDA, for the kernel's first line; nil if threads cannot return there
---@field fact string? the cause without any cure
---@field text string?
---@field is_named boolean? each bound is one of the kernel's arguments

---@param term gridsh.IndexTerm
---@return string
function bounds.as_cuda(term)
    if term.role == "grid" then
        return (("blockIdx.? * blockDim.? + threadIdx.?"):gsub("%?", geometry.AXES[term.axis]))
    end
    return term.in_cuda or term.name
end

---@param site gridsh.Site
---@param walks gridsh.AxisWalk[]
---@return gridsh.GuardCure guard against threads that are past the end of any of the axes
function bounds.early_return(site, walks)
    local tests, kernel, is_named = {}, site.plan.kernel, true
    -- Threads that fill a tile or pass values round a warp are needed, even with no element.
    if kernel.has_shared_tile or kernel.ptx:find("shfl.sync", 1, true) then
        return {}
    end
    for i, walk in ipairs(walks) do
        -- A loop may have more to do after this access.
        if walk.term.role == "loop" or walk.term.role == "tiles" then
            return {}
        end
        tests[i] = ("%s >= %d"):format(bounds.as_cuda(walk.term), walk.axis.extent)
        is_named = is_named and site:argument_equal_to(walk.axis.extent) ~= nil
    end
    return { condition = table.concat(tests, " || "), is_named = is_named }
end

---@param walks gridsh.AxisWalk[]
---@return gridsh.AxisWalk[]? overrunning nil unless bounds on them remove all bad accesses, and no more
function bounds.needed(walks)
    local needed = {}
    for _, walk in ipairs(walks) do
        local term, size = walk.term, walk.axis.extent
        if term.low + walk.shift < 0 or term.high + walk.shift >= size then
            if walk.shift ~= 0 or term.low >= size or not model.is_unguarded(term) then
                return nil
            end
            table.insert(needed, walk)
        end
    end
    table.sort(needed, function(a, b)
        return a.term.name < b.term.name
    end)
    return needed
end

---A bound that is too large looks the same as none.
local function aside_on_size(site, term)
    local suspect = lists.find(site:integer_arguments(), function(argument)
        return argument.value >= term.launched
    end)
    local aside = " If %s is meant to be that size, note that it is %s."
    return suspect and aside:format(suspect.name, format.count(suspect.value)) or ""
end

---@param site gridsh.Site
---@param needed gridsh.AxisWalk[]
---@return string around_access, string early_return two wordings of the cure
function bounds.advice(site, needed)
    local inside, outside, unnamed = {}, {}, nil
    for i, walk in ipairs(needed) do
        local argument = site:argument_equal_to(walk.axis.extent)
        local bound = argument and argument:match("[%w_]+") or walk.axis.extent
        inside[i] = ("%s < %s"):format(walk.term.name, bound)
        outside[i] = ("%s >= %s"):format(walk.term.name, bound)
        unnamed = unnamed or not (argument or walk.axis.is_grouped) and walk.term
    end
    if unnamed and unnamed.role == "block" then -- a guard would lose the last blocks' results
        local resize = "Make the array long enough for every block, or launch fewer."
        return resize, resize
    end
    local aside = unnamed and aside_on_size(site, unnamed) or ""
    local around = "Put this access under a test such as `if (%s)`.%s"
    local early = "Add a guard such as `if (%s) return;`.%s"
    return around:format(table.concat(inside, " && "), aside),
        early:format(table.concat(outside, " || "), aside)
end

return bounds
