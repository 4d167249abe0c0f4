-- The values that each size of a test may take. A range numbers its values from 1, smallest first.
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local integers = require "gridsh.util.integers"
local lists = require "gridsh.util.lists"

local ranges = {}

---@alias gridsh.Sizes table<string, integer>

---@class gridsh.SizeRange
---@field name string
---@field count integer
---@field values integer[]? if they were listed; otherwise they are `first`, `first + step`, ...
---@field first integer
---@field step integer
local Range = {}
Range.__index = Range

local LARGEST = 1 << 52
local FORMS = "{low, high}, {low, high, multiple = 16}, {values = {3, 5, 7}} or one number"

---@param place integer
---@return integer
function Range:at(place)
    return self.values and self.values[place] or self.first + (place - 1) * self.step
end

---@param value integer
---@return integer place of the last value that is not above `value`; 0 if there is none
function Range:place_of(value)
    if self.values then
        return #lists.filter(self.values, function(each)
            return each <= value
        end)
    end
    return math.max(0, math.min((value - self.first) // self.step + 1, self.count))
end

local function listed(given, what)
    local is_given = {}
    for _, value in ipairs(expect.type(given, "table", what .. ": values")) do
        is_given[expect.integer(value, what .. ": each value", 0, LARGEST)] = true
    end
    local values = lists.sorted_keys(is_given)
    if not values[1] then
        errors.refuse("%s: the list of values is empty", what)
    end
    return { values = values, count = #values }
end

local function stepped(given, what)
    local low = expect.integer(given[1], what .. ": the low end", 0, LARGEST)
    local high = expect.integer(given[2], what .. ": the high end", low, LARGEST)
    local step = expect.integer(given.multiple or 1, what .. ": multiple", 1, LARGEST)
    local first = integers.divide_up(low, step) * step
    if first > high then
        errors.refuse("%s: no multiple of %d lies from %d to %d", what, step, low, high)
    end
    return { first = first, step = step, count = (high - first) // step + 1 }
end

local function read_one(given, what)
    if type(given) == "number" then
        return listed({ given }, what)
    elseif type(given) ~= "table" then
        expect.refuse(given, what, FORMS)
    end
    local known = given.values and { "values" } or { 1, 2, "multiple" }
    for key in pairs(given) do
        if not lists.contains(known, key) then
            errors.refuse("%s must be %s", what, FORMS)
        end
    end
    return given.values and listed(given.values, what) or stepped(given, what)
end

---@param sizes any the option of that name
---@return gridsh.SizeRange[] in the order of their names
function ranges.read(sizes)
    if type(sizes) ~= "table" or next(sizes) == nil then
        expect.refuse(sizes, "test: sizes", "a table such as {n = {1, 5000}}")
    end
    for name in pairs(sizes) do
        if type(name) ~= "string" then
            errors.refuse("test: each of the sizes needs a name, as in sizes = {n = {1, 5000}}")
        end
    end
    return lists.map(lists.sorted_keys(sizes), function(name)
        local range = read_one(sizes[name], "test: the size " .. name)
        range.name = name
        return setmetatable(range, Range)
    end)
end

---@param sizes gridsh.Sizes
---@return string text such as "m = 3, n = 1,025"
function ranges.describe(sizes)
    local parts = lists.map(lists.sorted_keys(sizes), function(name)
        return ("%s = %s"):format(name, format.count(sizes[name]))
    end)
    return table.concat(parts, ", ")
end

return ranges
