-- A source with its floats made doubles. No line moves.
local edits = require "gridsh.cxx.edits"
local set_of = require "gridsh.util.set_of"
local tokens = require "gridsh.cxx.tokens"

local widen = {}

local WIDER = { float = "double", __fdividef = "__ddiv_rn", __fmaf_rn = "__fma_rn" }
for length = 1, 4 do
    WIDER["float" .. length] = "double" .. length
    WIDER["make_float" .. length] = "make_double" .. length
end
for name in ("add sub mul div rcp sqrt"):gmatch("%S+") do
    WIDER[("__f%s_rn"):format(name)] = ("__d%s_rn"):format(name)
end
for name in ("exp exp10 log log2 log10 pow sin cos tan sincos"):gmatch("%S+") do
    WIDER[("__%sf"):format(name)] = name
end
for name in
    ([[fabs fmax fmin fmod fma fdim sqrt rsqrt cbrt hypot pow exp exp2 exp10 expm1 log log2 log10
    log1p sin cos tan sincos sinpi cospi asin acos atan atan2 sinh cosh tanh erf erfc floor ceil
    round rint nearbyint trunc copysign ldexp]]):gmatch("%S+")
do
    WIDER[name .. "f"] = name
end

local SEES_BITS = set_of "union asm __asm__ memcpy memset bit_cast"
local RECORDS = set_of "struct class"
local OTHER_TYPES =
    set_of "char short int long unsigned signed uchar uint uchar4 int2 int4 uint2 uint4"

local function wider_text(token)
    if token.kind == "name" then
        return WIDER[token.text]
    end
    local is_hex = token.text:find("^0[xX]")
    local is_float = token.kind == "number" and token.text:find(is_hex and "[pP]" or "[.eE]")
    return is_float and token.text:match("^(.*)[fF]$") or nil
end

---A cast such as (int *) may take a float's bits, or count its bytes.
local function is_cast_to_other(list, at)
    local text, after = list[at].text, list[at + 1].text
    return (OTHER_TYPES[text] or text:find("^u?int%d+_t$"))
        and (after == "*" or after == "&")
        and list[at + 2].text:find("^[)>]$")
end

local function is_record_of_floats(list, at)
    local body = at + 1
    while RECORDS[list[at].text] and list[body].text:find("^[^{;,>)=*]") do
        body = tokens.last_of(list, body) + 1
    end
    local has_body = RECORDS[list[at].text] and list[body].text == "{"
    for inside = body, has_body and tokens.last_of(list, body) or 0 do
        if list[inside].text:find("^float%d?$") then
            return true
        end
    end
    return false
end

---@return boolean is_safe
local function add_changes(changes, list)
    for at = 1, #list do
        local token = list[at]
        if token.word == "define" then
            if not add_changes(changes, select(2, tokens.of_macro(token))) then
                return false
            end
        elseif
            SEES_BITS[token.text]
            or token.kind == "name" and token.text:find("^__%a+_as_%a+$")
            or is_cast_to_other(list, at)
            or is_record_of_floats(list, at)
        then
            return false
        elseif token.text == "printf" and list[at + 1].text == "(" then -- the copy runs unseen
            table.insert(changes, { from = token.from, to = token.to, text = "sizeof printf" })
        elseif wider_text(token) then
            table.insert(changes, { from = token.from, to = token.to, text = wider_text(token) })
        end
    end
    return true
end

---@param source string
---@return string? source nil if it may depend on how a float is laid out
function widen.source(source)
    local changes = {}
    return add_changes(changes, tokens.padded(tokens.of_source(source)))
            and edits.replace(source, changes)
        or nil
end

---A type may also come in by a define, or as the argument of a template.
---@param recipe gridsh.Recipe
---@return {source: string, name: string?, listed_name: string?, defines: table}? changes to it
function widen.recipe(recipe)
    local changes = { source = widen.source(recipe.source), defines = {} }
    changes.name = recipe.name and widen.source(recipe.name)
    changes.listed_name = recipe.listed_name and widen.source(recipe.listed_name)
    for name, value in pairs(recipe.defines) do
        changes.defines[name] = value
        if type(value) == "string" then
            changes.defines[name] = widen.source(value)
        end
        if changes.defines[name] == nil then
            return nil
        end
    end
    return changes.source and changes or nil
end

return widen
