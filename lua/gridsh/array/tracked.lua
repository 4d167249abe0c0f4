-- An array with its record of written elements, as the kernels under kernels/support/ take them.
local library = require "gridsh.array.library"
local memo = require "gridsh.util.memo"
local native = require "gridsh.native"
local reduce = require "gridsh.array.reduce"
local written = require "gridsh.array.written"

local tracked = {}

local plans = memo.new()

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

local function plan_scan(a, record)
    local width, height = library.longest_rows(a, record)
    local geometry = record and reduce.geometry(width, height)
        or reduce.pack_geometry(a.dtype, width, height)
    return { geometry = geometry, width = width, height = height, pitch = a.pitch }
end

---The launch of a kernel that reads every element, and the arguments that describe them:
---`in`, `pitch`, `written`, `written_pitch`, `width` and `height`.
---@param from gridsh.Tracked
---@param ... any further arguments
---@return gridsh.Geometry geometry which the caller must not change
---@return any ... arguments
function tracked.scan(from, ...)
    local a, record = from.array, from.written
    -- The plan is cached, because the device is idle for as long as planning takes.
    local plan = record and plan_scan(a, record) or plans(library.layout(a), plan_scan, a)
    local record_pitch = record and record.pitch or 0
    return plan.geometry,
        a,
        plan.pitch,
        record or native.null,
        record_pitch,
        plan.width,
        plan.height,
        ...
end

return tracked
