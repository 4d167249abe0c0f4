-- An array with its record of written elements, as the kernels under kernels/support/ take them.
local library = require "gridsh.array.library"
local native = require "gridsh.native"
local reduce = require "gridsh.array.reduce"
local written = require "gridsh.array.written"

local tracked = {}

---@class gridsh.Tracked
---@field array gridsh.Array
---@field written gridsh.Array? 0 where nothing has written; nil if everything is written

---@param a gridsh.Array
---@return gridsh.Tracked
function tracked.of(a)
    return { array = a, written = written.record(a) }
end

---@param from gridsh.Tracked
---@return integer
function tracked.count_unwritten(from)
    return from.written and from.array.size - from.written:sum() --[[@as integer]] or 0
end

---The launch of a kernel that reads every element, and the arguments that describe them:
---`in`, `pitch`, `written`, `written_pitch`, `width` and `height`.
---@param from gridsh.Tracked
---@return gridsh.Geometry geometry, any[] arguments
function tracked.scan(from)
    local a, record = from.array, from.written
    local width, height = library.longest_rows(a, record)
    if record then
        return reduce.geometry(width, height), { a, a.pitch, record, record.pitch, width, height }
    end
    local geometry = reduce.pack_geometry(a.dtype, width, height)
    return geometry, { a, a.pitch, native.null, 0, width, height }
end

return tracked
