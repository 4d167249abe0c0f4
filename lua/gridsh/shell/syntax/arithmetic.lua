-- Rewrites an expression so that it means what it does in C. Nothing is parsed: each stand-in is
-- an operator of the same precedence, with an operand from gridsh.shell.syntax.runtime.
local c_types = require "gridsh.cxx.types"
local dtype = require "gridsh.dtype"
local tokens = require "gridsh.shell.syntax.tokens"

local arithmetic = {}

---How rewritten code names the runtime.
local RUNTIME = "_CUDA"
arithmetic.RUNTIME = RUNTIME

local FUNCTIONS = { ceil = "ceil", ceilf = "ceil", floor = "floor", floorf = "floor" }
FUNCTIONS.min, FUNCTIONS.max, FUNCTIONS.sqrt = "min", "max", "sqrt"

local function starts_operand(token)
    return token.kind == "name" or token.kind == "number" or token.text == "("
end

---Each of these returns the index of the last token that it has dealt with, or nil.
local function rewrite_sizeof(list, at)
    local close = list[at].text == "sizeof"
        and list[at + 1].text == "("
        and tokens.closing(list, at + 1)
    if close then
        local type_name = tokens.spelling(list, at + 2, close - 1)
        tokens.replace(list, at, close, ("%s.sizeof(%q)"):format(RUNTIME, type_name))
        return close
    end
end

local function rewrite_cast(list, at)
    local is_call = list[at - 1].kind == "name" or list[at - 1].text == "]"
    local close = list[at].text == "(" and not is_call and tokens.closing(list, at)
    local element = close and c_types.parse(tokens.spelling(list, at + 1, close - 1))
    if close and element and starts_operand(list[close + 1]) then
        local operand = dtype.is_float(element) and ".AS_FLOAT ^ " or ".AS_INTEGER ^ "
        tokens.replace(list, at, close, " " .. RUNTIME .. operand)
        return close
    end
end

---math.ceil(n / 256) is not C, and whoever writes it counts on the fraction.
local function pass_over_math(list, at)
    local is_math = list[at].text == "math" and list[at + 1].text == "."
    local is_ceil = is_math and list[at + 2].text == "ceil" and list[at + 3].text == "("
    return is_ceil and tokens.closing(list, at + 3) or nil
end

local function rewrite_call(list, at)
    local name, is_field = list[at].text, list[at - 1].text:find("^[.:]$")
    if is_field or list[at + 1].text ~= "(" then
        return nil
    elseif FUNCTIONS[name] then
        list[at].instead = ("%s.c_function(%s, %q)"):format(RUNTIME, name, FUNCTIONS[name])
        return at
    elseif name == "float" or name == "double" or name == "int" then
        list[at].instead = RUNTIME .. (name == "int" and ".to_integer" or ".to_float")
        return at
    end
end

---@param list gridsh.LuaToken[]
---@param from integer after the first token
---@param to integer before the last
---@return boolean whether it divides
function arithmetic.rewrite(list, from, to)
    local divides, at = false, from
    while at <= to do
        if list[at].text == "/" then
            list[at].instead = " * " .. RUNTIME .. ".DIVIDED /"
            divides = true
        end
        local last = rewrite_sizeof(list, at)
            or rewrite_cast(list, at)
            or pass_over_math(list, at)
            or rewrite_call(list, at)
        at = (last or at) + 1
    end
    return divides
end

---@param list gridsh.LuaToken[]
---@param from integer
---@param to integer
---@param name string a function of the runtime, to call with the range
function arithmetic.wrap(list, from, to, name)
    list[from].before = (" %s.%s(%s"):format(RUNTIME, name, list[from].before or "")
    list[to].after = (list[to].after or "") .. ")"
end

---Rewrites a list of sizes. A quotient of floats is cut to a whole number, as C's would be here.
---@param list gridsh.LuaToken[]
---@param from integer
---@param to integer
function arithmetic.rewrite_sizes(list, from, to)
    for _, item in ipairs(tokens.items(list, from, to)) do
        if arithmetic.rewrite(list, item.from, item.to) then
            arithmetic.wrap(list, item.from, item.to, "to_size")
        end
    end
end

return arithmetic
