-- The methods of a kernel.
local build = require "gridsh.build"
local choose = require "gridsh.launch.choose"
local errors = require "gridsh.errors"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local progress = require "gridsh.progress"
local timing = require "gridsh.timing"
local written = require "gridsh.array.written"

local kernel = {}

---@class gridsh.Kernel
---@field quick_geometry gridsh.Geometry? of its latest quick launch, which the next may return again
local Kernel = build.Kernel

kernel.methods = Kernel

---The result of the latest launch that was given both its grid and its block, for the prompt to
---pass over in silence.
---@type gridsh.Geometry?
kernel.last_dictated = nil

---The result of the latest launch that had something chosen for it.
---@type gridsh.Geometry?
kernel.last_chosen = nil

---@param value any
---@return boolean
function kernel.is_kernel(value)
    return getmetatable(value) == Kernel
end

---The status line would get mixed up with what a kernel prints.
local function show_progress(activity, planned)
    if not planned.kernel.prints then
        return progress.start(activity, planned.kernel.name)
    end
end

local function prepare(method, self, config)
    if getmetatable(self) ~= Kernel then
        errors.refuse("%s is a method: write k:%s(...), with a colon", method, method)
    end
    launch.check_config(config, method)
    if self.recipe.stamps then
        build.refresh_for_launch(self, config)
    end
    return config.defines ~= nil and build.with_defines(self, config.defines) or self
end

local function plan(method, self, config, ...)
    return launch.plan(prepare(method, self, config), config, ...)
end

local launch_quickly, records = native.launch_quickly, written.records

---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Geometry
function Kernel:launch(config, ...)
    if getmetatable(self) == Kernel and type(config) == "table" and config.raw then
        if self.recipe.stamps then
            build.refresh_for_launch(self, config)
        end
        local is_as_before
        if not self.unit.variables[1] then
            is_as_before = launch_quickly(self.handle, config, records, ...)
        end
        if is_as_before ~= nil then
            local used = is_as_before and self.quick_geometry or choose.geometry(self, config, {})
            self.quick_geometry, kernel.last_dictated = used, used
            return used
        end
    end
    local planned = plan("launch", self, config, ...)
    local _ <close> = show_progress("running", planned)
    local geometry = launch.run(planned)
    kernel[config.grid and config.block and "last_dictated" or "last_chosen"] = geometry
    return geometry
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Report
function Kernel:check(config, ...)
    local planned = plan("check", self, config, ...)
    local _ <close> = progress.start("checking", planned.kernel.name)
    return require("gridsh.check").run(planned)
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Timing
function Kernel:time(config, ...)
    local planned = plan("time", self, config, ...)
    local _ <close> = show_progress("timing", planned)
    return timing.of_launch(planned)
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Profile
function Kernel:profile(config, ...)
    local planned = plan("profile", self, config, ...)
    local _ <close> = progress.start("profiling", planned.kernel.name)
    return require("gridsh.profile").run(planned)
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Tuning
function Kernel:tune(config, ...)
    local subject = prepare("tune", self, config)
    local _ <close> = not subject.prints and progress.start("tuning", subject.name) or nil
    return require("gridsh.tune").run(subject, config, table.pack(...))
end

function Kernel:__call(...)
    return self:launch({}, ...)
end

function Kernel:__tostring()
    return "kernel " .. self.signature
end

return kernel
