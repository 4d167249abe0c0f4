-- Rewrites an expression so that it means what it does in C. Nothing is parsed: a division or a cast
-- becomes a Lua operator of the same precedence, whose operand from runtime.lua does the work.
local c_types = require "gridsh.cxx.c_types"
local dtype = require "gridsh.util.dtype"
local lua_tokens = require "gridsh.shell.syntax.lua_tokens"

local arithmetic = {}

---How rewritten code names the runtime.
local RUNTIME = "_CUDA"
arithmetic.RUNTIME = RUNTIME

local FUNCTIONS = { ceil = "ceil", ceilf = "ceil", floor = "floor", floorf = "floor" }
FUNCTIONS.min, FUNCTIONS.max, FUNCTIONS.sqrt = "min", "max", "sqrt"

local function starts_operand(token)
    return token.kind == "name" or token.kind == "number" or token.text == "("
end

---This rule and the next three return the index of the last token that they consumed, or nil.
local function rewrite_sizeof(list, at)
    local close = list[at].text == "sizeof"
        and list[at + 1].text == "("
        and lua_tokens.closing(list, at + 1)
    if close then
        local type_name = lua_tokens.spelling(list, at + 2, close - 1)
        lua_tokens.replace(list, at, close, ("%s.sizeof(%q)"):format(RUNTIME, type_name))
        return close
    end
end

local function rewrite_cast(list, at)
    local is_call = list[at - 1].kind == "name" or list[at - 1].text == "]"
    local close = list[at].text == "(" and not is_call and lua_tokens.closing(list, at)
    local element = close and c_types.parse(lua_tokens.spelling(list, at + 1, close - 1))
    if close and element and starts_operand(list[close + 1]) then
        local operand = dtype.is_float(element) and ".AS_FLOAT ^ " or ".AS_INTEGER ^ "
        lua_tokens.replace(list, at, close, " " .. RUNTIME .. operand)
        return close
    end
end

---math.ceil(n / 256) is Lua, and needs the fraction, so its division is left alone.
local function pass_over_math(list, at)
    local is_math = list[at].text == "math" and list[at + 1].text == "."
    local is_ceil = is_math and list[at + 2].text == "ceil" and list[at + 3].text == "("
    return is_ceil and lua_tokens.closing(list, at + 3) or nil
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
---@param from integer at least 2
---@param to integer less than #list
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

---Rewrites a list of sizes. A quotient of floats is truncated, as C does for an integer parameter.
---@param list gridsh.LuaToken[]
---@param from integer
---@param to integer
function arithmetic.rewrite_sizes(list, from, to)
    for _, item in ipairs(lua_tokens.items(list, from, to)) do
        if arithmetic.rewrite(list, item.from, item.to) then
            arithmetic.wrap(list, item.from, item.to, "to_size")
        end
    end
end

return arithmetic
