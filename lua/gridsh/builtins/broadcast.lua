-- NumPy's broadcasting, and the walk over the result that kernels/include/gridsh_map.cuh takes.
local dtype = require "gridsh.util.dtype"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local region = require "gridsh.array.region"
local shape = require "gridsh.util.shape"

local broadcast = {}

local OUTER_AXES = 3

---Shapes line up at their last axes, and an extent of 1 stretches.
---@param a integer[]
---@param b integer[]
---@return integer[]? nil if they do not fit
function broadcast.shapes(a, b)
    local rank, extents = math.max(#a, #b), {}
    for axis = 1, rank do
        local from_a, from_b = rawget(a, axis + #a - rank) or 1, rawget(b, axis + #b - rank) or 1
        if from_a ~= from_b and from_a ~= 1 and from_b ~= 1 then
            return nil
        end
        extents[axis] = math.max(from_a, from_b)
    end
    return extents
end

---@class gridsh.Walker how an array, or the counter x or y, advances along the result's axes
---@field strides integer[] for each axis of the result; 0 where it is broadcast
---@field unit integer the stride between neighbours
---@field is_array boolean?
---@field step integer? set by `plan`: 1 if it moves along a row, and 0 if not
---@field outer integer[]? set by `plan`: the strides of the outer axes, innermost first

---@param a gridsh.Array|{shape: integer[], dtype: string}
---@param rank integer of the result
---@return gridsh.Walker
function broadcast.array_walker(a, rank)
    local box, strides = region.whole(a --[[@as gridsh.Array]]), {}
    for axis = 1, rank do
        local own = axis + #box.extents - rank
        strides[axis] = (box.extents[own] or 1) > 1 and box.strides[own] or 0
    end
    return { strides = strides, unit = dtype.size[a.dtype], is_array = true }
end

---@param name "x"|"y" counts columns or rows
---@param extents integer[] of the result
---@return gridsh.Walker
function broadcast.count_walker(name, extents)
    local column_axis, strides = shape.column_axis(extents), {}
    for axis = 1, #extents do
        strides[axis] = axis == column_axis - (name == "y" and 1 or 0) and 1 or 0
    end
    return { strides = strides, unit = 1 }
end

local function can_be_a_row(walkers, axis)
    return lists.all(walkers, function(walker)
        return walker.strides[axis] == 0 or walker.strides[axis] == walker.unit
    end)
end

local function is_contiguous(walkers, axis, run)
    return lists.all(walkers, function(walker)
        return walker.strides[axis] == walker.strides[run.axis] * run.extent
    end)
end

---Merges the axes that are contiguous with each other in every walker. The first run is the row.
local function merged_runs(extents, walkers)
    local runs = {}
    for axis = #extents, 1, -1 do
        local inner = runs[#runs]
        if extents[axis] > 1 and inner and is_contiguous(walkers, axis, inner) then
            inner.extent = inner.extent * extents[axis]
        elseif extents[axis] > 1 then
            table.insert(runs, { axis = axis, extent = extents[axis] })
        end
    end
    if #runs == 0 or not can_be_a_row(walkers, runs[1].axis) then
        table.insert(runs, 1, { extent = 1 })
    end
    return runs
end

---@class gridsh.Walk
---@field width integer
---@field extents integer[] of the outer axes, innermost first
---@field axes integer how many of those are in use
---@field pack integer the columns that a thread takes
---@field rows integer the rows that a thread takes

---@param extents integer[] of the result
---@param walkers gridsh.Walker[]
---@return gridsh.Walk
function broadcast.plan(extents, walkers)
    local runs = merged_runs(extents, walkers)
    local walk = { width = runs[1].extent, extents = {}, axes = #runs - 1, pack = math.maxinteger }
    for i = 1, OUTER_AXES do
        walk.extents[i] = runs[i + 1] and runs[i + 1].extent or 1
    end

    local widest = 1
    for _, walker in ipairs(walkers) do
        walker.step = (walker.strides[runs[1].axis] or 0) > 0 and 1 or 0
        walker.outer = {}
        for i = 1, OUTER_AXES do
            walker.outer[i] = runs[i + 1] and walker.strides[runs[i + 1].axis] or 0
        end
        if walker.is_array and walker.step == 1 then
            local pack = library.pack_length(walker.unit, table.unpack(walker.outer))
            walk.pack, widest = math.min(walk.pack, pack), math.max(widest, walker.unit)
        end
    end
    walk.pack = walk.width > 1 and walk.pack or 1
    walk.rows = walk.axes > 0 and library.rows_a_thread(walk.pack * widest) or 1
    return walk
end

return broadcast
