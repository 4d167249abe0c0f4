-- From source and options to the kernel that was asked for.
local characters = require "gridsh.cxx.characters"
local errors = require "gridsh.util.errors"
local expect = require "gridsh.util.expect"
local format = require "gridsh.util.format"
local lists = require "gridsh.util.lists"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"
local progress = require "gridsh.util.progress"
local source_file = require "gridsh.cxx.source_file"
local state = require "gridsh.compile.state"
local symbols = require "gridsh.compile.symbols"
local tables = require "gridsh.util.tables"
local unit = require "gridsh.compile.unit"

local compile = {}

---@class gridsh.Recipe
---@field source string
---@field source_name string
---@field name string?
---@field defines table<string, string|number|boolean>
---@field options string[] for the compiler
---@field state gridsh.State shared by all that is compiled from this recipe or a changed copy
---@field listed_name string? a `name` that the source has without being asked for it
---@field source_lines string[]? the text of each line by its number, if #line has renumbered them
---@field is_program boolean? of typed source: whether it came with host code or headers
---@field host_language ("cu"|"c++"|"c")? if its host code is to be compiled too, as part of a program
---@field stamps gridsh.Stamps? if the source is a file

local function define_text(name, value)
    if math.type(value) == "float" then
        expect.finite(value, "the define " .. name)
        -- n / 2 is a float in Lua, and must still be able to size an array.
        return tostring(
            math.tointeger(value) or select(2, native.decode("f64", (native.encode("f64", value))))
        )
    elseif type(value) == "boolean" then
        return value and "1" or "0"
    elseif type(value) ~= "string" and type(value) ~= "number" then
        expect.refuse(value, "the define " .. name, "a number, a string or a boolean")
    end
    return tostring(value)
end

---@param defines any
---@return string[] "N=16", sorted
function compile.define_list(defines)
    local list = {}
    for name, value in pairs(expect.type(defines, "table", "defines")) do
        if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
            errors.refuse(
                "defines is a table such as {N = 16}, and %s cannot be a macro's name",
                native.describe(name)
            )
        end
        table.insert(list, name .. "=" .. define_text(name, value))
    end
    table.sort(list)
    return list
end

local function append_strings(list, value, what, to_flag)
    if type(value) ~= "table" then
        value = { value }
    end
    for key, item in pairs(value) do
        if math.type(key) ~= "integer" or type(item) ~= "string" then
            errors.refuse("%s must be a string, or a list of strings", what)
        end
    end
    for _, item in ipairs(value) do
        table.insert(list, to_flag and to_flag(item) or item)
    end
end

local function include_flag(folder)
    return "-I" .. source_file.expand(folder)
end

---@param owner string
---@param source string
---@param source_name string
---@param options any
---@return gridsh.Recipe
function compile.recipe(owner, source, source_name, options)
    options = expect.options(options, { "name", "defines", "include", "options" }, owner)
    local flags = options.options
    if type(flags) == "string" then
        flags = lists.of_words(flags)
    end
    local recipe =
        { source = characters.clean(source), source_name = source_name, options = {}, state = {} }
    recipe.name = options.name ~= nil and expect.type(options.name, "string", owner .. ": name")
        or nil
    recipe.defines = tables.merged(expect.type(options.defines or {}, "table", "defines"), {})
    append_strings(recipe.options, options.include, owner .. ": include", include_flag)
    append_strings(recipe.options, flags, owner .. ": options")
    return recipe
end

local function signatures(kernels)
    return "\n  " .. table.concat(lists.pluck(kernels, "signature"), "\n  ")
end

local function first_template(recipe, wanted)
    local survey = require "gridsh.cxx.survey"
    for _, item in ipairs(survey.templates(survey.all_declarations(recipe))) do
        if item.names[1] == (wanted or item.names[1]) then
            return item.scope .. item.names[1]
        end
    end
end

---@param recipe gridsh.Recipe
---@param compiled gridsh.Unit
function compile.refuse_no_kernel(recipe, compiled)
    local template = first_template(recipe, recipe.name) or first_template(recipe)
    if template then
        errors.refuse(
            '%s is a template: say which instance, as in {name = "%s<float>"}',
            template,
            template
        )
    end
    local is_host_file = recipe.source_name:find("%.[cC][cpx]*$")
    errors.raise(
        "compile",
        "%s has no kernel: a kernel is declared `__global__ void`%s%s",
        recipe.source_name,
        is_host_file
                and (". gpu.cfunc(%q) compiles a function for the CPU"):format(recipe.source_name)
            or "",
        compiled.left_out and "\nnote: " .. compiled.left_out or ""
    )
end

local function names_instance(recipe)
    return recipe.name ~= recipe.listed_name and (recipe.name or ""):find("<.*>%s*$") ~= nil
end

---@param name string
---@return string the name without what C++ ignores
function compile.plain_name(name)
    return (name:gsub("%s", ""):gsub("%f[%w_](%d+)[uUlL]+%f[^%w_]", "%1"))
end

local function pick(recipe, kernels, compiled)
    local wanted = compile.plain_name(recipe.name or "")
    local matching = lists.filter(kernels, function(kernel)
        local is_named = wanted == compile.plain_name(kernel.name)
            or wanted == kernel.base_name
            or wanted == compile.plain_name(kernel.signature)
        return not recipe.name or is_named or (names_instance(recipe) and kernel.was_asked_for)
    end)
    if #kernels == 0 or (#matching == 0 and first_template(recipe, recipe.name)) then
        compile.refuse_no_kernel(recipe, compiled)
    elseif #matching == 0 then
        errors.refuse(
            "%s has no kernel named %s. It has:%s",
            recipe.source_name,
            recipe.name,
            signatures(kernels)
        )
    elseif #matching > 1 then
        errors.refuse(
            "%s has %s%s; choose one with {name = ...}:%s",
            recipe.source_name,
            format.counted(#matching, "kernel"),
            recipe.name and " named " .. recipe.name or "",
            signatures(matching)
        )
    end
    return matching[1]
end

---Thrust and CUB bring kernels of their own into a program.
local function is_users_own(kernel)
    return not (kernel.name:find("^cub::") or kernel.name:find("^thrust::"))
end

local function warnings_of(compiled)
    local said = ("%s\n\n%s"):format(compiled.left_out or "", compiled.log)
    return said:match("%S.*%S")
end

local HEADERS_OF_TYPES = { half = "cuda_fp16.h", nv_bfloat16 = "cuda_bf16.h" }

---Whether the name is declared, or is known already, outside any function.
local function declares(recipe, name)
    local survey = require "gridsh.cxx.survey"
    return lists.any((survey.all_declarations(recipe)), function(item)
        local is_data = item.kind == "type" or item.kind == "variable"
        return lists.contains(item.names, name) or (is_data and item.uses[name])
    end)
end

---A template's source need not know of the 16-bit floats that it is given.
local function with_headers_for(recipe, instance)
    local options = { table.unpack(recipe.options) }
    for word in instance:gmatch("[%w_]+") do
        local bare = word:gsub("^__", "")
        local header = HEADERS_OF_TYPES[bare] or HEADERS_OF_TYPES[bare:match("(.*)2$")]
        if header and not (word == bare and declares(recipe, word)) then
            table.insert(options, "--pre-include=" .. header)
        end
    end
    return tables.merged(recipe, { options = options })
end

local function run_compiler(recipe)
    local expressions = { names_instance(recipe) and recipe.name or nil }
    local request = expressions[1] and with_headers_for(recipe, recipe.name) or recipe
    local compiled = unit.compile(request, compile.define_list(recipe.defines), expressions)
    local kernels = {}
    for _, kernel in ipairs(compiled.kernels) do
        kernel.is_from_library = not is_users_own(kernel)
        if
            not kernel.is_from_library
            or recipe.host_language
            or (expressions[1] and kernel.was_asked_for)
        then
            kernel.unit, kernel.ptx = compiled, compiled.ptx
            kernel.warnings = warnings_of(compiled)
            if log.constant_write(compiled.log) then -- the code that reads the indices may be gone
                kernel.ignores = { threadIdx = {}, blockIdx = {} }
            end
            table.insert(kernels, kernel)
        end
    end
    local parameter_names = require "gridsh.compile.parameter_names" -- start-up does not need it
    parameter_names.assign(kernels, recipe, compiled.is_ptx and "" or recipe.source)
    return kernels, compiled
end

local function adopt(kernel, recipe)
    kernel.defines = recipe.defines
    kernel.recipe = recipe
    kernel.source_lines = kernel.file and source_file.lines_of(kernel.file) or recipe.source_lines
    kernel.variables = symbols.by_name(symbols.all(recipe.state, kernel.unit))
end

local function with_its_line(refusal, kernel)
    local lines = kernel.source_lines or source_file.split_lines(kernel.recipe.source)
    local text = not kernel.unit.is_ptx and lines[refusal.line]
    if text then
        local quote = text:match("^%s*(.-)%s*$")
        refusal.message = ("%s\n%5d | %s"):format(refusal.message, refusal.line, quote)
    end
    return refusal
end

---A kernel that the device cannot run gets a `refusal`, which each of its launches raises.
local function load(kernel)
    local is_loaded, outcome = pcall(kernel.handle.load, kernel.handle)
    local kind = errors.is_error(outcome) and outcome.kind
    if is_loaded then
        kernel.max_threads = outcome
    elseif kind == "unsupported" or kind == "compile" then
        kernel.refusal = with_its_line(outcome, kernel)
    else
        error(outcome, 0)
    end
end

---Whether the kernel is wrong, and would not run on another device either.
local function is_broken(kernel)
    return kernel.refusal ~= nil and kernel.refusal.kind == "compile"
end

---Compiles, and loads the kernel on the device. Only a file's kernel may be one that it cannot run.
---@param recipe gridsh.Recipe
---@return table kernel its fields, without methods
function compile.kernel(recipe)
    local _ <close> = progress.start("compiling", recipe.name or recipe.source_name)
    local kernel = pick(recipe, run_compiler(recipe))
    adopt(kernel, recipe)
    load(kernel)
    if is_broken(kernel) or (kernel.refusal and not recipe.stamps) then
        error(kernel.refusal, 0)
    end
    state.move_to(recipe.state, kernel.unit)
    return kernel
end

---Raises any error in the source, and loads nothing.
---@param recipe gridsh.Recipe
function compile.verify(recipe)
    run_compiler(recipe)
end

---Compiles and loads every kernel of the source. Each gets a recipe that names it alone.
---@param recipe gridsh.Recipe
---@return table[] kernels in the order of the source
---@return string? warnings
---@return gridsh.Unit
function compile.all_kernels(recipe)
    local _ <close> = progress.start("compiling", recipe.source_name)
    local kernels, compiled = run_compiler(recipe)
    table.sort(kernels, function(a, b)
        return a.line < b.line or (a.line == b.line and a.signature < b.signature)
    end)
    local namesakes = {}
    for _, kernel in ipairs(kernels) do
        namesakes[kernel.name] = (namesakes[kernel.name] or 0) + 1
    end
    for _, kernel in ipairs(kernels) do
        local name = namesakes[kernel.name] == 1 and kernel.name or kernel.signature
        local listed_name = not (names_instance(recipe) and kernel.was_asked_for) and name or nil
        adopt(kernel, tables.merged(recipe, { name = name, listed_name = listed_name }))
    end
    for _, kernel in ipairs(kernels) do
        load(kernel)
    end
    if kernels[1] and #lists.filter(kernels, is_broken) == #kernels then
        error(kernels[1].refusal, 0)
    end
    state.move_to(recipe.state, compiled)
    return kernels, warnings_of(compiled), compiled
end

return compile
