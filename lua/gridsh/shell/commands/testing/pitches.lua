-- The arguments of a typed launch that give the step from one row to the next.
local dtype = require "gridsh.util.dtype"
local format = require "gridsh.util.format"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local sizes = require "gridsh.check.sizes"

local pitches = {}

---An argument that is a padded array's pitch, over `unit`.
---@alias gridsh.TypedPitch {typed: gridsh.TypedArray, unit: integer}

---@return gridsh.TypedPitch? nil also if arrays of different widths have that pitch
local function pitch_of(value, arrays)
    local found
    for _, typed in ipairs(arrays) do
        local a = typed.array
        local unit = lists.find({ 1, dtype.size[a.dtype] }, function(bytes)
            return library.is_padded(a) and a.pitch == value * bytes
        end)
        local first = found and found.typed.array
        if unit and first and (first.width ~= a.width or first.dtype ~= a.dtype) then
            return nil
        end
        found = found or unit and { typed = typed, unit = unit }
    end
    return found
end

---@param read gridsh.Reading
---@return table<integer, gridsh.TypedPitch> by parameter
function pitches.of_padded_arrays(read)
    local found = {}
    for _, integer in ipairs(read.integers) do
        for _, number in ipairs(integer.is_used and {} or integer.params) do
            found[number] = pitch_of(integer.value, read.arrays)
        end
    end
    return found
end

---@return gridsh.TypedSize[] below the sizes that this one was typed above, if it is named as a pitch
local function sizes_below(read, size)
    local is_pitch = lists.any(sizes.arguments(read.plan), function(argument)
        return argument.measures == "pitch" and lists.contains(size.params, argument.param)
    end)
    return lists.filter(is_pitch and read.sizes or {}, function(other)
        return other.value < size.value
    end)
end

---A pitch that is an array's extent is a size too, but rows cannot be longer than their pitch.
---@param read gridsh.Reading
---@param values gridsh.Sizes
---@return boolean
function pitches.is_too_short(read, values)
    return lists.any(read.sizes, function(size)
        return lists.any(sizes_below(read, size), function(other)
            return values[other.name] > values[size.name]
        end)
    end)
end

---@param read gridsh.Reading
---@return string[] remarks on the sizes that `is_too_short` holds back
function pitches.remarks(read)
    local remarks = {}
    for _, size in ipairs(read.sizes) do
        local names = lists.pluck(sizes_below(read, size), "name")
        local text = "%s is taken for a pitch, and is never less than %s."
        remarks[#remarks + 1] = names[1] and text:format(size.name, format.list(names, "or"))
    end
    return remarks
end

return pitches
