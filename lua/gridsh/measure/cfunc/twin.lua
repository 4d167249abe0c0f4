-- A C function's twin: an empty kernel with the same parameters. Binding arguments to it gives the
-- function a kernel's checks and packing.
local compile = require "gridsh.compile"
local errors = require "gridsh.errors"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"
local outline = require "gridsh.cfunc.outline"
local set_of = require "gridsh.set_of"

local twin = {}

local DROPPED = set_of "restrict __restrict __restrict__ register"
local ONLY_CXX = set_of [[
    new delete this class template typename namespace private public protected friend virtual
    operator using try catch throw export explicit mutable]]
local NOT_NAMES = set_of [[
    const volatile struct union enum typedef signed unsigned void char short int long float double
    _Bool _Complex]]
local VECTOR_BASES = set_of "char uchar short ushort int uint long ulong float double"

local function is_name(word)
    return word:find("^[%a_]") and not NOT_NAMES[word] and not DROPPED[word]
end

local function as_cxx(words)
    local kept = {}
    for _, word in ipairs(words) do
        local spelling = word == "_Bool" and "bool" or ONLY_CXX[word] and word .. "_" or word
        kept[#kept + 1] = not DROPPED[word] and spelling or nil
    end
    local text = table.concat(kept, " "):gsub("> >", ">>")
    return (text:gsub("(%l+) _Complex", "%12"):gsub("_Complex (%l+)", "%12"))
end

---@class gridsh.CParam
---@field name string
---@field type string[] its words; an array, of any rank, is a pointer to its elements

---@return gridsh.CParam? nil for a function pointer, for `...` and for one with no name
local function read_param(words)
    local plain, is_array, is_grouped, at = {}, false, false, 1
    while words[at] do
        if words[at] == "[" then
            is_array, at = true, outline.closing(words, at)
        elseif words[at] == "(" and (is_grouped or words[at + 1] ~= "*") then
            return nil
        elseif words[at] == "(" or words[at] == ")" then
            is_grouped = true
        else
            table.insert(plain, words[at])
        end
        at = at + 1
    end
    local name = table.remove(plain)
    plain[#plain + 1] = is_array and not is_grouped and "*" or nil
    return plain[1] and is_name(name) and { name = name, type = plain } or nil
end

---@param head gridsh.CFunctionHead
---@return gridsh.CParam[]
function twin.params(head)
    local params = {}
    for i, words in ipairs(head.params) do
        params[i] = read_param(words)
        if not params[i] or table.concat(words):find("longdouble") then
            local problem = "parameter %d of %s, `%s`, is not a named number, struct or array"
            errors.raise("unsupported", problem, i, head.name, table.concat(words, " "))
        end
    end
    return params
end

---A C programmer's own uchar4 stands for CUDA's.
local function is_vector(name)
    return VECTOR_BASES[name:match("^(%l+)[1-4]$")] ~= nil
end

---The names that a declaration gives: those outside its braces, and an enum's constants.
local function declares_any(words, is_wanted)
    local at, is_enum = 1, false
    while words[at] do
        is_enum = is_enum or words[at] == "enum"
        if words[at] == "{" and not is_enum then
            at = outline.closing(words, at)
        elseif is_name(words[at]) and is_wanted[words[at]] then
            return not is_vector(words[#words - 1])
        end
        at = at + 1
    end
    return false
end

---Only what the parameters need, since the rest may not be C++.
local function needed_types(params, types)
    local is_wanted, needed = {}, {}
    local function want(words)
        for _, word in ipairs(words) do
            is_wanted[word] = true
        end
    end
    for _, param in ipairs(params) do
        want(param.type)
    end
    for i = #types, 1, -1 do
        if declares_any(types[i], is_wanted) then
            want(types[i])
            table.insert(needed, 1, as_cxx(types[i]))
        end
    end
    return table.concat(needed, "\n")
end

local SOURCE = [[
namespace c {
typedef long ssize_t;
%s
__global__ void gridsh_twin(%s) {}
}
]]

local function compile_or_explain(name, source)
    local succeeded, result = pcall(compile.kernel, compile.recipe("gpu.cfunc", source, "twin.cu"))
    if not succeeded and errors.is_error(result) and result.kind == "compile" then
        local first = log.errors(result.message)[1]
        local problem = "%s has a parameter of a type that gridsh cannot pass: %s"
        errors.raise("unsupported", problem, name, first and first.text or result.message)
    end
    return succeeded and result or error(result, 0)
end

---@param name string
---@param params gridsh.CParam[]
---@param types string[][] that the source declares
---@return gridsh.Kernel
function twin.new(name, params, types)
    local declared = {}
    for i, param in ipairs(params) do
        declared[i] = ("%s p%d"):format(as_cxx(param.type), i)
    end
    local source = SOURCE:format(needed_types(params, types), table.concat(declared, ", "))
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
