-- Learns which elements of one input an element of the output depends on, by running a contender
-- on a copy of that input in which some elements are altered.
local altered = require "gridsh.launch.altered"
local dtype = require "gridsh.util.dtype"
local judge = require "gridsh.verify.judge"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local make = require "gridsh.array.make"
local native = require "gridsh.native"
local words = require "gridsh.util.words"
local wrong_start = require "gridsh.verify.wrong_start"

local probe = {}

---One element of the output, as one contender works it out.
---@class gridsh.Subject
---@field contender gridsh.Contender
---@field restart fun() puts the arrays as they were before the run
---@field output gridsh.Array
---@field index integer
---@field value number what the contender gave it
---@field noise number how far that may move from run to run
---@field timeout number for a run, which an altered input may make endless

---@class gridsh.InputProbe
---@field subject gridsh.Subject
---@field input gridsh.Array
---@field copy gridsh.Array
---@field marks gridsh.Array flat
local Probe = {}
Probe.__index = Probe

local NAN, HUGE = 0 / 0, { f16 = 6e4, bf16 = 1e30, f32 = 1e30, f64 = 1e30 }

---@param subject gridsh.Subject
---@param input gridsh.Array
---@param indices integer[] the elements to mark
---@return gridsh.InputProbe to be closed
function probe.new(subject, input, indices)
    local self = { subject = subject, input = input, copy = make.like(input) }
    self.marks = make.zeros(input.size, "u8")
    if indices[1] then
        local listed <close> = make.array(indices, "i64")
        local geometry = library.cover(#indices, 1)
        library.run("support/mark", "mark_listed", geometry, self.marks, listed, #indices)
    end
    return setmetatable(self, Probe)
end

function Probe:__close()
    self.copy:free()
    self.marks:free()
end

---Runs with `value` in the elements from `first` to `last` that have the mark, 0 or 1.
---@return number? result nil after a fault
function Probe:result(mark, first, last, value)
    local subject, copy = self.subject, self.copy
    subject.restart()
    wrong_start.assign(copy, self.input)
    if first <= last then
        local name, width = ("alter_marked<%s>"):format(dtype.bits(copy.dtype)), library.rows(copy)
        local bits = native.encode(copy.dtype, value)
        local arguments = { copy, copy.pitch, width, self.marks, mark, first, last + 1, bits }
        library.run(
            "support/alter",
            name,
            library.cover(last - first + 1, 1),
            table.unpack(arguments)
        )
    end
    local contender = subject.contender
    local arguments = altered.arguments(contender:plan(), { [self.input] = copy })
    local fault = judge.attempt(contender.run, contender:given(arguments), subject.timeout)
    local output = subject.output == self.input and copy or subject.output
    return not fault and output:get(table.unpack(words.indices(output.shape, subject.index))) or nil
end

local function is_as_before(self, result)
    local value = self.subject.value
    return result ~= nil
        and (
            result == value
            or math.abs(result - value + 0.0) <= self.subject.noise
            or (result ~= result and value ~= value)
        )
end

---Whether a run on the input as it is gives the same value again.
---@return boolean
function Probe:repeats()
    return is_as_before(self, self:result(0, 0, -1, 0))
end

---@param element_type string
---@return number[] values that show in a sum, a maximum, a minimum or a test
function probe.extremes(element_type)
    if dtype.is_float(element_type) then
        return { NAN, HUGE[element_type], -HUGE[element_type] }
    end
    local most = (1 << math.min(8 * dtype.size[element_type] - 1, 62)) - 1
    return dtype.is_signed(element_type) and { most, -most, 0 } or { 2 * most + 1, 0, 1 }
end

local function ignores(self, mark, first, last, values)
    return lists.all(values, function(value)
        return is_as_before(self, self:result(mark, first, last, value))
    end)
end

---Takes out the range that is nearest to an end, since most mistakes are at the ends of a loop.
local function take_outermost(ranges, least, most)
    local best, best_distance = 1, math.huge
    for i, range in ipairs(ranges) do
        local distance = math.min(range[1] - least, most - range[2])
        if distance < best_distance then
            best, best_distance = i, distance
        end
    end
    return table.unpack(table.remove(ranges, best))
end

local function add_halves(ranges, first, last)
    local middle = (first + last) // 2
    lists.append(ranges, first < last and { { first, middle }, { middle + 1, last } } or {})
end

---Which of the marked elements make no difference, whatever they hold. All of them together are
---tried even if the time is up.
---@param indices integer[] those that were marked, sorted
---@param deadline number
---@return integer[] ignored sorted
---@return boolean is_partial the time ran out
function Probe:ignored(indices, deadline)
    local ranges, ignored, values = { { 1, #indices } }, {}, probe.extremes(self.input.dtype)
    repeat
        local first, last = take_outermost(ranges, 1, #indices)
        if ignores(self, 1, indices[first], indices[last], values) then
            lists.append(ignored, lists.slice(indices, first, last))
        else
            add_halves(ranges, first, last)
        end
    until not ranges[1] or native.clock() > deadline
    table.sort(ignored)
    return ignored, ranges[1] ~= nil
end

---Values like the input's own, which a test for bad input lets through.
local function ordinary_values(input)
    local stats = input:stats()
    local least, most = stats.min or 0, stats.max or 0
    if least < most then
        return { most, least }
    end
    return dtype.is_float(input.dtype) and { most / 2 + 0.25, 2 * most + 1 } or { most ~ 1 }
end

---Which of the unmarked elements make a difference. NaN finds the suspects, but may only have sent
---the run another way. So each has to change the result alone, with an ordinary value and no fault.
---@param deadline number
---@return integer[] needed sorted
---@return boolean is_partial the time ran out, or a suspect could not be confirmed
function Probe:needed(deadline)
    self.subject.restart()
    local ordinary, last_index = ordinary_values(self.input), self.input.size - 1
    local has_nan = dtype.is_float(self.input.dtype) and self.subject.value == self.subject.value
    local ranges, needed, has_doubts = { { 0, last_index } }, {}, false
    while ranges[1] and native.clock() < deadline do
        local first, last = take_outermost(ranges, 0, last_index)
        if not ignores(self, 0, first, last, has_nan and { NAN } or ordinary) then
            local is_confirmed = first == last
                and lists.any(ordinary, function(value)
                    local result = self:result(0, first, last, value)
                    return result and not is_as_before(self, result)
                end)
            needed[#needed + 1] = is_confirmed and first or nil
            has_doubts = has_doubts or (first == last and not is_confirmed)
            add_halves(ranges, first, last)
        end
    end
    table.sort(needed)
    return needed, has_doubts or ranges[1] ~= nil
end

return probe
