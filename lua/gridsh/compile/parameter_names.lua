-- The names of kernels' parameters, which PTX does not keep. They are read from the source where
-- that leaves no doubt, and otherwise from debug information, which takes a second compilation.
local declaration = require "gridsh.cxx.declaration"
local errors = require "gridsh.util.errors"
local source_file = require "gridsh.cxx.source_file"
local tables = require "gridsh.util.tables"

local parameter_names = {}

local function set_name(kernel, number, name)
    kernel.params[number].name = name
    kernel.signature = kernel.handle:name_parameter(number, name)
end

---Names a kernel's parameters as its definition does, unless the text leaves them in doubt.
---@param kernel {base_name: string, params: table[], handle: gridsh.KernelHandle}
---@param text string
---@param is_macro table<string, any>
---@return boolean is_named
function parameter_names.from_source(kernel, text, is_macro)
    local definition = declaration.find_function(text, kernel.base_name)
    if not definition or #definition.parameters ~= #kernel.params then
        return false
    end
    for _, parameter in ipairs(definition.parameters) do
        if is_macro[parameter.name] ~= nil or not (parameter.name or parameter.is_built_in) then
            return false
        end
    end
    for number, parameter in ipairs(definition.parameters) do
        set_name(kernel, number, parameter.name or kernel.params[number].name)
    end
    return true
end

---A kernel is of use without its names, so a source that will not compile with -G is no error.
local function from_compiler(kernel)
    local debug_types = require "gridsh.compile.debug_types"
    local _, described = errors.attempt({ interrupted = true }, debug_types.of_parameters, kernel)
    for number, parameter in ipairs(described or {}) do
        if parameter.name and not parameter.name:find("^__") then -- the compiler's own start so
            set_name(kernel, number, parameter.name)
        end
    end
end

---Replaces arg1, arg2 and so on with the names that the programmer gave.
---@param kernels gridsh.Kernel[] of one compilation
---@param recipe gridsh.Recipe
---@param source string its C++, which is empty for a PTX file
function parameter_names.assign(kernels, recipe, source)
    local is_macro = tables.merged(recipe.defines, source_file.header_macros(recipe))
    source_file.add_macros(is_macro, source)
    local overloads = {}
    for _, kernel in ipairs(kernels) do
        local is_instance = kernel.name:find("<")
        overloads[kernel.base_name] = (overloads[kernel.base_name] or 0) + (is_instance and 0 or 1)
    end
    for _, kernel in ipairs(kernels) do
        local text = kernel.file and source_file.read_if_there(kernel.file) or source
        local is_named = overloads[kernel.base_name] <= 1
            and parameter_names.from_source(kernel, text, is_macro)
        if not is_named and kernel.params[1] then
            from_compiler(kernel)
        end
    end
end

return parameter_names
