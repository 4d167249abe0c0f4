-- One access in the kernel, with all that is known for explaining it: its trace, the model fitted to
-- that, and the axes of the array.
local faults = require "gridsh.check.faults"
local format = require "gridsh.format"
local geometry = require "gridsh.launch.geometry"
local model = require "gridsh.check.model"
local shape = require "gridsh.shape"
local target = require "gridsh.check.target"

local site = {}

---@class gridsh.Axis
---@field noun "channel"|"column"|"row"|"plane"|"element"|"pixel"
---@field extent integer
---@field step integer bytes

---@class gridsh.Site
---@field plan gridsh.Plan
---@field trace gridsh.RawFinding
---@field target gridsh.Target
---@field samples table[]
---@field model gridsh.Model?
---@field axes gridsh.Axis[] from the columns outwards; channels are not among them
---@field is_only_write boolean? no other site writes this array
---@field channels integer elements in a pixel, or in the pointer's vector type
local Site = {}
Site.__index = Site

local MOST_CHANNELS = 4

---@return {name: string, value: integer}[]
function Site:integer_arguments()
    local plan, found = self.plan, {}
    for i, param in ipairs(plan.kernel.params) do
        local value = plan.arguments[i]
        local is_float = param.type:find("float") or param.type:find("double")
        if type(value) == "number" and math.tointeger(value) and not is_float then
            table.insert(
                found,
                { name = ("`%s`"):format(param.name), value = math.tointeger(value) }
            )
        end
    end
    return found
end

---The integer arguments that have a value.
---@param value integer
---@return string? "`n`"
function Site:argument_equal_to(value)
    local names = {}
    for _, argument in ipairs(self:integer_arguments()) do
        names[#names + 1] = argument.value == value and argument.name or nil
    end
    return names[1] and format.list(names, "or")
end

---The sizes of the launch that have a value, and that the kernel reads.
---@param value integer
---@return string? "gridDim.x * blockDim.x, the width of the launch"
function Site:launch_size_equal_to(value)
    local launch, reads = self.plan.geometry, self.plan.kernel.reads
    for axis, measure in ipairs { "width", "height", "depth" } do
        local name, names = geometry.AXES[axis], {}
        local threads = reads.blockDim[axis] and launch.block[axis]
        local blocks = reads.gridDim[axis] and launch.grid[axis]
        if threads and blocks and threads * blocks == value and threads > 1 and blocks > 1 then
            return ("gridDim.%s * blockDim.%s, the %s of the launch"):format(name, name, measure)
        end
        names[#names + 1] = threads == value and "blockDim." .. name or nil
        names[#names + 1] = blocks == value and "gridDim." .. name or nil
        if names[1] then
            return format.list(names, "or")
        end
    end
end

---@param value integer
---@return string " 96 is gridDim.x * blockDim.x, the width of the launch.", or nothing
function Site:identify(value)
    local names = {}
    names[#names + 1] = self:launch_size_equal_to(value)
    names[#names + 1] = self:argument_equal_to(value)
    if value <= 1 or not names[1] then
        return ""
    end
    return (" %s is %s."):format(format.count(value), table.concat(names, ", and also "))
end

local function term(factor, name, is_first)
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
    for _, driver in ipairs(fitted.drivers) do
        is_whole = is_whole and driver.step % unit == 0
    end
    unit = is_whole and unit or 1

    local terms, indices, loop = {}, {}, ""
    for i, driver in ipairs(fitted.drivers) do
        terms[i] = term(driver.step // unit, driver.name, i == 1)
        indices[#indices + 1] = driver.role == "grid" and driver.name or nil
        loop = driver.role == "loop" and " in round k of a loop" or loop
    end
    if fitted.base ~= 0 or not terms[1] then
        table.insert(terms, term(fitted.base // unit, nil, not terms[1]))
    end
    table.sort(indices)
    local listed = table.concat(indices, ", ")
    local thread = #indices == 0 and "a thread"
        or (#indices == 1 and "thread %s of the grid" or "thread (%s)"):format(listed)
    local noun, verb = is_whole and "element" or "byte", faults.verb(self.trace)
    return ("%s %s %s %s%s"):format(thread, verb, noun, table.concat(terms), loop)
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

---A flat array that is indexed by two drivers has the rows that the arguments, or the guards, imply.
---@return integer? width, integer? height, integer? channels
local function implied_shape(self, size)
    local inner, outer = table.unpack(self.model.drivers)
    if inner.axis == outer.axis and not self:argument_equal_to(outer.high + 1) then
        return nil
    end
    local counts = { inner.high + 1, outer.high + 1 }
    local heights = { table.unpack(counts) }
    for _, argument in ipairs(self:integer_arguments()) do
        table.insert(heights, argument.value)
    end
    local stride = outer.step % inner.step == 0 and outer.step // inner.step
    local is_guarded = not model.is_unguarded(inner) or self:argument_equal_to(counts[1])
    local widths = { is_guarded and counts[1] or 0, stride or 0 }
    local channels = inner.step // self.target.element_bytes
    for _, width in ipairs(channels >= 1 and channels <= MOST_CHANNELS and widths or {}) do
        for _, height in ipairs(heights) do
            if width > 1 and width * height * channels == size then
                return width, height, channels
            end
        end
    end
end

local function describe_axes(self)
    local subject, a = self.target, self.target.array
    local extents = a and shape.xyz(a.shape) or { subject.bytes // subject.element_bytes, 1, 1 }
    local channels, pitch = a and a.channels or 1, a and a.pitch or subject.bytes
    local pointer = subject.param and self.plan.kernel.params[subject.param].type or ""
    local components = math.tointeger(tonumber(pointer:match("%a([234]) ?%*"))) or 1
    if channels == 1 and extents[1] % components == 0 then
        channels, extents[1] = components, extents[1] // components
    end
    if a and #a.shape == 1 and self.model and #self.model.drivers == 2 then
        local width, height, implied_channels = implied_shape(self, a.size)
        if width and implied_channels then
            extents, channels = { width, height }, implied_channels
            pitch = width * channels * subject.element_bytes
        end
    end
    self.channels = channels
    self.axes = axes_of(extents, channels * subject.element_bytes, pitch)
end

---@param plan gridsh.Plan
---@param trace gridsh.RawFinding
---@return gridsh.Site
function site.new(plan, trace)
    local self = setmetatable({ plan = plan, trace = trace, target = target.of(plan, trace) }, Site)
    self.samples = model.samples(trace, plan.geometry)
    self.model = model.fit(trace, self.samples, plan.geometry)
    describe_axes(self)
    return self
end

---The model's drivers, but for a loop over the channels of a pixel.
---@return gridsh.Driver[]
function Site:drivers_of_pixels()
    local drivers = {}
    for _, driver in ipairs(self.model.drivers) do
        local is_short_loop = driver.role == "loop" and driver.high < MOST_CHANNELS
        local walks_channels = self.channels > 1
            and is_short_loop
            and driver.step == self.target.element_bytes
        drivers[#drivers + 1] = not walks_channels and driver or nil
    end
    return drivers
end

---The axes from `first` to `last` as one, if no padding lies between them.
---@param first integer
---@param last integer
---@return gridsh.Axis?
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
