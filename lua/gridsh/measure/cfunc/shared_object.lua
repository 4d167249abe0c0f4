-- From C or C++ source to a library that the runner can load.
local c_outline = require "gridsh.cxx.c_outline"
local characters = require "gridsh.cxx.characters"
local compile = require "gridsh.compile"
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"
local patterns = require "gridsh.util.patterns"
local set_of = require "gridsh.util.set_of"
local source_file = require "gridsh.cxx.source_file"
local toolchain = require "gridsh.measure.cfunc.toolchain"
local twin = require "gridsh.measure.cfunc.twin"

local shared_object = {}

---What the source is called while it is compiled, and so in the debugging information.
shared_object.FILE = "function.c"

-- A kernel has these headers without asking. A C function gets them only if it fails without,
-- because they take names, such as y1 and div, that the function may want for itself.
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
local CHECKING = {
    C = { "-fsyntax-only", "-Wall", "-Werror=implicit-function-declaration" },
    ["C++"] = { "-fsyntax-only", "-Wall" },
}
local LINKING = { "-w", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-z,defs" }

local CXX_EXTENSIONS = set_of "C cc cpp cxx c++ CPP hpp"
-- Signs that faulty text was meant as C++. They only decide whose errors are shown.
local CXX_SIGNS = {
    "::",
    "#%s*include%s*<[%w_]+>",
    'extern%s*"C"',
    "namespace%s+[%w_{]",
    "template%s*<",
    "[(,][%w_%s]*[%w_]%s*&%s*[%a_][%w_]*%s*[,)][^;]*{",
}

---@param text string
---@return "C"|"C++"|nil language nil if the text is not the name of a source file
function shared_object.language_of_file(text)
    local extension = text:match("^[^\n{]+%.([%a+]+)$")
    return extension == "c" and "C" or CXX_EXTENSIONS[extension] and "C++" or nil
end

---@class gridsh.CBuild
---@field language "C"|"C++"
---@field recipe gridsh.Recipe
---@field folder gridsh.BuildFolder
---@field source string with the defines applied
---@field header string that goes before the source

---The user's options come last, so that they win, and so that their libraries are searched.
---@param job gridsh.CBuild
---@param flags string[]
---@param appendix string?
---@return string? product, string log
local function run_compiler(job, flags, appendix)
    local folder, name = job.folder, job.recipe.source_name
    local header = folder:write("gridsh_header.h", job.header)
    local path = folder:write(shared_object.FILE, job.source .. "\n\n" .. (appendix or ""))
    local inputs = { "-O2", "-iquote", name:match(".*/") or ".", "-include", header }
    lists.append(inputs, { "-x", job.language:lower(), path, "-x", "none" })
    local libraries = flags == LINKING and { "-lm" } or {}
    local product, said = folder:compile(job.language, flags, inputs, job.recipe.options, libraries)
    said = said:gsub(patterns.literal(path), { [path] = name })
    return product, (said:gsub(patterns.literal(folder.path), ""))
end

local function refuse(recipe, said)
    local line = log.first_line(said, recipe.source_name)
    local lines = source_file.split_lines(recipe.source)
    local remark = line and characters.explain(lines[line] or "")
    if recipe.source:find("__global__") then
        remark = "note: this looks like CUDA, which gpu.kernel compiles"
    end
    said = said:gsub("cc1: some warnings being treated as errors\n", "")
    said = said:gsub("^[^\n]*: In function '[^\n]+':\n", "")
    error(errors.new("compile", (said .. (remark or "")):match("^(.-)%s*$"), line))
end

---@return boolean is_sound
---@return string log
local function compiles_as(job, language, defines_header)
    job.language, job.header = language, defines_header
    local is_sound, plain_said = run_compiler(job, CHECKING[language])
    if is_sound then
        return true, plain_said
    end
    job.header = USUAL .. defines_header
    local is_mended, said = run_compiler(job, CHECKING[language])
    local is_plain_clearer = not is_mended and #log.errors(plain_said) < #log.errors(said)
    return is_mended ~= nil, is_plain_clearer and plain_said or said
end

local function has_cxx_compiler()
    return (pcall(toolchain.compiler_words, "C++"))
end

---Before C23, `auto x = 0.5` is C too, and makes an int.
local function has_cxx_auto(source, said)
    return said:find("-Wimplicit-int", 1, true) and source:find("%f[%w_]auto[%s*]")
end

---A file's extension tells its language. Text is C if it compiles as C, and otherwise C++.
---@return string? warnings
local function check_syntax(job)
    local recipe, header = job.recipe, job.header
    local is_text = recipe.source_name == shared_object.FILE
    local is_sound, said =
        compiles_as(job, shared_object.language_of_file(recipe.source_name), header)
    if is_text and not is_sound then
        local looks_like_cxx = lists.any(CXX_SIGNS, function(sign)
            return recipe.source:find(sign)
        end)
        if looks_like_cxx or has_cxx_compiler() then
            local c_said = said
            is_sound, said = compiles_as(job, "C++", header)
            said = (is_sound or looks_like_cxx) and said or c_said
        end
    elseif is_text and has_cxx_auto(recipe.source, said) and has_cxx_compiler() then
        is_sound, said = compiles_as(job, "C++", header)
        if not is_sound then
            is_sound, said = compiles_as(job, "C", header)
        end
    end
    if not is_sound then
        refuse(recipe, said)
    end
    return said:match("%S.*%S")
end

local function full_name(definition)
    return (definition.scope or "") .. definition.names[1]
end

local function is_called(callee, functions)
    return lists.any(functions, function(caller)
        return caller.names[1] ~= callee.names[1]
            and lists.contains(lists.pluck(caller.tokens, "text"), callee.names[1])
    end)
end

---Without a name, the function meant is the one that is neither `main` nor a helper.
local function candidates(functions, name)
    local named = lists.filter(functions, function(each)
        local is_named = each.names[1] == name or full_name(each) == name
        return is_named or (not name and (each.names[1] ~= "main" or #functions == 1))
    end)
    local public = lists.filter(named, function(each)
        return not each.words.static and not each.template_parameters
    end)
    return lists.filter(public[1] and public or named, function(each)
        return name or not is_called(each, named)
    end)
end

local function pick(functions, recipe)
    local found, names = candidates(functions, recipe.name), lists.map(functions, full_name)
    local namesakes = found[1] and candidates(functions, full_name(found[1])) or {}
    if #functions == 0 then
        errors.raise("compile", "%s defines no function", recipe.source_name)
    elseif #namesakes > 1 and (#found == 1 or #found == #namesakes) then
        local problem = "%s is overloaded; give the function to call a name of its own"
        errors.raise("unsupported", problem, full_name(found[1]))
    elseif #found == 1 and found[1].template_parameters then
        local problem = "%s is a template; add a plain function that calls it"
        errors.raise("unsupported", problem, full_name(found[1]))
    elseif #found == 0 and recipe.name then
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
        local type_name = is_pointer and "void *" or param.type:gsub("register ", "")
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

---@param definition gridsh.Definition
---@param kernel gridsh.Kernel the twin
local function cxx_invoker(definition, kernel)
    local sizes = {}
    for i, param in ipairs(kernel.params) do
        sizes[i] = param.struct_bytes or 0
    end
    local call = "GRIDSH_DEFINE_INVOKE(::%s, %d, %s)\n"
    return '#line 1 "the call"\n#include "gridsh_invoke.h"\n'
        .. call:format(full_name(definition), #sizes, table.concat(sizes, ", "))
end

---The linker's own message names temporary files, so a missing function gets a plainer one.
local function refuse_link(recipe, said)
    local missing = said:match("undefined reference to [`']([%w_:]+)")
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
function shared_object.library(recipe)
    local folder <close> = toolchain.open()
    local job = { recipe = recipe, folder = folder }
    job.source, job.header =
        folder.handle:apply_defines(recipe.source, compile.define_list(recipe.defines))
    local warnings = check_syntax(job)

    local preprocessed, said = run_compiler(job, { "-E" })
    if not preprocessed then
        refuse(recipe, said)
    end
    local is_cxx = job.language == "C++"
    local functions, types = (is_cxx and c_outline.read_cxx or c_outline.read)(assert(preprocessed))
    local definition = pick(functions, recipe)
    local params = twin.params(definition)
    local kernel = twin.new(definition, params, types)

    local invoke_header = "src/cfunc/child/invoke." .. (is_cxx and "hpp" or "h")
    folder:write("gridsh_invoke.h", assert(native.embedded(invoke_header)))
    local call = is_cxx and cxx_invoker(definition, kernel) or invoker(params, kernel)
    local library, link_said = run_compiler(job, LINKING, call)
    return {
        twin = kernel,
        library = library or refuse_link(recipe, link_said),
        warnings = warnings,
    }
end

return shared_object
