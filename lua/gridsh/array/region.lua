-- Boxes of elements within arrays: filling them, and copying between them.
local dtype = require "gridsh.util.dtype"
local library = require "gridsh.array.library"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"

local region = {}

---@class gridsh.Region
---@field array gridsh.Array
---@field offset integer of its first element, in bytes
---@field extents integer[]
---@field strides integer[] in bytes

---@param a gridsh.Array
---@param extents integer[]? another shape for the array, which must then have no padding
---@return gridsh.Region
function region.whole(a, extents)
    local strides, stride = {}, dtype.size[a.dtype]
    local pitch = not extents and a.pitch
    extents = extents or a.shape
    local column_axis = shape.column_axis(extents)
    for axis = #extents, 1, -1 do
        strides[axis] = stride
        stride = axis == column_axis and pitch or stride * extents[axis]
    end
    return { array = a, offset = 0, extents = { table.unpack(extents) }, strides = strides }
end

---@param a gridsh.Array
---@param ranges integer[][] half-open, for each axis
---@return gridsh.Region
function region.part(a, ranges)
    local box = region.whole(a)
    for axis, range in ipairs(ranges) do
        box.offset = box.offset + range[1] * box.strides[axis]
        box.extents[axis] = range[2] - range[1]
    end
    return box
end

---Merges the axes that are contiguous with each other in both regions. The innermost axis comes
---first in the result, and its elements are neighbours in memory.
local function merged_axes(to, from)
    local axes =
        { { extent = 1, to = dtype.size[to.array.dtype], from = dtype.size[from.array.dtype] } }
    for axis = #to.extents, 1, -1 do
        local inner = axes[#axes]
        local outer =
            { extent = to.extents[axis], to = to.strides[axis], from = from.strides[axis] }
        if outer.to == inner.to * inner.extent and outer.from == inner.from * inner.extent then
            inner.extent = inner.extent * outer.extent
        elseif outer.extent > 1 then
            axes[#axes + 1] = outer
        end
    end
    return axes
end

---One field of each of the three axes after the innermost.
local function outer(axes, field, default)
    local values = {}
    for i = 1, 3 do
        values[i] = axes[i + 1] and axes[i + 1][field] or default
    end
    return values
end

local function launch_for(axes)
    return library.cover(axes[1].extent, shape.size(outer(axes, "extent", 1)))
end

local function start(box)
    return native.pointer(box.array, box.offset)
end

---@param to gridsh.Region
---@param bits integer of an element
function region.fill(to, bits)
    local a = to.array
    local byte_pattern = string.pack("<i8", bits):sub(1, dtype.size[a.dtype])
    local is_one_byte = byte_pattern == byte_pattern:sub(1, 1):rep(#byte_pattern)
    if is_one_byte and shape.size(to.extents) == a.size then
        native.fill_bytes(a, bits & 0xff)
        return
    end
    local axes = merged_axes(to, to)
    library.run(
        "support/region",
        ("fill_region<%s>"):format(dtype.bits(a.dtype)),
        launch_for(axes),
        start(to),
        outer(axes, "to", 0),
        outer(axes, "extent", 1),
        axes[1].extent,
        bits
    )
end

---Converts if the types differ. The regions have the same extents, and do not overlap.
---@param to gridsh.Region
---@param from gridsh.Region
function region.copy(to, from)
    local to_type, from_type = to.array.dtype, from.array.dtype
    local axes = merged_axes(to, from)
    if to_type == from_type and #axes <= 2 then
        local row_bytes = axes[1].extent * dtype.size[to_type]
        local rows = axes[2] or { extent = 1, to = row_bytes, from = row_bytes }
        native.copy_rows(
            to.array,
            to.offset,
            rows.to,
            from.array,
            from.offset,
            rows.from,
            row_bytes,
            rows.extent
        )
        return
    end
    if to_type == from_type then
        to_type, from_type = dtype.bits(to_type), dtype.bits(from_type)
    end
    library.run(
        "support/region",
        ("copy_region<%s, %s>"):format(to_type, from_type),
        launch_for(axes),
        start(to),
        outer(axes, "to", 0),
        start(from),
        outer(axes, "from", 0),
        outer(axes, "extent", 1),
        axes[1].extent
    )
end

return region
