-- Shapes: row-major extents, of rank 1 to 4.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local native = require "gridsh.native"

local shape = {}

local MAX_RANK, MAX_CHANNELS, MAX_SIZE = 4, 4, 2 ^ 52

---@param extents integer[]
---@return string "400 x 500"
function shape.format(extents)
    return table.concat(extents, " x ")
end

native.shape_metatable.__tostring = shape.format

function native.shape_metatable.__index(_, key)
    if key == 0 then
        errors.refuse(
            "shape[0]: a shape is an ordinary Lua table, which starts at 1. "
                .. "Element indices, as in a:get(0, 0), start at 0"
        )
    end
end

---@param value any a number, or a table of them
---@param owner string
---@return integer[]
function shape.check(value, owner)
    if type(value) == "number" then
        value = { value }
    elseif type(value) ~= "table" then
        expect.refuse(value, owner .. ": the shape", "a number or a table such as {400, 500}")
    end
    local rank = 0
    for _ in pairs(value) do
        rank = rank + 1
    end
    if rank < 1 or rank > MAX_RANK then
        errors.refuse("%s: a shape has 1 to %d extents, not %d", owner, MAX_RANK, rank)
    end

    local extents, size = {}, 1.0
    for axis = 1, rank do
        local what = ("%s: extent %d of the shape"):format(owner, axis)
        extents[axis] = expect.integer(value[axis], what, 1)
        size = size * extents[axis]
    end
    if size > MAX_SIZE then
        errors.refuse("%s: the shape %s is too large for any memory", owner, shape.format(extents))
    end
    return extents
end

---@param extents integer[]
---@return integer
function shape.size(extents)
    local size = 1
    for _, extent in ipairs(extents) do
        size = size * extent
    end
    return size
end

---@param a integer[]
---@param b integer[]
---@return boolean
function shape.equal(a, b)
    for axis = 1, math.max(#a, #b) do
        if a[axis] ~= b[axis] then
            return false
        end
    end
    return true
end

---@param extents integer[]
---@return boolean
function shape.is_image(extents)
    return #extents == 3 and extents[3] <= MAX_CHANNELS
end

---@param extents integer[]
---@return integer axis the last, but in an image the one before the channels
function shape.column_axis(extents)
    return shape.is_image(extents) and 2 or #extents
end

---The columns, rows and planes. An image's channels are not among them.
---@param extents integer[]
---@return integer[] xyz
function shape.xyz(extents)
    local rank = shape.column_axis(extents)
    local xyz = { extents[rank], rank > 1 and extents[rank - 1] or 1, 1 }
    for axis = 1, rank - 2 do
        xyz[3] = xyz[3] * extents[axis]
    end
    return xyz
end

---@param a gridsh.Array
---@return string "400 x 500 f32"
function shape.describe(a)
    return shape.format(a.shape) .. " " .. a.dtype
end

return shape
