-- The part of an array that a picture shows: the options rows, cols, plane and channel.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local region = require "gridsh.array.region"
local shape = require "gridsh.util.shape"
local tracked = require "gridsh.array.tracked"

local window = {}

---The axes before the rows.
local function outer_extents(a)
    local extents = a.shape
    return lists.slice(extents, 1, shape.column_axis(extents) - 2)
end

---@param a gridsh.Array
---@return gridsh.Window
function window.whole(a)
    local outer = outer_extents(a)
    local planes = shape.size(outer)
    return {
        width = a.width,
        height = planes * a.height,
        channels = a.channels,
        first_column = 0,
        first_row = #a.shape > 1 and 0 or nil,
        planes = planes > 1 and outer or nil,
    }
end

local function check_range(a, range, key, extent)
    if range == nil or (type(range) == "table" and next(range) == nil) then
        return { 0, extent }
    elseif type(range) ~= "table" or #range ~= 2 then
        errors.refuse("show: %s must be {first, end}, which excludes its end", key)
    end
    local first = expect.integer(range[1], "show: the start of " .. key)
    local stop = expect.integer(range[2], "show: the end of " .. key)
    if first < 0 or stop > extent then
        local template = "show: %s {%d, %d} is outside %s, whose %s are {0, %d}"
        errors.refuse(template, key, first, stop, shape.describe(a), key, extent)
    elseif first >= stop then
        errors.refuse("show: %s {%d, %d} is empty; it excludes its end", key, first, stop)
    end
    return { first, stop }
end

---A range for each outer axis.
local function check_plane(a, plane)
    local outer, ranges = outer_extents(a), {}
    local indices = type(plane) == "table" and plane or { plane }
    if plane ~= nil and #outer == 0 then
        errors.refuse("show: %s has no planes to choose from", shape.describe(a))
    elseif plane ~= nil and #indices ~= #outer then
        local wanted = #outer == 1 and "one index" or "two indices, {i, j}"
        errors.refuse("show: a plane of %s takes %s", shape.describe(a), wanted)
    end
    for axis, extent in ipairs(outer) do
        local index = plane ~= nil and expect.integer(indices[axis], "show: plane", 0, extent - 1)
        ranges[axis] = index and { index, index + 1 } or { 0, extent }
    end
    return ranges
end

local function check_channel(a, channel)
    if channel == nil then
        return { 0, a.channels }
    elseif not shape.is_image(a.shape) then
        errors.refuse("show: %s is not an image, so it has no channels", shape.describe(a))
    end
    channel = expect.integer(channel, "show: channel", 0, a.channels - 1)
    return { channel, channel + 1 }
end

---@param a gridsh.Array
---@param options table
---@return gridsh.Window part, integer[][] ranges half-open, for each axis of the array
function window.choose(a, options)
    local rows = check_range(a, options.rows, "rows", a.height)
    local columns = check_range(a, options.cols, "cols", a.width)
    local channels = check_channel(a, options.channel)
    local ranges = check_plane(a, options.plane)
    lists.append(ranges, #a.shape > 1 and { rows, columns } or { columns })
    if shape.is_image(a.shape) then
        table.insert(ranges, channels)
    end

    local part = window.whole(a)
    if options.plane ~= nil then
        part.planes = nil
    end
    part.width, part.first_column = columns[2] - columns[1], columns[1]
    part.height = shape.size(part.planes or {}) * (rows[2] - rows[1])
    part.first_row = part.first_row and rows[1]
    part.channels = channels[2] - channels[1]
    return part, ranges
end

local function copy_of(a, part, ranges)
    local box = region.part(a, ranges)
    local copy = native.allocate({ part.height, part.width * part.channels }, a.dtype)
    region.copy(region.whole(copy, box.extents), box)
    return copy
end

local function free_copies(copies)
    native.free(copies.array)
    if copies.written then
        native.free(copies.written)
    end
end

local Copies, Borrowed = { __close = free_copies }, { __close = function() end }

---The elements in the window, in an array of their own unless they are all of `a`.
---@param a gridsh.Array
---@param part gridsh.Window
---@param ranges integer[][]
---@return gridsh.Tracked from to be closed after use
function window.elements(a, part, ranges)
    local whole = tracked.of(a)
    if part.width * part.height * part.channels == a.size then
        return setmetatable(whole, Borrowed)
    end
    local written = whole.written and copy_of(whole.written, part, ranges)
    return setmetatable({ array = copy_of(a, part, ranges), written = written }, Copies)
end

---@param a gridsh.Array
---@param ranges integer[][]
---@return string? "[0:32, 5, :]"; nil if the ranges take in the whole array
function window.describe(a, ranges)
    local texts, is_whole = {}, true
    for axis, range in ipairs(ranges) do
        local length = range[2] - range[1]
        if length == a.shape[axis] then
            texts[axis] = ":"
        else
            texts[axis] = length == 1 and tostring(range[1]) or table.concat(range, ":")
            is_whole = false
        end
    end
    return not is_whole and "[" .. table.concat(texts, ", ") .. "]" or nil
end

return window
