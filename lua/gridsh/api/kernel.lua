-- The methods of a kernel.
local build = require "gridsh.compile.build"
local choose = require "gridsh.launch.choose"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local past = require "gridsh.launch.past"
local progress = require "gridsh.util.progress"
local tables = require "gridsh.util.tables"
local template = require "gridsh.launch.template"
local timing = require "gridsh.measure.timing"
local written = require "gridsh.array.written"

require "gridsh.launch.variable" -- the methods of what is in `k.variables`

local kernel = {}

---@class (partial) gridsh.Kernel
---@field quick_geometry gridsh.Geometry? of the latest raw launch, to return again if unchanged
local Kernel = build.Kernel

kernel.methods = Kernel

---The result of the latest launch that was given both its grid and its block. The prompt does not
---print such a result.
---@type gridsh.Geometry?
kernel.last_given = nil

---The result of the latest launch whose grid or block gridsh chose. The prompt prints it.
---@type gridsh.Geometry?
kernel.last_chosen = nil

---A kernel that prints gets no status line, which would be mixed up with its output.
local function show_progress(activity, planned)
    if not planned.kernel.prints then
        return progress.start(activity, planned.kernel.name)
    end
end

local MEASURES = { time = true, tune = true, estimate = true, profile = true }

local function prepare(method, self, config)
    expect.colon(getmetatable(self) == Kernel, "k", method)
    launch.check_config(config, method)
    if self.uses_textures and MEASURES[method] then
        require("gridsh.launch.sampling_note").warn(self)
    end
    if self.recipe.stamps then
        build.refresh_for_launch(self, config)
    end
    return config.defines ~= nil and build.with_defines(self, config.defines) or self
end

local function plan(method, self, config, ...)
    return launch.plan(prepare(method, self, config), config, ...)
end

local function launch_planned(self, config, ...)
    local planned = plan("launch", self, config, ...)
    local _ <close> = show_progress("running", planned)
    local geometry = launch.run(planned)
    kernel[config.grid and config.block and "last_given" or "last_chosen"] = geometry
    return geometry
end

local launch_quickly, records = native.launch_quickly, written.records

-- What find_quick_handle has found, for each kernel that has no file to look at again. Finding it
-- for every launch would take a loop of raw launches well below the driver's own pace.
local quick_handles = setmetatable({}, { __mode = "k" })

---@return gridsh.KernelHandle? handle if C may run this raw launch by itself, without a plan
local function find_quick_handle(self, config)
    if getmetatable(self) ~= Kernel or type(config) ~= "table" or not config.raw then
        return nil
    elseif self.recipe.stamps then
        build.refresh_for_launch(self, config)
    end
    local handle = not (self.unit.variables[1] or self.uses_textures) and self.handle or nil
    quick_handles[self] = not self.recipe.stamps and handle or nil
    return handle
end

---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Geometry
function Kernel:launch(config, ...)
    local handle = quick_handles[self]
    if not handle or handle ~= self.handle then -- editing a kernel gives it a new handle
        handle = find_quick_handle(self, config)
    end
    local is_as_before = handle and launch_quickly(handle, config, records, ...)
    if is_as_before == nil then
        return launch_planned(self, config, ...)
    end
    local used = is_as_before and self.quick_geometry
    if not used then
        used = choose.geometry(self, config, {})
        self.quick_geometry = used
    end
    kernel.last_given, past.raw_launches = used, past.raw_launches + 1
    return used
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

---@param subject gridsh.Kernel|gridsh.Template the arguments of each run choose a template's instance
---@return gridsh.TestSubject
function kernel.test_subject(subject)
    local function plan_check(config, ...)
        if type(config) ~= "table" then
            expect.refuse(config, "the first result of `launch`", "a configuration, and {} will do")
        end
        local instance = template.is_template(subject)
                and template.deduce(
                    subject --[[@as gridsh.Template]],
                    { ... },
                    config.defines
                )
            or subject
        return plan("check", instance, config, ...)
    end
    return { subject = subject, plan = plan_check }
end

---@param options gridsh.TestOptions
---@return gridsh.TestResult
function Kernel:test(options)
    expect.colon(getmetatable(self) == Kernel or template.is_template(self), "k", "test")
    return require("gridsh.check.sweep").run(kernel.test_subject(self), options)
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Why
function Kernel:why(config, ...)
    local planned = plan("why", self, config, ...)
    local _ <close> = show_progress("replaying", planned)
    return require("gridsh.explain.why").of_launch(planned)
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Trace
function Kernel:trace(config, ...)
    local planned = plan("trace", self, config, ...)
    local _ <close> = progress.start("replaying", planned.kernel.name)
    return require("gridsh.explain.trace").of_launch(planned)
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
---@return gridsh.Estimate
function Kernel:estimate(config, ...)
    return require("gridsh.measure.estimate").of_launch(plan("estimate", self, config, ...))
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Profile
function Kernel:profile(config, ...)
    local planned = plan("profile", self, config, ...)
    local _ <close> = progress.start("profiling", planned.kernel.name)
    return require("gridsh.measure.profile").run(planned)
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Tuning
function Kernel:tune(config, ...)
    local subject = prepare("tune", self, config)
    local _ <close> = not subject.prints and progress.start("tuning", subject.name) or nil
    return require("gridsh.measure.tune").run(subject, config, table.pack(...))
end

local SASS_OPTIONS = { "gpu", "defines" }

---@param options {gpu: (string|integer)?, defines: table?}?
---@return gridsh.Sass
function Kernel:sass(options)
    expect.colon(getmetatable(self) == Kernel, "k", "sass")
    options = expect.options(options, SASS_OPTIONS, "sass")
    build.refresh(self)
    local subject = options.defines ~= nil and build.with_defines(self, options.defines) or self
    local _ <close> = progress.start("assembling", subject.name)
    return require("gridsh.measure.sass").of_kernel(subject, options.gpu)
end

---@class (partial) gridsh.Template
local Template = template.Template

---@param options gridsh.TestOptions
---@return gridsh.TestResult
function Template:test(options)
    return Kernel.test(self --[[@as gridsh.Kernel]], options)
end

---Starts from the first instance in the space that compiles.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Tuning
function Template:tune(config, ...)
    expect.colon(template.is_template(self), "k", "tune")
    launch.check_config(config, "tune")
    local first_failure
    for _, set in ipairs(require("gridsh.measure.tune.candidates").define_sets(config.space)) do
        local defines = tables.merged(expect.type(config.defines or {}, "table", "defines"), set)
        local failure, start = errors.attempt(
            { interrupted = true },
            template.deduce,
            self,
            { ... },
            defines
        )
        if not failure then
            return start:tune(config, ...)
        end
        first_failure = first_failure or failure
    end
    error(first_failure, 0)
end

---There are no arguments to choose an instance by, so `defines` or a program has to have chosen it.
---@param options {gpu: (string|integer)?, defines: table?}?
---@return gridsh.Sass
function Template:sass(options)
    expect.colon(template.is_template(self), "k", "sass")
    options = expect.options(options, SASS_OPTIONS, "sass")
    if not self.instantiate then
        errors.refuse(
            "sass: several kernels are named %s; gpu.module gives each by itself\n%s",
            self.name,
            self
        )
    elseif options.defines ~= nil then
        return template.deduce(self, {}, options.defines):sass(options)
    elseif #self.known ~= 1 then
        local example = self.known[1] and self.known[1].name or self.name .. "<...>"
        errors.refuse("sass: %s is a template; name an instance, as in sass %s", self.name, example)
    end
    return self.known[1]:sass(options)
end

function Kernel:__call(...)
    return self:launch({}, ...)
end

function Kernel:__tostring()
    return "kernel " .. self.signature
end

return kernel
