-- The names of C's and CUDA's built-in types.
local dtype = require "gridsh.util.dtype"

local c_types = {}

---The C type of each element type.
c_types.of_dtype = {
    u8 = "unsigned char",
    i8 = "signed char",
    u16 = "unsigned short",
    i16 = "short",
    u32 = "unsigned int",
    i32 = "int",
    u64 = "unsigned long long",
    i64 = "long long",
    f16 = "__half",
    bf16 = "__nv_bfloat16",
    f32 = "float",
    f64 = "double",
}

local DTYPES = {
    bool = "u8",
    char = "i8",
    uchar = "u8",
    short = "i16",
    ushort = "u16",
    int = "i32",
    uint = "u32",
    long = "i64",
    ulong = "u64",
    longlong = "i64",
    ulonglong = "u64",
    size_t = "u64",
    half = "f16",
    __half = "f16",
    __nv_bfloat16 = "bf16",
    float = "f32",
    double = "f64",
}
for bits in ("8 16 32 64"):gmatch("%d+") do
    DTYPES["int" .. bits .. "_t"] = "i" .. bits
    DTYPES["uint" .. bits .. "_t"] = "u" .. bits
end

---@param name string such as "unsigned char" or "float4"
---@return string? dtype
---@return integer? components
function c_types.parse(name)
    local bare, is_unsigned = name:gsub("%f[%w]unsigned%f[%W]", "")
    bare = bare:gsub("%f[%w]signed%f[%W]", ""):gsub("%f[%w]const%f[%W]", ""):gsub("%s", "")
    bare = bare:match("^(.+[tg])int$") or bare
    if bare == "" and name:find("signed") then
        bare = "int"
    end
    local scalar, components = bare:match("^([%a_]+)([1-4])$")
    local found = DTYPES[bare] or DTYPES[scalar]
    if found and is_unsigned > 0 then
        found = found:gsub("^i", "u")
    end
    return found, found and (DTYPES[bare] and 1 or math.tointeger(tonumber(components)))
end

---@param word string
---@return boolean
function c_types.is_type_word(word)
    return word == "void" or c_types.parse(word) ~= nil
end

---@param name string
---@return integer? bytes
function c_types.size(name)
    if name:find("%*%s*$") then
        return dtype.size.u64
    end
    local element, components = c_types.parse(name)
    return element and dtype.size[element] * components
end

---Reads a C literal such as 0.5f, 1e3 or 16u.
---@param text string
---@return number?
function c_types.literal(text)
    text = text:gsub("'", "")
    local integer = text:match("^(0[xX]%x+)[uUlL]*$") or text:match("^([1-9]%d*)[uUlL]*$")
    local octal, binary = text:match("^(0[0-7]*)[uUlL]*$"), text:match("^0[bB]([01]+)[uUlL]*$")
    if integer then
        return tonumber(integer)
    elseif octal or binary then
        return tonumber(octal or binary, octal and 8 or 2)
    end
    local float = tonumber((text:gsub("[fFlL]$", "")))
    return float and float + 0.0
end

---@param number number
---@return number number towards zero, as an integer if one can hold it
function c_types.truncate(number)
    return number < 0 and math.ceil(number) or math.floor(number)
end

---C's `/`, which on two integers drops the fraction.
---@param left number
---@param right number not the integer 0
---@return number
function c_types.divide(left, right)
    if math.type(left) == "integer" and math.type(right) == "integer" then
        return (left - math.fmod(left, right)) // right
    end
    return left / right
end

return c_types
