-- The memory that a finding is about: an argument's array, a variable, or none at all.
local declared = require "gridsh.launch.declared"
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local shape = require "gridsh.util.shape"
local slots = require "gridsh.launch.slots"
local words = require "gridsh.util.words"

local target = {}

---Plain data, so that a finding keeps no array alive.
---@class gridsh.Target
---@field name string as a message calls it
---@field arg string? the name of the parameter or the variable
---@field array table the fields of the gridsh.Array, without its contents; nil if there is none
---@field param integer?
---@field slot integer? of a parameter or an inner array
---@field start integer? bytes into the array at which the argument points
---@field bytes integer 0 for a null pointer, or where there is no memory
---@field element_bytes integer
---@field space string "global", "shared", "local", "const", "stack" or "none"
---@field is_dynamic boolean? extern __shared__
---@field is_scalar boolean?
---@field layout gridsh.VariableLayout? of a variable, as it was declared

local UNNAMED = {
    ["local"] = "a local variable",
    stack = "the thread's stack",
    none = "any array or variable",
}

local function of_variable(region, access_size, layout)
    local space = region.space or (region.other_array and "global") or "none"
    local name = region.name and ("`%s`"):format(region.name) or UNNAMED[space] or "a constant"
    -- Dynamic shared memory is often cut up into arrays of several types.
    local is_mixed = region.is_dynamic and access_size > 0
    local element_bytes = not is_mixed and region.element_bytes or math.max(access_size, 1)
    local item_bytes = layout and declared.element_bytes(layout)
    if not region.is_dynamic then
        element_bytes = item_bytes or element_bytes
    elseif item_bytes ~= element_bytes and not (layout and layout.item and layout.item.members) then
        layout = nil
    end
    local is_whole = region.bytes == element_bytes and not (region.is_dynamic or item_bytes)
    return {
        name = region.other_array and ("another array (%s)"):format(region.other_array) or name,
        arg = region.name,
        bytes = region.bytes,
        element_bytes = element_bytes,
        space = space,
        is_dynamic = region.is_dynamic,
        is_scalar = region.name and is_whole,
        layout = layout,
    }
end

local function of_array(name, a)
    local layout = a and { shape = { table.unpack(a.shape) } }
    for _, key in ipairs(a and { "dtype", "size", "bytes", "width", "channels", "pitch" } or {}) do
        layout[key] = a[key]
    end
    return {
        name = ("`%s`"):format(name),
        arg = name,
        array = layout,
        bytes = a and a.size // (a.width * a.channels) * a.pitch or 0,
        element_bytes = a and dtype.size[a.dtype] or 1,
        space = "global",
    }
end

---@param plan gridsh.Plan
---@param number integer
---@return gridsh.Target, gridsh.Array?
function target.of_param(plan, number)
    local argument = plan.arguments[number]
    local a = native.pointee(argument)
    local subject = of_array(plan.kernel.params[number].name, a)
    subject.param, subject.slot = number, number
    subject.start = a and native.address(argument) - native.address(a)
    return subject, a
end

---@param reached gridsh.Reached
---@param slot integer?
---@return gridsh.Target
function target.of_inner(reached, slot)
    local subject = of_array(reached.name, reached.array)
    subject.slot = slot
    return subject
end

---@param plan gridsh.Plan
---@param record gridsh.RuntimeRecord
---@param skips_layout boolean? spares a compile, where no element will be named
---@return gridsh.Target, gridsh.Array?
function target.of(plan, record, skips_layout)
    local region = record.region
    for _, reached in ipairs(region.other_array and slots.inner(plan) or {}) do
        local _, is_allocated = native.is_array(reached.array)
        if is_allocated and native.address(reached.array) == region.address then
            return target.of_inner(reached, region.slot), reached.array
        end
    end
    if region.param then
        return target.of_param(plan, region.param)
    end
    local layout = not skips_layout and declared.layout(plan.kernel, region, record.line) or nil
    return of_variable(region, record.size, layout)
end

---@param subject gridsh.Target
---@return string "`out` (81 x 81 f32)"
function target.describe(subject)
    if subject.array then
        return ("%s (%s)"):format(subject.name, shape.describe(subject.array))
    elseif subject.space == "shared" or subject.space == "const" then
        local memory = subject.space == "shared" and "shared" or "constant"
        local size = format.counted(subject.bytes, "byte")
        return ("%s (%s of %s memory)"):format(subject.name, size, memory)
    elseif subject.bytes > 0 and (subject.arg or subject.space == "local") then
        return ("%s (%s)"):format(subject.name, format.counted(subject.bytes, "byte"))
    end
    return subject.name
end

local function row_bytes(subject)
    return subject.array.width * subject.array.channels * subject.element_bytes
end

---@param subject gridsh.Target
---@param offset integer in bytes
---@return boolean
function target.is_in_padding(subject, offset)
    local is_inside = subject.array ~= nil and offset >= 0 and offset < subject.bytes
    return is_inside and offset % subject.array.pitch >= row_bytes(subject)
end

---The flat index of the element in which an access starts, not counting the padding of rows. There
---is none in that padding, in memory of unknown layout, or for an access that straddles elements.
---@param subject gridsh.Target
---@param offset integer in bytes
---@param size integer in bytes
---@return integer?
function target.element(subject, offset, size)
    local a, unit = subject.array, subject.element_bytes
    local straddles = offset % unit > 0 and offset % unit + size > unit
    local is_known = subject.is_dynamic
        or subject.bytes > 0 and (subject.arg or subject.space ~= "global")
    if straddles or not is_known or (a and offset % a.pitch >= row_bytes(subject)) then
        return nil
    end
    return (a and offset // a.pitch * row_bytes(subject) + offset % a.pitch or offset) // unit
end

---The first index is left to run past its extent, or below 0.
local function indices_at(subject, offset)
    local a = subject.array
    local row, within = offset // a.pitch, offset % a.pitch // subject.element_bytes
    local inner = shape.is_image(a.shape) and { within // a.channels, within % a.channels }
        or { within }
    local indices = {}
    for axis = #a.shape - #inner, 2, -1 do
        indices[axis], row = row % a.shape[axis], row // a.shape[axis]
    end
    indices[1] = row
    return lists.append(indices, inner)
end

---@param subject gridsh.Target
---@param offset integer in bytes
---@param size integer? the bytes of the access, if it may be to a whole struct
---@return string "element 6,561 = [81, 0]", or "`tile[0][3]`"
function target.locate(subject, offset, size)
    local part = subject.layout and declared.part_at(subject.layout, offset, size or 0)
    if part then
        return ("`%s`"):format(part)
    elseif subject.bytes == 0 and not subject.is_dynamic then
        return ("address 0x%x"):format(offset)
    elseif offset % subject.element_bytes ~= 0 then
        return "byte " .. format.count(offset)
    elseif subject.is_scalar and offset == 0 then
        return subject.name
    end
    local element = "element " .. format.count(offset // subject.element_bytes)
    if not subject.array or #subject.array.shape == 1 then
        return element
    end
    local position = words.position(indices_at(subject, offset))
    if subject.array.pitch ~= row_bytes(subject) then
        return "element " .. position
    end
    return ("%s = %s"):format(element, position)
end

---@param subject gridsh.Target
---@return integer offset in bytes
function target.last_offset(subject)
    local padding = subject.array and subject.array.pitch - row_bytes(subject) or 0
    return ((subject.bytes - padding) // subject.element_bytes - 1) * subject.element_bytes
end

return target
