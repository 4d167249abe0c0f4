-- An index that agrees with its own guards, in a flat array that was made too small for it.
local flat = require "gridsh.check.flat"
local format = require "gridsh.util.format"
local model = require "gridsh.check.model"
local native = require "gridsh.native"

local allocation = {}

---The elements that the index fills from 0 with no gap, if arguments bound each of its terms.
local function elements_filled(site)
    local fitted, unit = site.model, site.target.element_bytes
    if not (flat.is_flat(site.target) and fitted and fitted.is_solid and fitted.base == 0) then
        return nil
    end
    local filled = 1
    for _, term in ipairs(fitted.terms) do
        if term.step ~= filled * unit or not site:in_arguments(term.high + 1) then
            return nil
        end
        filled = filled * model.count(term)
    end
    return filled > site.target.array.size and filled or nil
end

local function has_array_of(plan, size)
    for param in ipairs(plan.kernel.params) do
        local a = native.pointee(plan.arguments[param])
        if a and a.size == size then
            return true
        end
    end
    return false
end

---A lone size may as well be the mistake, unless another array has that many elements.
---@param site gridsh.Site
---@return gridsh.Cause?
function allocation.without_sizeof(site)
    local filled = elements_filled(site)
    if
        not filled
        or filled ~= site.target.bytes
        or not (site.model.terms[2] or has_array_of(site.plan, filled))
    then
        return nil
    end
    local text = "the kernel uses %s elements, but {name} has that many bytes, which hold only %s. "
        .. "Multiply the size of the allocation by sizeof the element."
    local held = format.count(site.target.array.size)
    return site:cause("bytes-for-elements", text, site:spell(filled), held)
end

---@param site gridsh.Site
---@return gridsh.Cause?
function allocation.too_small(site)
    local filled = elements_filled(site)
    if not filled then
        return nil
    end
    local text = "{formula}, which takes %s elements, but {name} has only %s. Make the sizes agree."
    return site:cause("wrong-size", text, site:spell(filled), format.count(site.target.array.size))
end

return allocation
