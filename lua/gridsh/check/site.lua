-- A site is one load, store or atomic in the kernel, with all that is known for explaining it: the
-- trace of its addresses, the model fitted to the trace, and the axes of the array.
local faults = require "gridsh.launch.faults"
local finding = require "gridsh.launch.finding"
local format = require "gridsh.util.format"
local geometry = require "gridsh.util.geometry"
local lists = require "gridsh.util.lists"
local message = require "gridsh.launch.message"
local model = require "gridsh.check.model"
local shape = require "gridsh.util.shape"
local sizes = require "gridsh.check.sizes"
local target = require "gridsh.launch.target"

local site = {}

---@class gridsh.ArrayAxis
---@field noun "channel"|"column"|"row"|"plane"|"element"|"pixel"
---@field extent integer
---@field step integer bytes
---@field is_grouped boolean? it counts groups of elements

---@class gridsh.Site
---@field plan gridsh.Plan
---@field trace gridsh.RuntimeRecord
---@field target gridsh.Target
---@field verb string "reads"
---@field samples table[]
---@field model gridsh.Model?
---@field axes gridsh.ArrayAxis[] from the columns outwards; channels are not among them
---@field is_inferred boolean? the array is flat, and the axes were worked out
---@field peers gridsh.RuntimeRecord[] the traces of all the sites that use this memory
---@field is_only_write boolean? no other site writes this array
---@field channels integer elements in a pixel, or in the pointer's vector type
local Site = {}
Site.__index = Site

local MOST_CHANNELS = 4
local ABOUT_LOOP = { loop = " in round k of a loop", run = " in a grid-stride loop over i" }

---@return gridsh.SizeArgument[]
function Site:integer_arguments()
    return sizes.arguments(self.plan)
end

---Names the integer arguments that equal `value`.
---@param value integer
---@return string? "`n`"
function Site:argument_equal_to(value)
    local equal = lists.filter(self:integer_arguments(), function(argument)
        return argument.value == value
    end)
    return equal[1] and format.list(lists.pluck(equal, "name"), "or")
end

---@param old integer
---@param new integer
---@return table<integer, integer> arguments by parameter: `new` for each that equals `old`
function Site:arguments_changed(old, new)
    local changed = {}
    for _, argument in ipairs(self:integer_arguments()) do
        if argument.value == old then
            changed[argument.param] = new
        end
    end
    return changed
end

---Names the sizes of the launch that equal `value`, among those that the kernel reads.
---@param value integer
---@return string? "gridDim.x * blockDim.x, the width of the launch"
function Site:launch_size_equal_to(value)
    local launch, reads = self.plan.geometry, self.plan.kernel.reads
    for axis, measure in ipairs { "width", "height", "depth" } do
        local name = geometry.AXES[axis]
        local threads = reads.blockDim[axis] and launch.block[axis]
        local blocks = reads.gridDim[axis] and launch.grid[axis]
        if threads and blocks and threads * blocks == value and threads > 1 and blocks > 1 then
            return ("gridDim.%s * blockDim.%s, the %s of the launch"):format(name, name, measure)
        elseif threads == value then
            return "blockDim." .. name .. (blocks == value and " or gridDim." .. name or "")
        elseif blocks == value then
            return "gridDim." .. name
        end
    end
end

---@param value integer
---@return string " 96 is gridDim.x * blockDim.x, the width of the launch.", or nothing
function Site:identify(value)
    local size, argument = self:launch_size_equal_to(value), self:argument_equal_to(value)
    local names = size and argument and size .. ", and also " .. argument or size or argument
    return value > 1 and names and (" %s is %s."):format(format.count(value), names) or ""
end

local function product_equal_to(arguments, value)
    for i, first in ipairs(arguments) do
        for _, second in ipairs(lists.slice(arguments, i, #arguments)) do
            if first.value * second.value == value then
                return first.name .. " * " .. second.name
            end
        end
    end
end

---@param value integer
---@return string? "`nx` * `ny`": the argument, or the product of two, that equals `value`
function Site:in_arguments(value)
    return self:argument_equal_to(value) or product_equal_to(self:integer_arguments(), value)
end

---@param value integer
---@return string "240 (`nx` * `ny`)"
function Site:spell(value)
    local names = value > 1 and self:in_arguments(value)
    return format.count(value) .. (names and (" (%s)"):format(names) or "")
end

local function spell_term(factor, name, is_first)
    local size = math.abs(factor)
    local text = name and (size == 1 and name or size .. "*" .. name) or tostring(size)
    if is_first then
        return (factor < 0 and "-" or "") .. text
    end
    return (factor < 0 and " - " or " + ") .. text
end

---@return string "thread (x, y) writes element x + 96*y"
function Site:formula()
    local fitted, unit = assert(self.model), self.target.element_bytes
    local is_whole = fitted.base % unit == 0
    for _, term in ipairs(fitted.terms) do
        is_whole = is_whole and term.step % unit == 0
    end
    unit = is_whole and unit or 1

    local parts, indices, loop = {}, {}, ""
    for i, term in ipairs(fitted.terms) do
        parts[i] = spell_term(term.step // unit, term.name, i == 1)
        if term.role == "grid" then
            table.insert(indices, term.name)
        end
        loop = ABOUT_LOOP[term.role] or loop
    end
    if fitted.base ~= 0 or not parts[1] then
        table.insert(parts, spell_term(fitted.base // unit, nil, not parts[1]))
    end
    table.sort(indices)
    local listed = table.concat(indices, ", ")
    local thread = #indices == 0 and "a thread"
        or (#indices == 1 and "thread %s of the grid" or "thread (%s)"):format(listed)
    local noun = is_whole and "element" or "byte"
    return ("%s %s %s %s%s"):format(thread, self.verb, noun, table.concat(parts), loop)
end

---A cause whose template may hold {formula}, and {name} for the array or variable.
---@param id string
---@param template string as for string.format
---@param ... any
---@return gridsh.Cause
function Site:cause(id, template, ...)
    local parts = { formula = self.model and self:formula(), name = self.target.name }
    return finding.cause(id, template:gsub("{(%l+)}", parts), ...)
end

local function axes_of(extents, pixel_bytes, pitch)
    local nouns, axes, step = { "column", "row", "plane" }, {}, pixel_bytes
    for i, extent in ipairs(extents) do
        if extent > 1 or i == 1 then
            table.insert(axes, { noun = nouns[i], extent = extent, step = step })
        end
        step = i == 1 and pitch or step * extent
    end
    return axes
end

local function describe_axes(self)
    local subject, a = self.target, self.target.array
    local extents = a and shape.xyz(a.shape) or { subject.bytes // subject.element_bytes, 1, 1 }
    local channels, pitch = a and a.channels or 1, a and a.pitch or subject.bytes
    local components = sizes.components(self.plan, subject)
    if channels == 1 and extents[1] % components == 0 then
        channels, extents[1] = components, extents[1] // components
    end
    self.channels = channels
    self.axes = axes_of(extents, channels * subject.element_bytes, pitch)
end

---Gives a flat array the axes of the shape that it is used in.
---@param layout gridsh.FlatLayout
function Site:assume(layout)
    local pixel_bytes = layout.channels * self.target.element_bytes
    self.channels, self.is_inferred = layout.channels, true
    self.axes = axes_of(layout.extents, pixel_bytes, layout.extents[1] * pixel_bytes)
end

---@param plan gridsh.Plan
---@param trace gridsh.RuntimeRecord
---@return gridsh.Site
function site.new(plan, trace)
    local self = setmetatable({ plan = plan, trace = trace, target = target.of(plan, trace) }, Site)
    self.verb = message.VERBS[faults.access(trace)]
    self.samples = model.samples(trace, plan.geometry)
    self.model = model.fit(trace, self.samples, plan.geometry)
    if self.model and (self.model.is_ragged or plan.kernel.reads.gridDim[1]) then
        model.join_grid_stride(self.model, trace, self.samples)
    end
    describe_axes(self)
    return self
end

---The model's terms, except for a loop over the channels of a pixel.
---@return gridsh.IndexTerm[]
function Site:terms_of_pixels()
    return lists.filter(self.model.terms, function(term)
        local is_short_loop = term.role == "loop" and term.high < MOST_CHANNELS
        local walks_channels = self.channels > 1
            and is_short_loop
            and term.step == self.target.element_bytes
        return not walks_channels
    end)
end

---Whether a thread uses all of `bytes` side by side, in one access or, as unoptimised code does with
---a vector or a struct, in several.
---@param bytes integer
---@return boolean
function Site:fills(bytes)
    local own, size_at, filled = self.trace, {}, 0
    for _, peer in ipairs(self.peers) do
        local shift = peer.offsets[1] - own.offsets[1]
        local is_in_step = peer.writes == own.writes and peer.offsets[2] - own.offsets[2] == shift
        if is_in_step and math.abs(shift) < bytes and not size_at[shift] then
            size_at[shift], filled = peer.size, filled + peer.size
        end
    end
    return filled >= bytes
end

---@param step integer bytes
---@return integer? number of the axis that has this step
function Site:axis_with_step(step)
    for number, axis in ipairs(self.axes) do
        if axis.step == step then
            return number
        end
    end
end

---The axes from `first` to `last` as one, if no padding lies between them.
---@param first integer
---@param last integer
---@return gridsh.ArrayAxis?
function Site:merged_axis(first, last)
    local merged = { noun = self.axes[first].noun, step = self.axes[first].step, extent = 1 }
    for i = first, last do
        if self.axes[i].step ~= merged.step * merged.extent then
            return nil
        end
        merged.extent = merged.extent * self.axes[i].extent
    end
    if first == 1 and (last > 1 or #self.axes == 1) then
        merged.noun = self.channels > 1 and "pixel" or "element"
    end
    return merged
end

return site
