-- From source and options to the kernel that was asked for.
local errors = require "gridsh.errors"
local expect = require "gridsh.expect"
local format = require "gridsh.format"
local native = require "gridsh.native"
local progress = require "gridsh.progress"

local compile = {}

---@class gridsh.Recipe
---@field source string
---@field source_name string
---@field name string?
---@field defines table<string, string|number|boolean>
---@field options string[] for NVRTC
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

local function append_strings(list, value, what, prefix)
    if type(value) ~= "table" then
        value = { value }
    end
    for key, item in pairs(value) do
        if math.type(key) ~= "integer" or type(item) ~= "string" then
            errors.refuse("%s must be a string, or a list of strings", what)
        end
    end
    for _, item in ipairs(value) do
        table.insert(list, prefix .. item)
    end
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
        { source = source:gsub("^\u{feff}", ""), source_name = source_name, options = {} }
    recipe.name = options.name ~= nil and expect.type(options.name, "string", owner .. ": name")
        or nil
    recipe.defines = compile.merged(expect.type(options.defines or {}, "table", "defines"), {})
    append_strings(recipe.options, options.include, owner .. ": include", "-I")
    append_strings(recipe.options, flags, owner .. ": options", "")
    return recipe
end

local function signatures(kernels)
    local lines = {}
    for i, kernel in ipairs(kernels) do
        lines[i] = "\n  " .. kernel.signature
    end
    return table.concat(lines)
end

---@param recipe gridsh.Recipe
function compile.refuse_no_kernel(recipe)
    local template = recipe.source:match("template%s*%b<>%s*__global__.-void.-([%w_]+)%s*%(")
    if template then
        errors.refuse(
            '%s is a template: say which instance, as in {name = "%s<float>"}',
            template,
            template
        )
    end
    errors.raise(
        "compile",
        "%s has no kernel: a kernel is declared `__global__ void`",
        recipe.source_name
    )
end

local function names_instance(recipe)
    return recipe.name ~= nil and recipe.name:find("<.*>%s*$") ~= nil
end

local function pick(kernels, recipe)
    local matching = {}
    for _, kernel in ipairs(kernels) do
        local is_named = recipe.name == kernel.name
            or recipe.name == kernel.base_name
            or recipe.name == kernel.signature
        if not recipe.name or is_named or (names_instance(recipe) and kernel.was_asked_for) then
            table.insert(matching, kernel)
        end
    end
    if #kernels == 0 then
        compile.refuse_no_kernel(recipe)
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

local function run_compiler(recipe)
    local defines = compile.define_list(recipe.defines)
    local expressions = { names_instance(recipe) and recipe.name or nil }
    local kernels, ptx, log =
        native.compile(recipe.source, recipe.source_name, defines, recipe.options, expressions)
    local warnings = log ~= "" and log:gsub("%s+$", "") or nil
    for _, kernel in ipairs(kernels) do
        kernel.ptx = ptx
        kernel.warnings = warnings
        kernel.prints = ptx:find("vprintf", 1, true) ~= nil
    end
    return kernels, warnings
end

local function load_on_device(kernel, recipe)
    kernel.defines = recipe.defines
    kernel.recipe = recipe
    kernel.source_lines = recipe.source_lines
    kernel.max_threads = kernel.handle:load()
    return kernel
end

---Compiles, and loads the kernel on the device.
---@param recipe gridsh.Recipe
---@return table kernel its fields, without methods
function compile.kernel(recipe)
    local _ <close> = progress.start("compiling", recipe.name or recipe.source_name)
    return load_on_device(pick(run_compiler(recipe), recipe), recipe)
end

---Raises any error in the source, and loads nothing.
---@param recipe gridsh.Recipe
function compile.verify(recipe)
    run_compiler(recipe)
end

---As `kernel`, for all that the source has. Each gets a recipe that names it alone.
---@param recipe gridsh.Recipe
---@return table[] kernels in the order of the source
---@return string? warnings
function compile.all_kernels(recipe)
    local _ <close> = progress.start("compiling", recipe.source_name)
    local kernels, warnings = run_compiler(recipe)
    local namesakes = {}
    for _, kernel in ipairs(kernels) do
        namesakes[kernel.name] = (namesakes[kernel.name] or 0) + 1
    end
    for _, kernel in ipairs(kernels) do
        local name = namesakes[kernel.name] == 1 and kernel.name or kernel.signature
        load_on_device(kernel, compile.merged(recipe, { name = name }))
    end
    table.sort(kernels, function(a, b)
        return a.line < b.line or (a.line == b.line and a.signature < b.signature)
    end)
    return kernels, warnings
end

return compile
