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

---A size that is named as a pitch, with the sizes that were typed below it.
---@alias gridsh.PitchFloor {name: string, below: string[]}

---A pitch that is an array's extent is a size too, but rows cannot be longer than their pitch.
---@param read gridsh.Reading
---@return gridsh.PitchFloor[]
function pitches.floors(read)
    local arguments, floors = sizes.arguments(read.plan), {}
    for _, size in ipairs(read.sizes) do
        local is_pitch = lists.any(arguments, function(argument)
            return argument.measures == "pitch" and lists.contains(size.params, argument.param)
        end)
        local below = lists.filter(read.sizes, function(other)
            return other.value < size.value
        end)
        if is_pitch and below[1] then
            table.insert(floors, { name = size.name, below = lists.pluck(below, "name") })
        end
    end
    return floors
end

---@param floors gridsh.PitchFloor[]
---@param values gridsh.Sizes
---@return boolean
function pitches.is_too_short(floors, values)
    return lists.any(floors, function(floor)
        return lists.any(floor.below, function(name)
            return values[name] > values[floor.name]
        end)
    end)
end

---@param floors gridsh.PitchFloor[]
---@return string[]
function pitches.remarks(floors)
    return lists.map(floors, function(floor)
        local text = "%s is taken for a pitch, and is never less than %s."
        return text:format(floor.name, format.list(floor.below, "or"))
    end)
end

return pitches
