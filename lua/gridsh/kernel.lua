-- The kernel type.
local compile = require "gridsh.compile"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local launch = require "gridsh.launch"
local timing = require "gridsh.timing"

local kernel = {}

---@class gridsh.Kernel
---@field name string
---@field signature string
---@field params {name: string, type: string, writable: boolean}[]
---@field ptx string
---@field warnings string? from the compiler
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

local function build(recipe)
    local fields = compile.kernel(recipe)
    fields.variants = {}
    return setmetatable(fields, Kernel)
end

local function with_defines(self, defines)
    local merged = compile.merged(self.defines, expect.type(defines, "table", "defines"))
    local key = table.concat(compile.define_list(merged), "\n")
    if key == table.concat(compile.define_list(self.defines), "\n") then
        return self
    end
    self.variants[key] = self.variants[key] or build(compile.merged(self.recipe, { defines = merged }))
    return self.variants[key]
end

local function plan(method, self, config, ...)
    if getmetatable(self) ~= Kernel then
        errors.refuse("%s is a method: write k:%s(...), with a colon", method, method)
    end
    launch.check_config(config, method)
    return launch.plan(config.defines ~= nil and with_defines(self, config.defines) or self, config, ...)
end

---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Geometry
function Kernel:launch(config, ...)
    return launch.run(plan("launch", self, config, ...))
end

---Leaves every array as it was.
---@param config gridsh.Config
---@param ... any the kernel's arguments
---@return gridsh.Timing
function Kernel:time(config, ...)
    return timing.of_launch(plan("time", self, config, ...))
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

---@param path string
---@param options gridsh.CompileOptions?
---@return gridsh.Kernel
function kernel.from_file(path, options)
    expect.path(path, "gpu.kernel_file: the path")
    local file <close>, open_problem = io.open(path, "rb")
    if not file then
        errors.raise("file", "cannot open %s", open_problem)
    end
    local source, read_problem = assert(file):read("a")
    if not source then
        errors.raise("file", "cannot read %s: %s", path, read_problem)
    end
    return build(compile.recipe("gpu.kernel_file", source, path, options))
end

return kernel
