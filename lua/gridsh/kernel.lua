-- The methods of a kernel.
local build = require "gridsh.build"
local errors = require "gridsh.errors"
local launch = require "gridsh.launch"
local progress = require "gridsh.progress"
local timing = require "gridsh.timing"

local kernel = {}

---@class gridsh.Kernel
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

local function plan(method, self, config, ...)
    if getmetatable(self) ~= Kernel then
        errors.refuse("%s is a method: write k:%s(...), with a colon", method, method)
    end
    launch.check_config(config, method)
    if self.recipe.stamps then
        build.refresh_for_launch(self, config)
    end
    return launch.plan(
        config.defines ~= nil and build.with_defines(self, config.defines) or self,
        config,
        ...
    )
end

---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Geometry
function Kernel:launch(config, ...)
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

function Kernel:__call(...)
    return self:launch({}, ...)
end

function Kernel:__tostring()
    return "kernel " .. self.signature
end

return kernel
