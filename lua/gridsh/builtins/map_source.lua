-- The CUDA source that gpu.map writes around an expression, and the kernels compiled from it.
local errors = require "gridsh.util.errors"
local format = require "gridsh.util.format"
local library = require "gridsh.array.library"
local lists = require "gridsh.util.lists"
local memo = require "gridsh.util.memo"
local suggest = require "gridsh.util.suggest"

local map_source = {}

local FORMULA = [[
#include "gridsh_map.cuh"

namespace formulas {
struct Formula {
    __device__ auto operator()(%s) const
    {
        return (
%s
        );
    }
};
}
]]

local KERNEL = [[
__global__ void map(%s *out, ulonglong3 strides, ulonglong3 extents, u64 width%s)
{
    map_elements<%d, %d, %d>(out, strides, extents, width, formulas::Formula()%s);
}
]]

local TYPE_PROBE = "__global__ void probe(decltype(+formulas::Formula()(%s)) result) {}\n"
local FLOAT_TYPES = { float = "f32", double = "f64" }

local kernels = memo.new()

local function list(operands, describe, separator)
    return table.concat(lists.map(operands, describe), separator)
end

local function formula_source(expression, operands)
    local parameters = list(operands, function(operand)
        return ("const %s %s"):format(operand.type, operand.name)
    end, ", ")
    return FORMULA:format(parameters, expression)
end

local function advice_for(problem, expression, operands)
    local unknown = problem:match('identifier "(.-)" is undefined')
    if unknown then
        local names = lists.pluck(operands, "name")
        local known = #names > 0 and "the inputs: " .. format.list(names) or "there is no input"
        return ("%s; %s"):format(suggest.aside(unknown, names), known)
    elseif expression:find("^", 1, true) or expression:find("**", 1, true) then
        return "; a power is pow(a, b) in C"
    elseif expression:find("[", 1, true) then
        return "; a name stands for one element, and takes no index"
    elseif expression:find("%", 1, true) then
        return "; the remainder of floats is fmod(a, b) in C"
    end
    return ""
end

---Tries each name on the compiler, which alone knows all of its keywords and macros.
local function check_names(operands)
    for _, operand in ipairs(operands) do
        local source = formula_source(operand.name, { operand }) .. TYPE_PROBE:format(0)
        if not pcall(library.compile, source, "map.cu") then
            errors.refuse("gpu.map: an input cannot be named %q, which C has taken", operand.name)
        end
    end
end

local function compile(source, expression, operands)
    local succeeded, result = pcall(library.compile, source, "map.cu")
    if succeeded then
        return result
    end
    local err = result --[[@as gridsh.Error]]
    if err.kind ~= "compile" then
        error(err, 0)
    end
    check_names(operands)
    local problem = err.message:match("error[^:\n]*: ([^\n]*)") or err.message
    local advice = advice_for(problem, expression, operands)
    errors.raise("compile", 'gpu.map: cannot compile "%s": %s%s', expression, problem, advice)
end

local function parameter(operand, i)
    if operand.array then
        return (", const %s *in%d, ulonglong3 strides%d"):format(operand.array.dtype, i, i)
    elseif operand.number then
        return (", %s in%d"):format(operand.type, i)
    end
    return (", ulonglong3 strides%d"):format(i)
end

local function argument(operand, i)
    if operand.array then
        local kind = ("Elements<%s, %d>"):format(operand.array.dtype, operand.walker.step)
        return (", %s{in%d, strides%d}"):format(kind, i, i)
    elseif operand.number then
        return (", Constant<%s>{in%d}"):format(operand.type, i)
    end
    return (", Counter<%d>{strides%d}"):format(operand.walker.step, i)
end

---@param expression string
---@param operands gridsh.Operand[] with their walkers planned
---@param out_type string
---@param walk gridsh.Walk
---@return gridsh.LibraryKernel
function map_source.kernel(expression, operands, out_type, walk)
    local parameters, arguments = list(operands, parameter), list(operands, argument)
    local kernel = KERNEL:format(out_type, parameters, walk.pack, walk.rows, walk.axes, arguments)
    local source = formula_source(expression, operands) .. kernel
    return kernels(source, compile, source, expression, operands)
end

---The type that C gives the expression.
---@param expression string
---@param operands gridsh.Operand[]
---@return "f32"|"f64"|"i64" the last for every integer type
function map_source.result_type(expression, operands)
    local arguments = list(operands, function(operand)
        return operand.type .. "()"
    end, ", ")
    local source = formula_source(expression, operands) .. TYPE_PROBE:format(arguments)
    return FLOAT_TYPES[kernels(source, compile, source, expression, operands).params[1].type]
        or "i64"
end

return map_source
