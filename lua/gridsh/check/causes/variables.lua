-- Causes for an index that leaves a local or a constant array. The trace of such an array may hold
-- only the accesses that went outside.
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local model = require "gridsh.check.model"
local tables = require "gridsh.util.tables"

local variables = {}

local count = format.count

---The indices that a thread's last access moves with; nil if it follows no rule. A loop that ends at
---one bound for all threads is regular only among neighbours.
local function moving_indices(site)
    local NEIGHBOURS = 8
    local ends = lists.map(site.samples, function(sample)
        return tables.merged(sample, { first = sample.last })
    end)
    local slopes = model.fit_linear(ends)
    if not slopes and site.samples[1].count > 1 then
        slopes = model.fit_linear(lists.slice(ends, 1, NEIGHBOURS))
    end
    local names = {}
    for variable, name in ipairs(model.VARIABLES) do
        names[#names + 1] = slopes and (slopes[variable] or 0) ~= 0 and name or nil
    end
    return slopes and names
end

---@param site gridsh.Site
---@return gridsh.Cause?
function variables.overrun(site)
    local subject, unit = site.target, site.target.element_bytes
    local lowest, highest = table.unpack(site.trace.offsets)
    local names = site.samples[1]
        and lowest >= 0
        and highest >= subject.bytes
        and moving_indices(site)
    if not names then
        return nil
    end
    local last, room = highest // unit, format.counted(subject.bytes // unit, "element")
    if names[1] and subject.space == "local" then
        local text = "the index follows %s, up to %s, but each thread has its own copy of this local "
            .. "array, with %s from 0. Count from 0 in every thread, or make the array __shared__ if "
            .. "the threads of a block are to fill it together."
        return site:cause("local-index", text, format.list(names), count(last), room)
    elseif names[1] then
        local text = "the index follows %s, up to %s, but {name} has only %s.%s"
        local aside = site:identify(last + 1)
        return site:cause("variable-too-small", text, format.list(names), count(last), room, aside)
    elseif site.samples[1].count > 1 then
        local text = "a loop takes the index up to %s, but the array is declared with %s.%s "
            .. "Declare it large enough, or stop the loop sooner."
        return site:cause("variable-too-small", text, count(last), room, site:identify(last + 1))
    end
end

return variables
