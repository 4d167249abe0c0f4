-- The DWARF in PTX that was compiled with -G, as a tree of entries.
local lists = require "gridsh.util.lists"

local dwarf = {}

---@class gridsh.DebugEntry: {[integer]: gridsh.DebugEntry} the items are its children
---@field tag string?
---@field name string?
---@field linkage_name string?
---@field type gridsh.DebugEntry?
---@field byte_size integer?
---@field encoding integer?
---@field location (integer|string)? of a member: its offset, or an expression for that
---@field home (integer|string)? of a variable: an expression for where it is, or where a list starts
---@field address_class integer?
---@field origin gridsh.DebugEntry? of a variable in an inlined function: has its name and type
---@field file integer? the number of the file that declares it
---@field bit_size integer?
---@field bit_offset integer?
---@field count integer?
---@field upper_bound integer?
---@field const_value integer?
---@field owner string? the symbol of the function that it lies in

local TAGS = {
    [0x01] = "array",
    [0x02] = "struct",
    [0x04] = "enum",
    [0x05] = "parameter",
    [0x0d] = "member",
    [0x0f] = "pointer",
    [0x10] = "pointer",
    [0x13] = "struct",
    [0x16] = "alias",
    [0x17] = "union",
    [0x1c] = "base",
    [0x21] = "extent",
    [0x24] = "number",
    [0x26] = "const",
    [0x28] = "enumerator",
    [0x2e] = "function",
    [0x34] = "variable",
    [0x35] = "alias",
    [0x37] = "alias",
}

local ATTRIBUTES = {
    [0x02] = "home",
    [0x03] = "name",
    [0x0b] = "byte_size",
    [0x0c] = "bit_offset",
    [0x0d] = "bit_size",
    [0x1c] = "const_value",
    [0x2f] = "upper_bound",
    [0x31] = "origin",
    [0x33] = "address_class",
    [0x37] = "count",
    [0x38] = "location",
    [0x3a] = "file",
    [0x3e] = "encoding",
    [0x49] = "type",
    [0x6e] = "linkage_name",
    [0x2007] = "linkage_name",
}

-- For string.unpack, apart from the two forms of LEB128.
local FORMS = {
    [0x01] = "<i8",
    [0x03] = "<s2",
    [0x04] = "<s4",
    [0x05] = "<I2",
    [0x06] = "<I4",
    [0x07] = "<i8",
    [0x08] = "z",
    [0x0a] = "s1",
    [0x0b] = "B",
    [0x0c] = "B",
    [0x0d] = "signed",
    [0x0f] = "unsigned",
    [0x10] = "<i8",
    [0x13] = "<I4",
}

---What Lua type an attribute may have, if not only a number. A PTX file can give it any form.
local TEXT, EITHER, NUMBER = { string = true }, { string = true, number = true }, { number = true }
local VALUES = { name = TEXT, linkage_name = TEXT, home = EITHER, location = EITHER }

local UNIT_HEADER = "<I4 I2 I4 B"

---No address is needed here, but a label must not be 0, which ends a list of locations.
local function number_for(text)
    local offset = tonumber(text) or tonumber(text:match("^%s*%.debug_loc%+(%d+)") or "")
    return math.tointeger(offset) or text:find("^%s*%$") and 1 or 0
end

local function section(ptx, name)
    local body, bytes = ptx:match("%.section%s+%." .. name .. "%s*(%b{})") or "", {}
    for bits, values in body:gsub("//[^\n]*", ""):gmatch("%.b(%d+)%s+([^\n]+)") do
        for value in values:gmatch("[^,]+") do
            local packed = string.pack("<i8", number_for(value))
            bytes[#bytes + 1] = packed:sub(1, tonumber(bits) // 8)
        end
    end
    return table.concat(bytes)
end

---@param bytes string
---@param at integer
---@param is_signed boolean?
---@return integer value
---@return integer next
function dwarf.leb128(bytes, at, is_signed)
    local value, shift = 0, 0
    local byte
    repeat
        byte = bytes:byte(at) or 0
        value, shift, at = value | (byte & 0x7f) << shift, shift + 7, at + 1
    until byte < 0x80
    return is_signed and byte >= 0x40 and value | -1 << shift or value, at
end

local function read_abbreviations(bytes)
    local all, code, at = {}, dwarf.leb128(bytes, 1)
    while code ~= 0 do
        local tag, attribute, form
        tag, at = dwarf.leb128(bytes, at)
        all[code], at = { tag = TAGS[tag], has_children = bytes:byte(at) == 1 }, at + 1
        repeat
            attribute, at = dwarf.leb128(bytes, at)
            form, at = dwarf.leb128(bytes, at)
            if attribute ~= 0 then
                table.insert(all[code], { name = ATTRIBUTES[attribute], form = FORMS[form] })
            end
        until attribute == 0
        code, at = dwarf.leb128(bytes, at)
    end
    return all
end

local function read_entry(bytes, at, abbreviation)
    local entry = { tag = abbreviation.tag }
    for _, attribute in ipairs(abbreviation) do
        local value
        if attribute.form == "signed" or attribute.form == "unsigned" then
            value, at = dwarf.leb128(bytes, at, attribute.form == "signed")
        else
            value, at = string.unpack(attribute.form, bytes, at)
        end
        if attribute.name and (VALUES[attribute.name] or NUMBER)[type(value)] then
            entry[attribute.name] = value
        end
    end
    return entry, at
end

local function read_entries(bytes, abbreviations)
    local by_offset, parents, at = {}, { {} }, string.packsize(UNIT_HEADER) + 1
    repeat
        local offset = at - 1
        local code
        code, at = dwarf.leb128(bytes, at)
        if code == 0 then
            table.remove(parents)
        else
            by_offset[offset], at = read_entry(bytes, at, abbreviations[code])
            local parent = parents[#parents]
            by_offset[offset].owner = parent.linkage_name or parent.owner
            table.insert(parent, by_offset[offset])
            if abbreviations[code].has_children then
                table.insert(parents, by_offset[offset])
            end
        end
    until #parents <= 1
    return by_offset
end

---Only a pointer may lead from a type back to itself. Any other such way is cut.
local function cut_circles(entry, state)
    if state[entry] then
        return
    end
    state[entry] = "open"
    local parts = lists.filter(entry, function(child)
        return child.tag == "member" or child.tag == "base"
    end)
    for _, part in ipairs(entry.tag ~= "pointer" and lists.append(parts, { entry }) or {}) do
        if state[part.type] == "open" then
            part.type = nil
        elseif part.type then
            cut_circles(part.type, state)
        end
    end
    state[entry] = "done"
end

---@class gridsh.DebugInfo
---@field by_symbol table<string, gridsh.DebugEntry> functions and variables
---@field structs gridsh.DebugEntry[] with the unions
---@field locals gridsh.DebugEntry[] the variables and parameters of all functions
---@field location_lists string

---@param ptx string
---@return gridsh.DebugInfo info empty if the PTX has none, or has a kind that is not known here
function dwarf.read(ptx)
    local abbreviations = read_abbreviations(section(ptx, "debug_abbrev"))
    local is_known, by_offset = pcall(read_entries, section(ptx, "debug_info"), abbreviations)
    local by_symbol, structs, locals = {}, {}, {}
    by_offset = is_known and by_offset or {}
    for _, entry in pairs(by_offset) do
        entry.type, entry.origin = by_offset[entry.type], by_offset[entry.origin]
    end
    local offsets, state = lists.sorted_keys(by_offset), {}
    for _, offset in ipairs(offsets) do
        local entry, origin = by_offset[offset], by_offset[offset].origin
        if origin and entry.tag ~= "function" then
            entry.name, entry.type = origin.name, origin.type
        end
        if entry.linkage_name then
            by_symbol[entry.linkage_name] = entry
        elseif entry.tag == "struct" or entry.tag == "union" then
            table.insert(structs, entry)
        elseif entry.name and (entry.tag == "variable" or entry.tag == "parameter") then
            table.insert(locals, entry)
        end
    end
    for _, offset in ipairs(offsets) do
        cut_circles(by_offset[offset], state)
    end
    local lists_section = section(ptx, "debug_loc")
    return {
        by_symbol = by_symbol,
        structs = structs,
        locals = locals,
        location_lists = lists_section,
    }
end

local REGISTER, ADDRESS_AND_OFFSET, LOCAL_CLASS = "\x90", "^\x03........\x23()", 6

---The number of a register is its name, read as a big-endian integer.
local function register_in(expression)
    if expression:sub(1, 1) == REGISTER then
        return (string.pack(">i8", (dwarf.leb128(expression, 2))):gsub("^\0+", ""))
    end
end

---@param info gridsh.DebugInfo
---@param variable gridsh.DebugEntry
---@return string[] names of the registers that hold it at one time or another
function dwarf.registers(info, variable)
    local home, names = variable.home, {}
    if type(home) ~= "number" then
        return { home and register_in(home) }
    end
    local at = home + 1
    while at > 0 do
        local is_whole, start, _, expression, after =
            pcall(string.unpack, "<i8i8s2", info.location_lists, at)
        if not is_whole or start == 0 then
            break
        end
        at = after
        names[#names + 1] = register_in(expression)
    end
    return names
end

---@param variable gridsh.DebugEntry
---@return integer? offset into its function's local memory, if that is where it lies
function dwarf.frame_offset(variable)
    local home = variable.address_class == LOCAL_CLASS and variable.home
    local at = type(home) == "string" and home:match(ADDRESS_AND_OFFSET)
    return at and (
            dwarf.leb128(home --[[@as string]], at)
        ) or nil
end

return dwarf
