-- Where structs have padding. Copying a whole struct reads its padding too, which nothing need have
-- written, and only debug information tells those bytes from a member that was left unwritten.
local debug_types = require "gridsh.compile.debug_types"
local errors = require "gridsh.util.errors"

local padding = {}

local LARGEST_STRUCT = 1 << 16

---Sets `is_data[byte]` for the bytes of a value at `offset`, stopping before `limit`. With
---`is_generous`, every member of a union counts.
local function mark_data(is_data, described, offset, limit, is_generous)
    limit = math.min(limit, offset + described.bytes)
    if described.fields then
        -- A union is sure to hold only as much as its smallest member.
        local union_ends = {}
        for _, field in ipairs(described.fields) do
            if field.is_optional and not is_generous then
                local ending = offset + field.offset + field.type.bytes
                union_ends[field.offset] = math.min(union_ends[field.offset] or limit, ending)
            end
        end
        for _, field in ipairs(described.fields) do
            local start, ending = offset + field.offset, union_ends[field.offset] or limit
            if field.bits then
                ending = start + (field.shift + field.bits + 7) // 8
            end
            mark_data(is_data, field.type, start, ending, is_generous)
        end
    elseif described.item then
        for i = 0, described.count - 1 do
            mark_data(
                is_data,
                described.item,
                offset + i * described.item.bytes,
                limit,
                is_generous
            )
        end
    else
        for byte = offset, limit - 1 do
            is_data[byte] = true
        end
    end
end

---A struct of one number is copied as that number is, and so tells nothing of other copies.
local function has_parts(struct)
    local first = struct.fields and struct.fields[1]
    return first
        and (struct.fields[2] or first.type.kind ~= "number" or first.type.bytes < struct.bytes)
end

---A copy shows only how many bytes it moves, so a byte is in doubt unless all structs of that size agree.
local function layouts_of(structs)
    local by_size = {}
    for _, struct in ipairs(structs) do
        local is_data, may_be_data = { [0] = true }, {}
        if has_parts(struct) and struct.bytes <= LARGEST_STRUCT then
            mark_data(is_data, struct, 0, struct.bytes)
            mark_data(may_be_data, struct, 0, struct.bytes, true)
            local letters = by_size[struct.bytes] or {}
            for i = 1, struct.bytes do
                local letter = is_data[i - 1] and "x" or may_be_data[i - 1] and "?" or "."
                letters[i] = (letters[i] or letter) == letter and letter or "?"
            end
            by_size[struct.bytes] = letters
        end
    end
    local layouts = {}
    for _, letters in pairs(by_size) do
        table.insert(layouts, table.concat(letters))
    end
    return layouts
end

---Tells the checker of the unit's padding, if the unit copies structs. Call it before a check.
---@param unit gridsh.Unit
function padding.declare(unit)
    if not unit.has_declared_padding and unit.handle:may_copy_structs() then
        -- A source that does not compile with debug information can still be checked.
        local _, structs = errors.attempt({ interrupted = true }, debug_types.structs, unit)
        unit.handle:set_layouts(layouts_of(structs or {}))
    end
    unit.has_declared_padding = true
end

return padding
