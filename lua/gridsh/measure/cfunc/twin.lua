-- A C function's twin: an empty kernel with the same parameters. Binding arguments to it gives the
-- function a kernel's checks and packing.
local compile = require "gridsh.compile"
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"
local set_of = require "gridsh.util.set_of"
local tokens = require "gridsh.cxx.tokens"

local twin = {}

local DROPPED = set_of "restrict __restrict __restrict__ register"
local ONLY_CXX = set_of [[
    new delete this class template typename namespace private public protected friend virtual
    operator using try catch throw export explicit mutable]]
local ENDS_HEADING = set_of ") const noexcept"
local VECTOR_BASES = set_of "char uchar short ushort int uint long ulong float double"

local function as_cxx(c_text)
    local text = c_text:gsub("[%w_]+", function(word)
        return DROPPED[word] and "" or word == "_Bool" and "bool" or ONLY_CXX[word] and word .. "_"
    end)
    return (text:gsub("> >", ">>"):gsub("(%l+) _Complex", "%12"):gsub("_Complex (%l+)", "%12"))
end

---A reference that can be assigned through takes an array, and any other takes a value.
---invoke.hpp has the same rule.
local function without_reference(type_text)
    local referent = type_text:match("^(.*) &$")
    local is_assignable = referent
        and not referent:find("[*&]")
        and not referent:find("%f[%w_]const%f[^%w_]")
    return is_assignable and referent .. " *" or type_text:gsub("%( & %)", ""):gsub("[ &]+$", "")
end

---An array, of any rank, is passed as a pointer to its elements.
---@return string? type nil for a function pointer
local function passed_type(parameter)
    local list, kept, is_array, is_grouped, at =
        tokens.of_source((without_reference(parameter.type))), {}, false, false, 1
    while list[at] do
        local text = list[at].text
        if text == "[" then
            is_array, at = true, tokens.last_of(list, at)
        elseif text == "(" and (is_grouped or list[at + 1].text ~= "*") then
            return nil
        elseif text == "(" or text == ")" then
            is_grouped = true
        else
            table.insert(kept, list[at])
        end
        at = at + 1
    end
    return tokens.spelling(kept) .. (is_array and not is_grouped and " *" or "")
end

---@alias gridsh.CParam {name: string, type: string}

---@param definition gridsh.Definition of a function
---@return gridsh.CParam[]
function twin.params(definition)
    local params = {}
    for i, parameter in ipairs(definition.parameters) do
        params[i] = { name = parameter.name, type = passed_type(parameter) }
        if parameter.type:find("vector <") then
            local problem =
                "`%s` of %s is a vector, which cannot be passed; take a pointer and a length"
            errors.raise("unsupported", problem, parameter.name or i, definition.names[1])
        elseif not (params[i].name and params[i].type) or parameter.type:find("long double") then
            local problem = "parameter %d of %s, `%s`, is not a named number, struct or array"
            errors.raise("unsupported", problem, i, definition.names[1], parameter.text)
        end
    end
    return params
end

---A C programmer's own uchar4 stands for CUDA's.
local function is_vector(name)
    return VECTOR_BASES[name:match("^(%l+)[1-4]$")] ~= nil
end

local function declares_any(definition, is_wanted)
    local is_declared = lists.any(definition.names, function(name)
        return is_wanted[name]
    end)
    return is_declared and not is_vector(definition.names[#definition.names])
end

---The twin needs only the layout of a struct, and its methods may use what a GPU lacks.
local function without_method_bodies(list)
    local kept, at = {}, 1
    while list[at] do
        local is_body = list[at].text == "{" and at > 1 and ENDS_HEADING[list[at - 1].text]
        table.insert(kept, list[at])
        at = is_body and math.max(tokens.last_of(list, at), at + 1) or at + 1
    end
    return kept
end

---Only a definition that was read as C++ has a scope.
local function for_device(definition, text)
    if not definition.scope then
        return as_cxx(text)
    end
    return (text:gsub("std :: ([%w_]+_t)%f[^%w_]", "%1"))
end

local function in_scope(definition, text)
    local scope = (definition.scope or ""):match("(.*)::")
    return scope and ("namespace %s { %s }"):format(scope, text) or text
end

---Only the types that the parameters need, since the rest may not be C++.
local function needed_types(params, types)
    local is_wanted, needed = {}, {}
    local function want(text)
        for word in text:gmatch("[%w_]+") do
            is_wanted[word] = true
        end
    end
    for _, param in ipairs(params) do
        want(param.type)
    end
    for i = #types, 1, -1 do
        if declares_any(types[i], is_wanted) then
            local text = tokens.spelling(
                types[i].scope and without_method_bodies(types[i].tokens) or types[i].tokens
            )
            want(text)
            table.insert(needed, 1, in_scope(types[i], for_device(types[i], text)))
        end
    end
    return table.concat(needed, "\n")
end

local SOURCE = [[
namespace c {
typedef long ssize_t;
%s
%s
}
]]

local function compile_or_explain(name, source)
    local recipe = compile.recipe("gpu.cfunc", source, "twin.cu", { options = "-default-device" })
    local succeeded, result = pcall(compile.kernel, recipe)
    if not succeeded and errors.is_error(result) and result.kind == "compile" then
        local first = log.errors(result.message)[1]
        local problem = "%s has a parameter of a type that gridsh cannot pass: %s"
        errors.raise("unsupported", problem, name, first and first.text or result.message)
    end
    return succeeded and result or error(result, 0)
end

---@param definition gridsh.Definition of the function
---@param params gridsh.CParam[]
---@param types gridsh.Definition[] that the source declares
---@return gridsh.Kernel
function twin.new(definition, params, types)
    local name, declared = definition.names[1], {}
    for i, param in ipairs(params) do
        declared[i] = ("%s p%d"):format(for_device(definition, param.type), i)
    end
    local heading = ("__global__ void gridsh_twin(%s) {}"):format(table.concat(declared, ", "))
    local source = SOURCE:format(needed_types(params, types), in_scope(definition, heading))
    local kernel = compile_or_explain(name, source)
    native.rename_kernel(kernel.handle, name)
    kernel.name, kernel.signature = name, name .. "()"
    for i, param in ipairs(kernel.params) do
        param.name = params[i].name
        kernel.signature = kernel.handle:name_parameter(i, param.name):gsub("%f[%w_]c::", "")
        if param.type:find("%*.*%*$") then
            local problem = "`%s` of %s is a table of pointers; pass one flat array, as to a kernel"
            errors.raise("unsupported", problem, param.name, name)
        end
    end
    return kernel
end

return twin
