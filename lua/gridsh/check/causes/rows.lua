-- Causes of an inner index that is outside its row, such as the x of tile[y][x].
local edits = require "gridsh.cxx.edits"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local storage = require "gridsh.check.causes.storage"

local rows = {}

local count = format.count

---The bad indices of one line, and the array whose rows they leave.
---@class gridsh.Overrun
---@field rows string "a row of `tile`"
---@field extent integer
---@field item_bytes integer
---@field lowest integer
---@field highest integer

---@return gridsh.Overrun? overrun nil if the line has rows of several lengths
local function overrun_of(plan, record)
    local first = record.subscripts[1]
    local in_source = plan.kernel.unit.subscripts[first.number]
    local overrun = { extent = first.extent, item_bytes = first.item_bytes }
    overrun.lowest, overrun.highest = first.index, first.index
    overrun.rows = in_source.row:find("]$")
            and in_source.name
            and ("a row of `%s`"):format(in_source.name)
        or ("`%s`"):format(in_source.row)
    for _, subscript in ipairs(record.subscripts) do
        if subscript.extent ~= first.extent or subscript.item_bytes ~= first.item_bytes then
            return nil
        end
        overrun.lowest = math.min(overrun.lowest, subscript.indices[1])
        overrun.highest = math.max(overrun.highest, subscript.indices[2])
    end
    return overrun
end

---@return gridsh.Cause?
local function declared_x_first(plan, layout, overrun)
    local row = layout and layout.item
    local is_matrix = row and row.count == overrun.extent and not row.item.item
    if not is_matrix or overrun.lowest < 0 or overrun.highest >= layout.count then
        return nil
    end
    local text = "`%s` is declared [%d][%d], but its last index runs to %s. An array is declared "
        .. "with its rows first and x last: make it [%d][%d]."
    local outer, inner, highest = layout.count, row.count, count(overrun.highest)
    local cause = finding.cause("swapped", text, layout.name, outer, inner, highest, inner, outer)
    cause.source = edits.swap_extents(plan.kernel.recipe.source, layout.name)
    return cause.source and cause or nil
end

---The axis of threadIdx that moves the index on by one.
local function axis_of_index(sites, overrun)
    for _, at in ipairs(sites) do
        for axis = 1, at.model and 3 or 0 do
            if math.abs(at.model.slopes[axis] or 0) == overrun.item_bytes then
                return axis
            end
        end
    end
end

---@return gridsh.Cause?
local function shorter_than_block(plan, sites, overrun)
    local axis = overrun.lowest == overrun.extent and axis_of_index(sites, overrun)
    local threads = axis and plan.geometry.block[axis]
    if not threads or threads <= overrun.extent or overrun.highest + 1 ~= threads then
        return nil
    end
    local text = "the block has %s in %s, and %s only %s: make their sizes agree."
    local needed, room =
        format.counted(threads, "thread"), format.counted(overrun.extent, "element")
    return finding.cause("tile-too-small", text, needed, geometry.AXES[axis], overrun.rows, room)
end

---@return gridsh.Cause?
local function one_beyond(overrun)
    local last = count(overrun.extent - 1)
    if overrun.lowest ~= overrun.highest then
        local is_both_ends = overrun.lowest == -1 and overrun.highest == overrun.extent
        local text = "the index runs from -1 to %s, one past each end of %s, which has 0 to %s. Skip "
            .. "the edge, or add a border to the array."
        return is_both_ends
                and finding.cause("edge", text, count(overrun.extent), overrun.rows, last)
            or nil
    elseif overrun.lowest == overrun.extent or overrun.lowest == -1 then
        local text =
            "only index %s is outside, and %s has 0 to %s: an index or a size is off by one."
        return finding.cause("off-by-one", text, count(overrun.lowest), overrun.rows, last)
    end
end

---A row with an element for each thread, but too few for the border that the threads also store.
---@return gridsh.Cause?
local function lacks_halo(plan, sites, overrun)
    local axis = overrun.lowest == overrun.extent and axis_of_index(sites, overrun)
    local is_stored = lists.any(sites, function(at)
        return at.trace.writes
    end)
    if not axis or not is_stored or overrun.highest >= 2 * plan.geometry.block[axis] then
        return nil
    end
    local text =
        "the index runs to %s, but %s has only %s. Unless the index is wrong, make room for %s."
    local room, needed = format.counted(overrun.extent, "element"), count(overrun.highest + 1)
    return finding.cause("tile-too-small", text, count(overrun.highest), overrun.rows, room, needed)
end

---@param plan gridsh.Plan
---@param found gridsh.Finding
---@param record gridsh.RuntimeRecord with `subscripts`
---@param sites gridsh.Site[] of its line and its array
---@return gridsh.Cause?
function rows.explain(plan, found, record, sites)
    for _, at in ipairs(sites) do
        local by_block = storage.indexed_by_block(at)
        if by_block then
            return by_block
        end
    end
    local overrun = overrun_of(plan, record)
    if not overrun then
        return nil
    end
    local plain = shorter_than_block(plan, sites, overrun)
        or one_beyond(overrun)
        or lacks_halo(plan, sites, overrun)
    local swapped = declared_x_first(plan, found.memory.layout, overrun)
    if swapped then
        swapped.otherwise = plain
    end
    return swapped or plain
end

return rows
