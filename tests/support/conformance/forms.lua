-- Lists of forms. A form is one statement of CUDA that sets `d` from the operands a, b, c and e.
local values = require "conformance.values"

---@class Tolerance how far a result may lie from the GPU's; any one of the bounds will do
---@field ulps number?
---@field relative number?
---@field absolute number?
---@field domain (fun(x: number): boolean)? of the first float operand; outside it, nothing is promised

---@class Form
---@field name string
---@field result string a type of values.lua
---@field operands string[]
---@field statement string
---@field tolerance Tolerance? without one, every bit has to agree

local Forms = {}
Forms.__index = Forms

local OPERAND_NAMES = { "a", "b", "c", "e" }
local CONSTRAINTS = { [2] = "h", [4] = "r", [8] = "l" }
local ASSEMBLY = [[asm volatile("{ .reg .pred p, q; .reg .b32 w; %s }"
    : "=%s"(d) : %s, "l"(cell), "l"(shared) : "memory");]]

---Spells out "add{,.ftz}.{f16,f32}" as a shell would. Each spelling comes with the choices made.
local function expand(pattern, choices, spellings)
    local head, options, tail = pattern:match("^(.-){(.-)}(.*)$")
    if not head then
        table.insert(spellings, { text = pattern, choices = choices })
        return spellings
    end
    for option in (options .. ","):gmatch("%s*(.-),") do
        local chosen = { table.unpack(choices) }
        table.insert(chosen, option)
        expand(head .. option .. tail, chosen, spellings)
    end
    return spellings
end

---In a signature, "$2" stands for the second choice, and "$" for the type that ends the spelling.
local function new_form(spelling, signature, tolerance)
    local types = {}
    for word in signature:gmatch("%S+") do
        local choice = tonumber(word:match("^%$(%d)$"))
        local name = word == "$" and spelling.text:match("%w+$") or spelling.choices[choice] or word
        table.insert(types, name)
    end
    local result = table.remove(types, 1)
    return { name = spelling.text, result = result, operands = types, tolerance = tolerance }
end

local function assembly(form, text)
    local function constraint(type_name)
        return CONSTRAINTS[assert(values.types[type_name], form.name).bytes]
    end
    local inputs, numbers = {}, { "%0" }
    for i, type_name in ipairs(form.operands) do
        inputs[i] = ('"%s"(%s_bits)'):format(constraint(type_name), OPERAND_NAMES[i])
        table.insert(numbers, "%" .. i)
    end
    text = text or "$ " .. table.concat(numbers, ", ") .. ";"
    local words = { CELL = "%" .. #numbers, SHARED = "%" .. #numbers + 1 }
    text = text:gsub("%$", (form.name:match("^%S+"))):gsub("%u+", words):gsub("%s+", " ")
    return ASSEMBLY:format(text, constraint(form.result), table.concat(inputs, ", "))
end

---Adds PTX instructions. `how.text` is the assembly, if that is more than the instruction and its
---operands: there "$" is the instruction, p, q and w are spare registers, and CELL and SHARED are the
---addresses of eight bytes of global and shared memory that the thread has to itself.
---What follows a blank in the pattern only tells forms apart.
---@param pattern string
---@param signature string the type of the result, and then of each operand
---@param how {text: string?, tolerance: Tolerance?}?
function Forms:instructions(pattern, signature, how)
    how = how or {}
    for _, spelling in ipairs(expand(pattern, {}, {})) do
        local form = new_form(spelling, signature, how.tolerance)
        form.statement = assembly(form, how.text)
        table.insert(self, form)
    end
end

---Adds calls of CUDA functions. `how.text` is the expression, if that is more than the call.
---@param pattern string
---@param signature string
---@param how {text: string?, tolerance: Tolerance?}?
function Forms:functions(pattern, signature, how)
    how = how or {}
    for _, spelling in ipairs(expand(pattern, {}, {})) do
        local form = new_form(spelling, signature, how.tolerance)
        local call = how.text
            or ("$(%s)"):format(table.concat(OPERAND_NAMES, ", ", 1, #form.operands))
        form.statement = ("d = bits_of(%s(%s));"):format(
            form.result,
            (call:gsub("%$", (form.name:match("^%S+"))))
        )
        table.insert(self, form)
    end
end

return {
    OPERAND_NAMES = OPERAND_NAMES,
    new = function()
        return setmetatable({}, Forms)
    end,
}
