-- Which branches of #if the compiler takes. Only the given macros and CUDA's own are known here, so
-- callers prefer the compiler's word wherever it has one.
local declaration = require "gridsh.cxx.declaration"
local lists = require "gridsh.util.lists"
local native = require "gridsh.native"
local tables = require "gridsh.util.tables"
local tokens = require "gridsh.cxx.tokens"

local preprocessor = {}

local PREDEFINED = { __CUDACC__ = {}, __CUDACC_RTC__ = {}, __CUDA_ARCH__ = {}, __cplusplus = {} }

local function compiler_version(part)
    return tonumber((select(part, assert(native.toolkit()).version:match("(%d+)%.(%d+)"))))
end

-- These open the device or the compiler, so they are worked out only for an #if that names them.
local VALUES = setmetatable({ __cplusplus = 201703 }, {
    __index = function(_, name)
        if name == "__CUDA_ARCH__" then
            return math.floor(100 * tonumber(native.device().capability) + 0.5)
        elseif name == "__CUDACC_VER_MAJOR__" or name == "__CUDACC_VER_MINOR__" then
            return compiler_version(name:find("MAJOR") and 1 or 2)
        elseif name == "CUDA_VERSION" or name == "CUDART_VERSION" then
            return 1000 * compiler_version(1) + 10 * compiler_version(2)
        end
    end,
})

local function holds(directive, macros)
    if directive.word == "ifdef" or directive.word == "ifndef" then
        return (macros[directive.subject] ~= nil) == (directive.word == "ifdef")
    end
    local words = tokens.of_directive(directive)
    local expression = require "gridsh.cxx.expression" -- most sources have no #if
    return directive.word == "else"
        or (expression.evaluate(lists.slice(words, 2, #words), macros, VALUES, 0) or 0) ~= 0
end

---@param branches {is_on: boolean, is_settled: boolean}[] the open #ifs, after one for the top level
local function follow_condition(branches, directive, macros)
    if directive.nesting > 0 then
        table.insert(branches, { is_settled = not branches[#branches].is_on })
    elseif #branches == 1 then
        return
    elseif directive.nesting < 0 then
        table.remove(branches)
        return
    end
    local branch = branches[#branches]
    branch.is_on = not branch.is_settled and holds(directive, macros)
    branch.is_settled = branch.is_settled or branch.is_on
end

---@param defines table<string, string|number|boolean>?
---@return table<string, {value: gridsh.CudaToken[]}> macros
function preprocessor.macros_of(defines)
    local macros = {}
    for name, value in pairs(defines or {}) do
        macros[name] = { value = tokens.of_source(tostring(value)) }
    end
    return macros
end

---Each definition that is compiled, mapped to what it is once its own #if lines have been obeyed.
---@alias gridsh.Compiled table<gridsh.Definition, gridsh.Definition>

---@param definitions gridsh.Definition[] in the order of the source
---@param defines table<string, string|number|boolean>? which win over the source's own
---@return gridsh.Compiled
function preprocessor.run(definitions, defines)
    local given, compiled, branches = preprocessor.macros_of(defines), {}, { { is_on = true } }
    local macros = tables.merged(PREDEFINED, given)
    for _, definition in ipairs(definitions) do
        local kept, kind, name = {}, definition.kind, definition.names[1]
        for _, token in ipairs(definition.tokens) do
            if token.nesting then
                follow_condition(branches, token, macros)
            elseif branches[#branches].is_on then
                table.insert(kept, token)
            end
        end
        if #kept == #definition.tokens then
            compiled[definition] = definition
        elseif kept[1] then
            local reread =
                declaration.read(tokens.of_source(tokens.spelling(kept, "\n")), 1, macros)
            compiled[definition] = reread and tables.merged(reread, { scope = definition.scope })
        end
        if kept[1] and (kind == "macro" or kind == "undef") then
            macros[name] = kind == "macro" and (given[name] or definition) or nil
        end
    end
    return compiled
end

return preprocessor
