-- The C types of a unit's parameters and variables. PTX has only their sizes, so the source is
-- compiled once more, with debug information, when one is first wanted.
local dwarf = require "gridsh.compile.dwarf"

local types = {}

---@class gridsh.CType
---@field kind "number"|"pointer"|"array"|"struct"|"opaque"
---@field bytes integer
---@field name string?
---@field is_const boolean?
---@field dtype string? of a number
---@field is_bool boolean?
---@field enumerators table<string, integer>?
---@field target (fun(): gridsh.CType)? of a pointer; a function, since a struct may point to itself
---@field item gridsh.CType? of an array
---@field count integer?
---@field fields gridsh.Field[]? of a struct, with those of its bases and nameless members

---@class gridsh.Field
---@field name string
---@field offset integer
---@field type gridsh.CType
---@field is_optional boolean? it shares its bytes with others
---@field bits integer? of a bit field
---@field shift integer?

local BOOLEAN, FLOAT, SIGNED, SIGNED_CHAR = 2, 4, 5, 6
local PLUS_CONSTANT = "\x23"
local NUMBER_STRUCTS = { __half = "f16", __nv_bfloat16 = "bf16" }

local describe

local function describe_number(entry)
    local letter = entry.encoding == FLOAT and "f"
        or (entry.encoding == SIGNED or entry.encoding == SIGNED_CHAR) and "i"
        or "u"
    return {
        kind = entry.byte_size <= 8 and "number" or "opaque",
        dtype = letter .. 8 * entry.byte_size,
        is_bool = entry.encoding == BOOLEAN,
    }
end

---The names come mangled, as in _ZN4Mode4FASTE.
local function last_name(symbol)
    local name, at = symbol, symbol:find("^_Z") and symbol:find("%d")
    while at do
        local length, start = symbol:match("^(%d+)()", at)
        name = symbol:sub(start, start + tonumber(length) - 1)
        at = symbol:find("%d", start + #name)
    end
    return name
end

local function describe_enum(entry)
    local enumerators = {}
    for _, child in ipairs(entry) do
        enumerators[last_name(child.name or "")] = child.const_value
    end
    local dtype = (entry.byte_size < 4 and "u" or "i") .. 8 * entry.byte_size
    local underlying = entry.type and describe(entry.type).dtype
    return { kind = "number", dtype = underlying or dtype, enumerators = enumerators }
end

local function describe_array(entry)
    local described = describe(entry.type)
    for i = #entry, 1, -1 do
        local count = entry[i].count or (entry[i].upper_bound or -1) + 1
        local item = described
        described = { kind = "array", item = item, count = count, bytes = count * item.bytes }
        described.is_const = item.is_const
    end
    return described
end

local function offset_of(member)
    local location = member.location or 0
    if type(location) == "string" then
        return location:sub(1, 1) == PLUS_CONSTANT and dwarf.leb128(location, 2) or 0
    end
    return location
end

local function new_field(member, described, offset)
    local field = { name = member.name, type = described, offset = offset, bits = member.bit_size }
    if field.bits then
        field.shift = 8 * (member.byte_size or described.bytes) - member.bit_offset - field.bits
    end
    return field
end

---The compiler makes a member named __b_... of each base, and pads with others that start so.
local function describe_struct(entry)
    local struct = { kind = "struct", fields = {} }
    for _, member in ipairs(entry) do
        local is_data = member.tag == "base" or (member.tag == "member" and member.location)
        local described = is_data and describe(member.type)
        local name, added = member.name or "", {}
        if described and described.fields and (name == "" or name:find("^__b_")) then
            added = described.fields --[[@as gridsh.Field[] ]]
        elseif name:find("^__vptr") then
            return { kind = "opaque" }
        elseif described and name ~= "" and not name:find("^__nv_no_debug") then
            added = { new_field(member, described, 0) }
        end
        for _, field in ipairs(added) do
            field.offset = field.offset + offset_of(member)
            field.is_optional = field.is_optional or entry.tag == "union"
            table.insert(struct.fields, field)
        end
    end
    return struct
end

local DESCRIBERS = {
    number = describe_number,
    enum = describe_enum,
    array = describe_array,
    struct = describe_struct,
    union = describe_struct,
}

---@param entry gridsh.DebugEntry?
---@return gridsh.CType
function describe(entry)
    if not entry then
        return { kind = "opaque", bytes = 0 }
    elseif entry.tag == "alias" or entry.tag == "const" then
        local described = describe(entry.type)
        described.is_const = described.is_const or entry.tag == "const"
        return described
    elseif entry.tag == "pointer" then
        local function target()
            return describe(entry.type)
        end
        return { kind = "pointer", bytes = 8, target = target }
    elseif NUMBER_STRUCTS[entry.name] then
        return { kind = "number", bytes = 2, name = entry.name, dtype = NUMBER_STRUCTS[entry.name] }
    end
    local described = DESCRIBERS[entry.tag] and DESCRIBERS[entry.tag](entry) or { kind = "opaque" }
    described.bytes = described.bytes or entry.byte_size or 0
    described.name = entry.name and last_name(entry.name)
    return described
end

local function entry_of(unit, symbol)
    unit.debug_info = unit.debug_info or dwarf.read(unit.handle:debug_ptx())
    return unit.debug_info[symbol]
end

---@param kernel gridsh.Kernel
---@return {name: string?, type: gridsh.CType}[]? parameters nil if they are not described
function types.of_parameters(kernel)
    local parameters = {}
    for _, child in ipairs(entry_of(kernel.unit, kernel.symbol) or {}) do
        if child.tag == "parameter" then
            table.insert(parameters, { name = child.name, type = describe(child.type) })
        end
    end
    return #parameters == #kernel.params and parameters or nil
end

---@param unit gridsh.Unit
---@param variable gridsh.DeclaredVariable
---@return gridsh.CType
function types.of_variable(unit, variable)
    local entry = entry_of(unit, variable.symbol)
    local described = entry and describe(entry.type)
    if described and described.bytes == variable.bytes then
        return described
    end
    local letter, bits =
        unit.ptx:match("%.([usbf])(%d+)%s+" .. variable.symbol:gsub("%p", "%%%0") .. "[^%w_]")
    local dtype = letter and (({ s = "i", b = "u" })[letter] or letter) .. bits or "u8"
    local item = { kind = "number", name = dtype, dtype = dtype, bytes = (tonumber(bits) or 8) // 8 }
    local count = variable.bytes // item.bytes
    local array =
        { kind = "array", item = item, count = count, bytes = variable.bytes, is_untyped = true }
    return count == 1 and item or array
end

return types
