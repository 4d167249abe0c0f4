-- The kernel type.
local compile = require "gridsh.compile"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local launch = require "gridsh.launch"
local native = require "gridsh.native"
local progress = require "gridsh.progress"
local source_file = require "gridsh.source_file"
local timing = require "gridsh.timing"

local kernel = {}

---@class gridsh.Kernel
---@field name string
---@field signature string
---@field params {name: string, type: string, writable: boolean}[]
---@field ptx string
---@field warnings string? from the compiler
---@field source_lines string[]? the text of each line by its number, if not that of recipe.source
---@field prints boolean whether it calls printf
---@field defines table
---@field max_threads integer in a block
---@field recipe gridsh.Recipe
---@field handle gridsh.KernelHandle
---@field reads table<string, boolean[]> which axes of threadIdx, blockIdx, blockDim and gridDim
---@field has_shared_tile boolean
---@field has_dynamic_shared boolean
---@field variants table<string, gridsh.Kernel> the same source under other defines
local Kernel = {}
Kernel.__index = Kernel

kernel.methods = Kernel

---The result of the latest launch that was given both its grid and its block, for the prompt to
---pass over in silence.
---@type gridsh.Geometry?
kernel.last_dictated = nil

---The result of the latest launch that had something chosen for it.
---@type gridsh.Geometry?
kernel.last_chosen = nil

---Told of the compiler's warnings. The prompt sets it; a script reads `k.warnings`.
---@type fun(warnings: string, recipe: gridsh.Recipe)?
kernel.on_warnings = nil

local function report_warnings(warnings, recipe)
    if warnings and kernel.on_warnings then
        kernel.on_warnings(warnings, recipe)
    end
end

local function with_methods(fields)
    fields.variants = {}
    return setmetatable(fields, Kernel)
end

---@param recipe gridsh.Recipe
---@return gridsh.Kernel
local function build(recipe)
    local fields = compile.kernel(recipe)
    report_warnings(fields.warnings, recipe)
    return with_methods(fields)
end

kernel.build = build

---@param recipe gridsh.Recipe
---@return gridsh.Kernel[] kernels
---@return string? warnings
function kernel.build_all(recipe)
    local kernels, warnings = compile.all_kernels(recipe)
    report_warnings(warnings, recipe)
    for _, fields in ipairs(kernels) do
        with_methods(fields)
    end
    return kernels, warnings
end

---@param value any
---@return boolean
function kernel.is_kernel(value)
    return getmetatable(value) == Kernel
end

---Compiles new source into the same kernel object. After an error it is as it was.
---@param target gridsh.Kernel
---@param source string
---@param stamps gridsh.Stamps?
function kernel.rebuild(target, source, stamps)
    local recipe = compile.merged(target.recipe, { stamps = stamps })
    recipe.source, recipe.source_lines = source:gsub("^\u{feff}", ""), nil
    local fresh = build(recipe)
    for key in pairs(target) do
        target[key] = nil
    end
    for key, value in pairs(fresh) do
        target[key] = value
    end
end

---Recompiles a kernel from a file if that has changed.
---@param target gridsh.Kernel
function kernel.refresh(target)
    local recipe = target.recipe
    if recipe.stamps and source_file.has_changed(recipe.stamps) then
        kernel.rebuild(target, source_file.read_and_stamp(recipe.source_name))
    end
end

-- A look at the file costs about as much as a raw launch, so a burst of those shares one.
local SECONDS_BETWEEN_LOOKS = 0.002
local looked_at = setmetatable({}, { __mode = "k" })

local function refresh_for_launch(self, config)
    local now = native.clock()
    if not config.raw or now - (looked_at[self] or 0) >= SECONDS_BETWEEN_LOOKS then
        kernel.refresh(self)
        looked_at[self] = now
    end
end

---The status line would get mixed up with what a kernel prints.
local function show_progress(activity, planned)
    if not planned.kernel.prints then
        return progress.start(activity, planned.kernel.name)
    end
end

local function with_defines(self, defines)
    local merged = compile.merged(self.defines, expect.type(defines, "table", "defines"))
    local key = table.concat(compile.define_list(merged), "\n")
    if key == table.concat(compile.define_list(self.defines), "\n") then
        return self
    end
    self.variants[key] = self.variants[key]
        or build(compile.merged(self.recipe, { defines = merged }))
    return self.variants[key]
end

local function plan(method, self, config, ...)
    if getmetatable(self) ~= Kernel then
        errors.refuse("%s is a method: write k:%s(...), with a colon", method, method)
    end
    launch.check_config(config, method)
    if self.recipe.stamps then
        refresh_for_launch(self, config)
    end
    return launch.plan(
        config.defines ~= nil and with_defines(self, config.defines) or self,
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

---@alias gridsh.CompileOptions {name: string?, defines: table?, include: (string|string[])?, options: (string|string[])?}

---@param source string CUDA
---@param options gridsh.CompileOptions?
---@return gridsh.Kernel
function kernel.from_source(source, options)
    expect.type(source, "string", "gpu.kernel: the source")
    if source:find("^[^%s]+%.cuh?$") then
        errors.refuse("gpu.kernel takes source text; gpu.kernel_file(%q) reads a file", source)
    end
    return build(compile.recipe("gpu.kernel", source, "kernel.cu", options))
end

local function file_recipe(owner, path, options)
    path = source_file.expand(expect.path(path, owner .. ": the path"))
    local source, stamps = source_file.read_and_stamp(path)
    local recipe = compile.recipe(owner, source, path, options)
    recipe.stamps = stamps
    return recipe
end

---It is compiled again, at its next launch, when the file has changed.
---@param path string
---@param options gridsh.CompileOptions?
---@return gridsh.Kernel
function kernel.from_file(path, options)
    return build(file_recipe("gpu.kernel_file", path, options))
end

local Module = {}

function Module.__tostring(module)
    local lines = {}
    for _, member in pairs(module) do
        table.insert(lines, tostring(member))
    end
    table.sort(lines)
    return table.concat(lines, "\n")
end

---All the kernels of a source, by name. Overloaded ones go by their signature.
---@param source_or_path string
---@param options gridsh.CompileOptions?
---@return table<string, gridsh.Kernel>
function kernel.module(source_or_path, options)
    expect.type(source_or_path, "string", "gpu.module: the source or path")
    local is_source = source_or_path:find("[\n{;]") or source_or_path:find("__global__")
    local recipe = is_source and compile.recipe("gpu.module", source_or_path, "kernel.cu", options)
        or file_recipe("gpu.module", source_or_path, options)
    local module = {}
    for _, member in ipairs((kernel.build_all(recipe))) do
        module[member.recipe.name] = member
    end
    if next(module) == nil then
        compile.refuse_no_kernel(recipe)
    end
    return setmetatable(module, Module)
end

return kernel
