-- gpu.cfunc: a C or C++ function that is called like a kernel, and runs natively on the CPU.
local arguments = require "gridsh.launch.arguments"
local build = require "gridsh.compile.build"
local compile = require "gridsh.compile"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local launch = require "gridsh.launch"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local progress = require "gridsh.util.progress"
local shared_object = require "gridsh.measure.cfunc.shared_object"
local source_file = require "gridsh.cxx.source_file"
local tables = require "gridsh.util.tables"
local timing = require "gridsh.measure.timing"
local toolchain = require "gridsh.measure.cfunc.toolchain"
local written = require "gridsh.array.written"

local cfunc = {}

---@class gridsh.CFunction
---@field name string
---@field signature string
---@field params {name: string, type: string, writable: boolean}[]
---@field warnings string? from the compiler
---@field defines table
---@field recipe gridsh.Recipe
---@field twin gridsh.Kernel an empty kernel with the same parameters
---@field library string
---@field prints boolean
---@field needs_alignment boolean
---@field variants table<string, gridsh.CFunction> the same source under other defines
local CFunction = {}
CFunction.__index = CFunction

---@class gridsh.CPlan: gridsh.Plan
---@field cfunc gridsh.CFunction

cfunc.CONFIG_KEYS = { "timeout", "defines" }
local TIME_KEYS = { "timeout", "defines", "transfers" }
local PRINTING = { "printf", "puts", "putc", "perror", "write", "cout", "cerr", "clog" }
-- An array that is aligned for vectors cannot also end at its fence, where a read too far is seen.
local VECTOR_CODE = { "intrin.h", "align", "vector_size" }

local function mentions_any(source, parts)
    return lists.any(parts, function(part)
        return source:find(part, 1, true)
    end)
end

local function from_recipe(recipe, is_quiet)
    local _ <close> = progress.start("compiling", recipe.name or recipe.source_name)
    local f = shared_object.library(recipe) --[[@as gridsh.CFunction]]
    toolchain.runner()
    f.name, f.signature, f.params = f.twin.name, f.twin.signature, f.twin.params
    f.recipe, f.defines, f.variants = recipe, recipe.defines, {}
    f.prints = mentions_any(recipe.source, PRINTING)
    f.needs_alignment = mentions_any(recipe.source, VECTOR_CODE)
    if f.warnings and not is_quiet and build.on_warnings then
        build.on_warnings(f.warnings, recipe)
    end
    return setmetatable(f, CFunction)
end

---@param source string C or C++, or the name of a file of either
---@param options gridsh.CompileOptions?
---@return gridsh.CFunction
function cfunc.new(source, options)
    local name = shared_object.FILE
    if shared_object.language_of_file(expect.type(source, "string", "gpu.cfunc: the source")) then
        name = source_file.expand(source)
        source = source_file.read(name)
    end
    return from_recipe(compile.recipe("gpu.cfunc", source, name, options))
end

---@param value any
---@return boolean
function cfunc.is_cfunc(value)
    return getmetatable(value) == CFunction
end

---@param f gridsh.CFunction
---@param changes table to its recipe
---@return gridsh.CFunction
function cfunc.altered(f, changes)
    return from_recipe(tables.merged(f.recipe, changes), true)
end

local function with_defines(f, defines)
    local merged = tables.merged(f.defines, expect.type(defines, "table", "defines"))
    local key = table.concat(compile.define_list(merged), "\n")
    f.variants[key] = f.variants[key] or from_recipe(tables.merged(f.recipe, { defines = merged }))
    return f.variants[key]
end

---@param f gridsh.CFunction
---@param config gridsh.Config
---@param ... any its arguments
---@return gridsh.CPlan
function cfunc.plan(f, config, ...)
    if config.timeout ~= nil then
        launch.check_config({ timeout = config.timeout }, "launch")
    end
    f = config.defines ~= nil and with_defines(f, config.defines) or f
    local call, values, reached = arguments.bind(f.twin, ...)
    if reached[1] then
        errors.raise(
            "unsupported",
            "%s cannot take an array inside a struct; pass it by itself",
            f.name
        )
    end
    return {
        cfunc = f,
        kernel = f.twin,
        config = config,
        call = call,
        arguments = values,
        reached = reached,
    }
end

---Runs the function, and raises an error if it does not return. The record of which elements
---are unwritten stays as it is.
---@param plan gridsh.CPlan
---@param options {is_timed: boolean?, is_quiet: boolean?}?
---@return gridsh.COutcome
function cfunc.run(plan, options)
    local f = plan.cfunc
    local request = tables.merged(
        options or {},
        { timeout = plan.config.timeout, needs_alignment = f.needs_alignment }
    )
    if f.prints and not request.is_quiet then
        progress.stop()
    end
    local outcome = native.run_cfunc(plan.call, toolchain.runner(), f.library, request)
    if outcome.ending ~= "returned" then
        error(require("gridsh.measure.cfunc.crash").of(plan, outcome))
    end
    return outcome
end

---Times a function that has already been seen to return.
---@param plan gridsh.CPlan
---@return gridsh.Timing
function cfunc.time(plan)
    return timing.of_host(cfunc.run(plan, { is_timed = true, is_quiet = true }).times)
end

local function plan_method(method, keys, self, config, ...)
    expect.colon(cfunc.is_cfunc(self), "f", method)
    if type(config) ~= "table" then
        launch.check_config(config, method)
    end
    expect.options(config, keys, method .. " of a C function")
    return cfunc.plan(self, config, ...)
end

---@param config {timeout: number?, defines: table?}
---@param ... any the function's arguments
---@return (number|boolean)? what it returns, if that is a number
function CFunction:launch(config, ...)
    local plan = plan_method("launch", cfunc.CONFIG_KEYS, self, config, ...)
    local _ <close> = progress.start("running", self.name)
    local value = cfunc.run(plan).value
    for _, output in ipairs(launch.outputs(plan)) do
        written.complete(output.array)
    end
    if value ~= nil then
        return value
    end
end

---Leaves every array as it was.
---@param config {timeout: number?, defines: table?, transfers: boolean?}
---@param ... any the function's arguments
---@return gridsh.Timing
function CFunction:time(config, ...)
    local plan = plan_method("time", TIME_KEYS, self, config, ...)
    local wants_transfers = expect.flag(config.transfers, "transfers")
    local _ <close> = progress.start("timing", self.name)
    local result = cfunc.time(plan)
    if wants_transfers then
        result.upload_ms, result.download_ms = 0.0, 0.0
    end
    return result
end

function CFunction:__call(...)
    return self:launch({}, ...)
end

function CFunction:__tostring()
    return "C function " .. self.signature
end

return cfunc
