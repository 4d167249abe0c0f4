-- gpu.module: all the kernels of a source.
local build = require "gridsh.build"
local compile = require "gridsh.compile"
local expect = require "gridsh.expect"

local module = {}

local Module = {}

function Module.__tostring(members)
    local lines = {}
    for _, member in pairs(members) do
        table.insert(lines, tostring(member))
    end
    table.sort(lines)
    return table.concat(lines, "\n")
end

---All the kernels of a source, by name. Overloaded ones go by their signature.
---@param source_or_path string
---@param options gridsh.CompileOptions?
---@return table<string, gridsh.Kernel>
function module.new(source_or_path, options)
    expect.type(source_or_path, "string", "gpu.module: the source or path")
    local is_source = source_or_path:find("[\n{;]") or source_or_path:find("__global__")
    local recipe = is_source and compile.recipe("gpu.module", source_or_path, "kernel.cu", options)
        or build.file_recipe("gpu.module", source_or_path, options)
    local members = {}
    for _, member in ipairs((build.all_kernels(recipe))) do
        members[member.recipe.name] = member
    end
    if next(members) == nil then
        compile.refuse_no_kernel(recipe)
    end
    return setmetatable(members, Module)
end

return module
