-- Which elements of an `empty` array have been written. The record is dropped once all have been.
local dtype = require "gridsh.dtype"
local native = require "gridsh.native"

local written = {}

local WORTH_DROPPING = 1 << 16

-- By array: {map, has_changed, markings}. The map is made when it is first needed.
local records = setmetatable({}, { __mode = "k" })

---For a quick test of whether an array has one.
written.records = records

---Starts a record, with nothing written.
---@param a gridsh.Array
---@return gridsh.Array a
function written.track(a)
    records[a] = {}
    return a
end

---Counts every element as written.
---@param a gridsh.Array
function written.complete(a)
    local record = records[a]
    records[a] = nil
    if record and record.map then
        record.map:free()
    end
end

---@return boolean whether any array has a record
function written.any()
    return next(records) ~= nil
end

---A u8 array whose element at each offset stands for `a`'s at that offset, padding included.
---@param a gridsh.Array
---@return gridsh.Array
function written.new_map(a)
    return native.allocate(a.shape, "u8", a.pitch // dtype.size[a.dtype])
end

local function map_of(a, record)
    if not record.map then
        record.map = written.new_map(a)
        native.fill_bytes(record.map, 0)
    end
    return record.map
end

---nil if every element has been written; otherwise a map that holds 0 where nothing has.
---@param a gridsh.Array
---@return gridsh.Array?
function written.record(a)
    local record = records[a]
    if record and record.has_changed then
        record.has_changed = false
        if record.map:min() > 0 then
            written.complete(a)
            return nil
        end
    end
    return record and map_of(a, record)
end

---The map, if there is one, for a caller that will set some of it to 1.
---@param a gridsh.Array
---@return gridsh.Array?
function written.to_mark(a)
    local record = records[a]
    if not record then
        return nil
    end
    -- Marking slows a launch, so at ever longer intervals see whether anything is left to mark.
    record.markings = (record.markings or 0) + 1
    local is_due = a.size >= WORTH_DROPPING and record.markings & (record.markings - 1) == 0
    if is_due and not written.record(a) then
        return nil
    end
    local map = map_of(a, record)
    record.has_changed = true
    return map
end

return written
