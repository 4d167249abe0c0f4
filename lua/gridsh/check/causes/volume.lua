-- The index of a volume whose steps were taken from the wrong axes.
local format = require "gridsh.util.format"
local stride = require "gridsh.check.causes.stride"

local volume = {}

local ORDERS = { { 1, 2, 3 }, { 2, 1, 3 }, { 1, 3, 2 }, { 2, 3, 1 }, { 3, 1, 2 }, { 3, 2, 1 } }

---The terms in the order of the axes that they span. Among axes of one length, steps decide.
local function lined_up(site, terms)
    local best, most = nil, -1
    for _, order in ipairs(ORDERS) do
        local line, agreed = {}, 0
        for number, axis in ipairs(site.axes) do
            local term = terms[order[number]]
            line[#line + 1] = term.step > 0 and stride.spans(site, term, axis) and term or nil
            agreed = agreed + (term.step == axis.step and 1 or 0)
        end
        if #line == 3 and agreed > most then
            best, most = line, agreed
        end
    end
    return best
end

---Any order of the axes fills the array, as long as each step is over all the axes before it.
local function is_dense(site, terms, line)
    local step, extent_of = site.axes[1].step, {}
    for number, term in ipairs(line) do
        extent_of[term] = site.axes[number].extent
    end
    for _, term in ipairs(terms) do
        if term.step ~= step then
            return false
        end
        step = step * extent_of[term]
    end
    return true
end

---@param site gridsh.Site
---@return gridsh.Cause?
function volume.wrong_steps(site)
    local terms = site.model and not site.model.is_ragged and site:terms_of_pixels() or {}
    if #terms ~= 3 or #site.axes ~= 3 or not site:merged_axis(1, 3) then
        return nil
    end
    local line, unit = lined_up(site, terms), site.target.element_bytes
    -- Steps that are all too long or too short are a matter of channels or of bytes.
    if not line or terms[1].step ~= site.axes[1].step or is_dense(site, terms, line) then
        return nil
    end
    local walks, cures = {}, {}
    for number, axis in ipairs(site.axes) do
        local term = line[number]
        walks[number] = (number == 1 and "%s picks one of %s" or "%s one of %s"):format(
            term.name,
            format.counted(axis.extent, axis.noun)
        )
        if term.step ~= axis.step then
            local right, used = site:spell(axis.step // unit), site:spell(term.step // unit)
            table.insert(cures, ("%s by %s, not by %s"):format(term.name, right, used))
        end
    end
    local text = "{formula}, but those are not the strides of {name}, in which %s. Multiply %s."
    return site:cause("stride", text, format.list(walks), table.concat(cures, ", and "))
end

return volume
