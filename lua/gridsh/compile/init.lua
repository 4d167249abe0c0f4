-- From source and options to the kernel that was asked for.
local characters = require "gridsh.compile.characters"
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local native = require "gridsh.native"
local progress = require "gridsh.progress"
local source_file = require "gridsh.source_file"
local state = require "gridsh.compile.state"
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

---@param base table
---@param changes table
---@return table
function compile.merged(base, changes)
    local merged = {}
    for _, source in ipairs { base, changes } do
        for key, value in pairs(source) do
            merged[key] = value
        end
    end
    return merged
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
        flags = {}
        for flag in options.options:gmatch("%S+") do
            table.insert(flags, flag)
        end
    end
    local recipe =
        { source = characters.clean(source), source_name = source_name, options = {}, state = {} }
    recipe.name = options.name ~= nil and expect.type(options.name, "string", owner .. ": name")
        or nil
    recipe.defines = compile.merged(expect.type(options.defines or {}, "table", "defines"), {})
    append_strings(recipe.options, options.include, owner .. ": include", include_flag)
    append_strings(recipe.options, flags, owner .. ": options")
    return recipe
end

local function signatures(kernels)
    local lines = {}
    for i, kernel in ipairs(kernels) do
        lines[i] = "\n  " .. kernel.signature
    end
    return table.concat(lines)
end

local function first_template(recipe, wanted)
    local survey = require "gridsh.compile.survey"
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
    errors.raise(
        "compile",
        "%s has no kernel: a kernel is declared `__global__ void`%s",
        recipe.source_name,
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
    local matching = {}
    for _, kernel in ipairs(kernels) do
        local wanted = compile.plain_name(recipe.name or "")
        local is_named = wanted == compile.plain_name(kernel.name)
            or wanted == kernel.base_name
            or wanted == compile.plain_name(kernel.signature)
        if not recipe.name or is_named or (names_instance(recipe) and kernel.was_asked_for) then
            table.insert(matching, kernel)
        end
    end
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
local function is_users(kernel)
    return not (kernel.name:find("^cub::") or kernel.name:find("^thrust::"))
end

---The source does not show the names where a macro has made the kernel.
local function name_parameters(kernel)
    local described = require("gridsh.compile.types").of_parameters(kernel)
    for number, parameter in ipairs(described or {}) do
        if parameter.name and not parameter.name:find("^__") then
            kernel.params[number].name = parameter.name
            kernel.signature = kernel.handle:name_parameter(number, parameter.name)
        end
    end
end

local function warnings_of(compiled)
    local said = ("%s\n\n%s"):format(compiled.left_out or "", compiled.log)
    return said:match("%S.*%S")
end

local function run_compiler(recipe)
    local expressions = { names_instance(recipe) and recipe.name or nil }
    local compiled = unit.compile(recipe, compile.define_list(recipe.defines), expressions)
    local kernels, prints = {}, compiled.ptx:find("vprintf", 1, true) ~= nil
    for _, kernel in ipairs(compiled.kernels) do
        if is_users(kernel) or (expressions[1] and kernel.was_asked_for) then
            kernel.unit, kernel.ptx, kernel.prints = compiled, compiled.ptx, prints
            kernel.warnings = warnings_of(compiled)
            if kernel.lacks_names then
                name_parameters(kernel)
            end
            table.insert(kernels, kernel)
        end
    end
    return kernels, compiled
end

local function adopt(kernel, recipe)
    kernel.defines = recipe.defines
    kernel.recipe = recipe
    kernel.source_lines = kernel.file and source_file.lines_of(kernel.file) or recipe.source_lines
    local variable = require "gridsh.variable"
    kernel.variables = variable.by_name(variable.all(recipe.state, kernel.unit))
end

---Compiles, and loads the kernel on the device.
---@param recipe gridsh.Recipe
---@return table kernel its fields, without methods
function compile.kernel(recipe)
    local _ <close> = progress.start("compiling", recipe.name or recipe.source_name)
    local kernel = pick(recipe, run_compiler(recipe))
    adopt(kernel, recipe)
    kernel.max_threads = kernel.handle:load()
    state.move_to(recipe.state, kernel.unit)
    return kernel
end

---Raises any error in the source, and loads nothing.
---@param recipe gridsh.Recipe
function compile.verify(recipe)
    run_compiler(recipe)
end

---One that the device cannot run does not keep the others from loading. Its launches are refused.
local function load_all(kernels)
    local has_loaded = false
    for _, kernel in ipairs(kernels) do
        local is_loaded, outcome = pcall(kernel.handle.load, kernel.handle)
        if not is_loaded and not (errors.is_error(outcome) and outcome.kind == "unsupported") then
            error(outcome, 0)
        end
        kernel[is_loaded and "max_threads" or "refusal"] = outcome
        has_loaded = has_loaded or is_loaded
    end
    if kernels[1] and not has_loaded then
        error(kernels[1].refusal, 0)
    end
end

---As `kernel`, for all that the source has. Each gets a recipe that names it alone.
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
        adopt(kernel, compile.merged(recipe, { name = name, listed_name = listed_name }))
    end
    load_all(kernels)
    state.move_to(recipe.state, compiled)
    return kernels, warnings_of(compiled), compiled
end

return compile
