-- From C source to a library that the runner can load.
local characters = require "gridsh.compile.characters"
local compile = require "gridsh.compile"
local errors = require "gridsh.errors"
local format = require "gridsh.format"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"
local outline = require "gridsh.cfunc.outline"
local source_file = require "gridsh.source_file"
local tools = require "gridsh.cfunc.tools"
local twin = require "gridsh.cfunc.twin"

local build = {}

---What the source is called while it is compiled, and so in the debugging information.
build.FILE = "function.c"

-- A kernel has these without asking. C gets them only if it fails without, because they take
-- names, such as y1 and div, that it may want for itself.
local USUAL = [[
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define __host__
#define __device__
]]
local CHECKING = { "-fsyntax-only", "-Wall", "-Werror=implicit-function-declaration" }
local LINKING = { "-w", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-z,defs" }

---@class gridsh.CBuild
---@field recipe gridsh.Recipe
---@field bench gridsh.Bench
---@field source string with the defines applied
---@field header string that goes before it

---The user's options come last, so that they win, and so that their libraries are searched.
---@param job gridsh.CBuild
---@param flags string[]
---@param appendix string?
---@return string? product, string log
local function run_compiler(job, flags, appendix)
    local bench, name = job.bench, job.recipe.source_name
    local header = bench:write("gridsh_header.h", job.header)
    local path = bench:write(build.FILE, job.source .. "\n\n" .. (appendix or ""))
    local inputs = { "-O2", "-iquote", name:match(".*/") or ".", "-include", header, path }
    local libraries = flags == LINKING and { "-lm" } or {}
    local product, said = bench:compile(flags, inputs, job.recipe.options, libraries)
    said = said:gsub(path:gsub("%p", "%%%0"), { [path] = name })
    return product, (said:gsub(bench.folder:gsub("%p", "%%%0"), ""))
end

local function refuse(recipe, said)
    local line = log.first_line(said, recipe.source_name)
    local lines = source_file.split_lines(recipe.source)
    local remark = line and characters.explain(lines[line] or "")
    if recipe.source:find("__global__") then
        remark = "note: this looks like CUDA, which gpu.kernel compiles"
    end
    said = said:gsub("cc1: some warnings being treated as errors\n", "")
    said = said:gsub("^[^\n]*: In function '[%w_]+':\n", "")
    error(errors.new("compile", (said .. (remark or "")):match("^(.-)%s*$"), line))
end

---@return string? warnings
local function check_syntax(job)
    local is_sound, said = run_compiler(job, CHECKING)
    if not is_sound then
        local plain_said = said
        job.header = USUAL .. job.header
        is_sound, said = run_compiler(job, CHECKING)
        if not is_sound then
            refuse(job.recipe, #log.errors(plain_said) < #log.errors(said) and plain_said or said)
        end
    end
    return said:match("%S.*%S")
end

local function those_that(functions, is_wanted)
    local wanted = {}
    for _, head in ipairs(functions) do
        wanted[#wanted + 1] = is_wanted(head) and head or nil
    end
    return wanted
end

---Without a name, it is the one function that is neither `main` nor a helper.
local function candidates(functions, name)
    local named = those_that(functions, function(head)
        return head.name == name or (not name and (head.name ~= "main" or #functions == 1))
    end)
    local public = those_that(named, function(head)
        return not head.is_static
    end)
    return those_that(public[1] and public or named, function(head)
        return #those_that(named, function(other)
            return other ~= head and other.uses[head.name]
        end) == 0
    end)
end

local function pick(functions, recipe)
    local found, names = candidates(functions, recipe.name), {}
    for i, head in ipairs(functions) do
        names[i] = head.name
    end
    if #functions == 0 then
        errors.raise("compile", "%s defines no function", recipe.source_name)
    elseif #found ~= 1 and recipe.name then
        local problem = "%s has no function named %s. It has %s"
        errors.refuse(problem, recipe.source_name, recipe.name, format.list(names))
    elseif #found ~= 1 then
        local problem = "%s has the functions %s; choose one with {name = ...}"
        errors.refuse(problem, recipe.source_name, format.list(names))
    end
    return found[1]
end

local SAME_SIZE = '_Static_assert(sizeof(%s) == %d, "gridsh cannot lay out the struct `%s`");\n'

---@param params gridsh.CParam[]
---@param kernel gridsh.Kernel the twin
local function invoker(params, kernel)
    local checks, values = "", {}
    for i, param in ipairs(params) do
        local is_pointer = kernel.params[i].type:find("%*")
        local type_name = is_pointer and "void *"
            or table.concat(param.type, " "):gsub("register ", "")
        values[i] = ("*(%s *)gridsh_arguments[%d]"):format(type_name, i - 1)
        if kernel.params[i].struct_bytes then
            checks = checks
                .. SAME_SIZE:format(type_name, kernel.params[i].struct_bytes, param.name)
        end
    end
    local call = ("GRIDSH_DEFINE_INVOKE(%s, (%s))\n"):format(
        kernel.name,
        table.concat(values, ", ")
    )
    return '#line 1 "the call"\n#include "gridsh_invoke.h"\n' .. checks .. call
end

---The linker's own words name temporary files.
local function refuse_link(recipe, said)
    local missing = said:match("undefined reference to [`']([%w_]+)")
    if not missing then
        refuse(recipe, said)
    end
    local line = math.tointeger(tonumber(said:match(":(%d+)[^\n]-undefined reference")))
    local problem = '%s%s: error: `%s` is never defined; a library goes in {options = "-lname"}'
    error(
        errors.new(
            "compile",
            problem:format(recipe.source_name, line and ":" .. line or "", missing),
            line
        )
    )
end

---@param recipe gridsh.Recipe
---@return {twin: gridsh.Kernel, library: string, warnings: string?}
function build.library(recipe)
    local bench <close> = tools.open()
    local job = { recipe = recipe, bench = bench }
    job.source, job.header =
        bench.workshop:apply_defines(recipe.source, compile.define_list(recipe.defines))
    local warnings = check_syntax(job)

    local preprocessed, said = run_compiler(job, { "-E" })
    if not preprocessed then
        refuse(recipe, said)
    end
    local functions, types = outline.read(assert(preprocessed))
    local head = pick(functions, recipe)
    local params = twin.params(head)
    local kernel = twin.new(head.name, params, types)

    bench:write("gridsh_invoke.h", assert(native.embedded("kernels/cfunc/invoke.h")))
    local library, link_said = run_compiler(job, LINKING, invoker(params, kernel))
    return {
        twin = kernel,
        library = library or refuse_link(recipe, link_said),
        warnings = warnings,
    }
end

return build
