-- The C types of a unit's parameters and variables. PTX has only their sizes, so the source is
-- compiled once more, with debug information, when one is first wanted.
local dwarf = require "gridsh.compile.dwarf"
local dtype_sizes = require("gridsh.util.dtype").size
local edits = require "gridsh.cxx.edits"
local errors = require "gridsh.util.errors"
local marked_source = require "gridsh.compile.marked_source"
local patterns = require "gridsh.util.patterns"

local debug_types = {}

---@class gridsh.CType
---@field kind "number"|"pointer"|"array"|"struct"|"opaque"
---@field bytes integer
---@field name string?
---@field handle ("texture"|"surface")? what a number stands for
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
local HANDLES = { cudaTextureObject_t = "texture", cudaSurfaceObject_t = "surface" }
local NUMBER_STRUCTS = { __half = "f16", __nv_bfloat16 = "bf16" }

-- NVRTC does not describe the __shared__ variables of a function, but it does describe local pointers.
local POINTER_PREFIX = "gridsh_pointer_to_"

local describe

local function describe_number(entry)
    local letter = entry.encoding == FLOAT and "f"
        or (entry.encoding == SIGNED or entry.encoding == SIGNED_CHAR) and "i"
        or "u"
    local dtype = letter .. 8 * (entry.byte_size or 0)
    return {
        kind = dtype_sizes[dtype] and "number" or "opaque",
        dtype = dtype,
        is_bool = entry.encoding == BOOLEAN,
    }
end

---Debug information has mangled names: the last name in _ZN4Mode4FASTE is FAST.
local function last_name(symbol)
    local name, at = symbol, symbol:find("^_Z") and symbol:find("%d")
    while at do
        local length, start = symbol:match("^(%d+)()", at)
        name = symbol:sub(start, start + math.min(assert(tonumber(length)), #symbol) - 1)
        at = symbol:find("%d", start + #name)
    end
    return name
end

local function describe_enum(entry)
    local enumerators = {}
    for _, child in ipairs(entry) do
        enumerators[last_name(child.name or "")] = child.const_value
    end
    local bytes = entry.byte_size or 0
    local dtype = entry.type and describe(entry.type).dtype
        or (bytes < 4 and "u" or "i") .. 8 * bytes
    local kind = dtype_sizes[dtype] and "number" or "opaque"
    return { kind = kind, dtype = dtype, enumerators = enumerators }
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

---The compiler turns each base into a member named __b_..., and adds its own members as padding.
local function describe_struct(entry)
    local struct = { kind = "struct", fields = {} }
    for _, member in ipairs(entry) do
        local is_data = member.tag == "base" or (member.tag == "member" and member.location)
        local described = is_data and describe(member.type)
        local name, added = member.name or "", {}
        if described and described.fields and (name == "" or name:find("^__b_")) then
            added = described.fields --[[@as gridsh.Field[] ]]
        elseif name:find("^__vptr") or member.bit_size and not member.bit_offset then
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
        described.handle = HANDLES[entry.name] or described.handle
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

local function debug_ptx(unit)
    local handle = unit.handle
    local source = not unit.is_ptx
        and edits.point_at_shared(marked_source.whole(unit), POINTER_PREFIX)
    local ptx = source
        and select(2, errors.attempt({ interrupted = true }, handle.debug_ptx, handle, source))
    return ptx or handle:debug_ptx()
end

local function info_of(unit)
    if not unit.debug_info then
        unit.debug_ptx = debug_ptx(unit)
        unit.debug_info = dwarf.read(unit.debug_ptx)
    end
    return unit.debug_info
end

local function entry_of(unit, symbol)
    return info_of(unit).by_symbol[symbol]
end

---@param unit gridsh.Unit
---@return gridsh.CType[] structs every struct and union that the unit uses
function debug_types.structs(unit)
    local structs = {}
    for i, entry in ipairs(info_of(unit).structs) do
        structs[i] = describe(entry)
    end
    return structs
end

---@param unit gridsh.Unit
---@return {name: string, type: gridsh.CType}[] variables the arrays and structs of all its functions
function debug_types.local_aggregates(unit)
    local variables = {}
    for _, entry in ipairs(info_of(unit).locals) do
        local described = describe(entry.type)
        if described.item or described.fields then
            table.insert(variables, { name = entry.name, type = described })
        end
    end
    return variables
end

---A variable or a parameter of a function.
---@class gridsh.LocalVariable
---@field name string
---@field type gridsh.CType
---@field owner string the symbol of the function
---@field registers string[]
---@field frame_offset integer? if it lies in local memory

---@return table<integer, boolean> by number
local function files_of_groups(ptx)
    local files = {}
    for number, path in ptx:gmatch('%.file%s+(%d+)%s+"(.-)"') do
        files[tonumber(number)] = path:find("/cooperative_groups[./]") ~= nil
    end
    return files
end

local function is_group(entry, files)
    while entry and (entry.tag == "alias" or entry.tag == "const") do
        entry = entry.type
    end
    return entry and entry.tag == "struct" and files[entry.file]
end

---What is inlined from a header would pass for the caller's own variables, so it is left out.
---So is a cooperative group, whose members are the toolkit's own.
---@param kernel gridsh.Kernel
---@return gridsh.LocalVariable[] variables of all the functions of its unit
---@return string ptx that has those registers and frames
function debug_types.local_variables(kernel)
    local unit = kernel.unit
    local info, variables = info_of(unit), {}
    local own_file = (entry_of(unit, kernel.symbol) or {}).file
    local of_groups = files_of_groups(unit.debug_ptx)
    for _, entry in ipairs(info.locals) do
        local is_foreign = entry.origin and entry.origin.file ~= own_file
            or entry.name:find("^" .. POINTER_PREFIX)
        if
            entry.owner
            and entry.home
            and not is_foreign
            and not is_group(entry.type, of_groups)
        then
            table.insert(variables, {
                name = entry.name,
                type = describe(entry.type),
                owner = entry.owner,
                registers = dwarf.registers(info, entry),
                frame_offset = dwarf.frame_offset(entry),
            })
        end
    end
    return variables, unit.debug_ptx
end

---@param unit gridsh.Unit
---@param symbol string of a variable
---@return gridsh.CType? type nil if it is not described
function debug_types.of_symbol(unit, symbol)
    local entry = entry_of(unit, symbol)
    if entry then
        return describe(entry.type)
    end
    -- The variable `tile` of the function _Z1kPf is _ZZ1kPfE4tile.
    for _, pointer in ipairs(info_of(unit).locals) do
        local name, owner = pointer.name:match("^" .. POINTER_PREFIX .. "(.*)"), pointer.owner or ""
        local scope = owner:match("^_Z(.*)") or #owner .. owner
        if name and symbol == ("_ZZ%sE%d%s"):format(scope, #name, name) then
            local target = describe(pointer.type).target
            return target and target()
        end
    end
end

---@param kernel gridsh.Kernel
---@return {name: string?, type: gridsh.CType}[]? parameters nil if they are not described
function debug_types.of_parameters(kernel)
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
function debug_types.of_variable(unit, variable)
    local described = debug_types.of_symbol(unit, variable.symbol)
    if described and described.bytes == variable.bytes then
        return described
    end
    local letter, bits =
        unit.ptx:match("%.([usbf])(%d+)%s+" .. patterns.literal(variable.symbol) .. "[^%w_]")
    local dtype = letter and (({ s = "i", b = "u" })[letter] or letter) .. bits or "u8"
    local item = { kind = "number", name = dtype, dtype = dtype, bytes = (tonumber(bits) or 8) // 8 }
    local count = variable.bytes // item.bytes
    local array =
        { kind = "array", item = item, count = count, bytes = variable.bytes, is_untyped = true }
    return count == 1 and item or array
end

return debug_types
