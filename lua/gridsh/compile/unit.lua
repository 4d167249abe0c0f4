-- One compilation of a recipe, by whichever compiler can do it.
local characters = require "gridsh.compile.characters"
local errors = require "gridsh.errors"
local log = require "gridsh.compile.log"
local native = require "gridsh.native"
local source_file = require "gridsh.source_file"
local system = require "gridsh.system"

local unit = {}

---@class gridsh.Unit
---@field handle gridsh.ModuleHandle
---@field kernels table[] their fields, without methods
---@field variables gridsh.DeclaredVariable[]
---@field ptx string
---@field log string
---@field left_out string? what was, and why, if only the device code could be compiled
---@field debug_info gridsh.DebugInfo? once it has been needed

local HOST_CODE_SIGNS = {
    "open source file",
    "host functions are not allowed",
    "host variables are not allowed",
    'namespace "std" has no member',
}

local function may_be_program(recipe, refusal)
    for _, sign in ipairs(HOST_CODE_SIGNS) do
        if refusal.message:find(sign, 1, true) then
            return true
        end
    end
    return recipe.stamps ~= nil
end

local function is_defined_in_header(recipe)
    for path in pairs(next(recipe.defines) and recipe.stamps or {}) do
        local text = path ~= recipe.source_name and system.stamp(path) and source_file.read(path)
        for name in (text or ""):gmatch("#%s*define%s+([%w_]+)") do
            if recipe.defines[name] ~= nil then
                return true
            end
        end
    end
    return false
end

local function joined(first, second)
    return table.move(second, 1, #second, #first + 1, { table.unpack(first) })
end

local function run_compiler(...)
    local succeeded, kernels, ptx, warnings, handle = pcall(native.compile, ...)
    if not succeeded then
        return nil, kernels
    end
    local variables = handle:variables()
    return { handle = handle, kernels = kernels, variables = variables, ptx = ptx, log = warnings }
end

local function has_nested_launch(failure)
    return tostring(failure):find("error: device%-side kernel launch could not")
        or tostring(failure):find("error: [^\n]*requires separate compilation mode")
end

---@return gridsh.Attempt
local function new_attempt(recipe, defines, expressions)
    local options = recipe.options
    return function(source, compiler, instances)
        local name, wanted = recipe.source_name, joined(expressions, instances or {})
        local compiled, outcome = run_compiler(source, name, defines, options, wanted, compiler)
        if not compiled and options == recipe.options and has_nested_launch(outcome) then
            options = joined(options, { "-rdc=true" })
            compiled, outcome = run_compiler(source, name, defines, options, wanted, compiler)
        end
        local failure = outcome --[[@as gridsh.Error]]
        local kind = errors.is_error(failure) and failure.kind
        if compiled or kind == "compile" or (kind == "unsupported" and compiler == "nvcc") then
            return compiled, failure
        end
        error(failure, 0)
    end
end

-- Most sources need none of it, and it is a lot to load.
local function program()
    return require "gridsh.compile.program"
end

local function with_defines_in_headers(attempt, recipe)
    local written_out = is_defined_in_header(recipe) and program().with_headers(recipe)
    return function(source, ...)
        return attempt(source == recipe.source and written_out or source, ...)
    end
end

local function compile_cuda(recipe, attempt)
    local may_have_host = recipe.source:find("<<%s*<") or recipe.source:find("%f[%w_]main%s*%(")
    if may_have_host and not recipe.source_lines and program().has_host_function(recipe) then
        return program().compile(recipe, attempt)
    end
    local compiled, refusal = attempt(recipe.source, "nvrtc")
    if refusal and log.errors(refusal.message)[1] and may_be_program(recipe, refusal) then
        return program().compile(recipe, attempt, refusal)
    end
    return compiled, refusal
end

local function text_of_line(recipe, place)
    if place.file ~= recipe.source_name then
        return source_file.lines_of(place.file)[place.line]
    end
    return (recipe.source_lines or source_file.split_lines(recipe.source))[place.line]
end

---Older books and posts are full of these.
local function note_on_removed(first, source)
    local name = first.text:match('^identifier "([%w_]+)" is undefined') or ""
    if name:find("^__shfl[_%l]*$") or name == "__ballot" or name == "__any" or name == "__all" then
        return ("note: %s is now %s_sync, which first takes a mask of lanes"):format(name, name)
    elseif source:find("%f[%w_]texture%s*<") then
        return "note: CUDA 12 removed `texture<...>` references; read through a pointer instead"
    end
end

local function explained(failure, recipe)
    local first = log.errors(failure.message)[1]
    local remark = first
        and (
            characters.explain(text_of_line(recipe, first) or "")
            or note_on_removed(first, recipe.source)
        )
    failure.line = failure.line or log.first_line(failure.message, recipe.source_name)
    if remark then
        failure.message = failure.message:gsub("%s*$", "\n", 1) .. remark
    end
    return failure
end

local function is_ptx(recipe)
    return recipe.source_name:lower():find("%.ptx$") ~= nil
        or recipe.source:find("%f[^\n%z]%s*%.version%s+%d+%.%d+%s.-%.target%s") ~= nil
end

---@param recipe gridsh.Recipe
---@param defines string[]
---@param expressions string[] template instances to make
---@return gridsh.Unit
function unit.compile(recipe, defines, expressions)
    local attempt = new_attempt(recipe, defines, expressions)
    local compiled, failure
    if not is_ptx(recipe) then
        compiled, failure = compile_cuda(recipe, with_defines_in_headers(attempt, recipe))
    elseif defines[1] then
        errors.refuse("%s is PTX, and so takes no defines", recipe.source_name)
    else
        compiled, failure = attempt(recipe.source, "none")
    end
    return compiled or error(explained(failure, recipe), 0)
end

return unit
