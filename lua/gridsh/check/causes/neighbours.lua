-- A loop over a thread's neighbours, as in a blur or a convolution, that does not stop at the edge.
local format = require "gridsh.util.format"
local target = require "gridsh.launch.target"

local neighbours = {}

---The distance from a thread's first access to its last, if that is the same in all of them.
local function common_length(samples)
    local first = samples[1]
    local length = first.last - first.first
    for _, sample in ipairs(samples) do
        if sample.last - sample.first ~= length or sample.count ~= first.count then
            return nil
        end
    end
    return length
end

---Whether each thread has an element of its own, if its loops are left aside.
local function has_thread_for_each_element(site)
    local number = 0
    for _, term in ipairs(site.model.terms) do
        if term.role ~= "loop" then
            number = number + 1
            local axis = site.axes[number]
            if not axis or term.step ~= axis.step or term.high >= axis.extent then
                return false
            end
        end
    end
    return number == #site.axes
end

---@param site gridsh.Site
---@return gridsh.Cause?
function neighbours.over_edge(site)
    local length = site.model and common_length(site.samples)
    if not length or length <= 0 or not has_thread_for_each_element(site) then
        return nil
    end
    local before, after = -site.model.base, site.model.base + length
    local lowest, highest = table.unpack(site.trace.offsets)
    local is_at_edges = lowest >= -before and highest <= target.last_offset(site.target) + after
    -- A loop over tiles also starts at the thread's own element, but takes long steps.
    local size = site.target.element_bytes
    local is_window = (before > 0 and after > 0) or length == (site.samples[1].count - 1) * size
    local is_small = before >= 0 and after >= 0 and length <= site.target.bytes // 2
    if not (is_window and is_small and is_at_edges) then
        return nil
    end
    local back, forward = format.counted(before // size, "element"), format.count(after // size)
    local text = "each thread %s a window from %s before its own to %s after, which at the edges "
        .. "leaves {name}. Skip the neighbours that are outside, or clamp their index."
    return site:cause("edge", text, site.verb, back, forward)
end

return neighbours
