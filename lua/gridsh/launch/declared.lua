-- A variable as the source declares it, so that a message can call a place in it tile[0][17].
-- The types come from debug information, which costs a compile.
local debug_types = require "gridsh.compile.debug_types"
local errors = require "gridsh.util.errors"
local lists = require "gridsh.util.lists"
local patterns = require "gridsh.util.patterns"
local source_file = require "gridsh.cxx.source_file"

local declared = {}

---A C type with no more than it takes to name its parts. It is plain data.
---@class gridsh.VariableLayout
---@field bytes integer
---@field item gridsh.VariableLayout? of an array
---@field count integer? of an array; 0 if the source does not say
---@field members gridsh.VariableLayout[]? of a struct
---@field name string? of a member, or of the whole variable
---@field offset integer? of a member
---@field dtype string? of a number
---@field target_bytes integer? of a pointer: the size of what it points to
---@field has_unnamed_parts boolean? a union, a bit field or an opaque type lies somewhere in it

-- A local variable seems to reach as far as the next one, which may have to be aligned.
local WIDEST_ALIGNMENT = 16

---@return gridsh.VariableLayout
local function layout_of(ctype, name, offset)
    local layout = { bytes = ctype.bytes, count = ctype.count, name = name, offset = offset }
    layout.dtype, layout.item = ctype.dtype, ctype.item and layout_of(ctype.item)
    layout.target_bytes = ctype.target and ctype.target().bytes
    layout.has_unnamed_parts = ctype.kind == "opaque"
        or layout.item and layout.item.has_unnamed_parts
    for _, field in ipairs(ctype.fields or {}) do
        local member = not field.is_optional
            and not field.bits
            and layout_of(field.type, field.name, field.offset)
        if member then
            layout.members = layout.members or {}
            table.insert(layout.members, member)
        end
        layout.has_unnamed_parts = layout.has_unnamed_parts
            or not member
            or member.has_unnamed_parts
    end
    return layout
end

---@type fun(ctype: gridsh.CType, name: string): gridsh.VariableLayout
declared.layout_of = layout_of

---PTX does not name local variables, so one is known by its size and by its name on the line.
local function local_variable(kernel, bytes, line)
    local text = (kernel.source_lines or source_file.split_lines(kernel.recipe.source))[line] or ""
    local fitting = lists.filter(debug_types.local_aggregates(kernel.unit), function(each)
        local spare = bytes - each.type.bytes
        return spare >= 0
            and spare < WIDEST_ALIGNMENT
            and text:find(patterns.word(each.name) .. "[[.]")
    end)
    local is_one = lists.all(fitting, function(each)
        return each.name == fitting[1].name and each.type.bytes == fitting[1].type.bytes
    end)
    return is_one and fitting[1] and layout_of(fitting[1].type, fitting[1].name) or nil
end

local function find(kernel, region, line)
    if region.space == "local" then
        return line and local_variable(kernel, region.bytes, line)
    end
    local ctype = debug_types.of_symbol(kernel.unit, region.symbol)
    local is_same = ctype and (ctype.bytes == region.bytes or region.is_dynamic)
    return is_same and layout_of(ctype, region.name) or nil
end

---@param kernel gridsh.Kernel
---@param region gridsh.RuntimeRegion
---@param line integer? of an access to it
---@return gridsh.VariableLayout? layout nil if the region is no variable, or is not described
function declared.layout(kernel, region, line)
    if not region.name and region.space ~= "local" then
        return nil
    end
    return (select(2, errors.attempt({ interrupted = true }, find, kernel, region, line)))
end

---@param layout gridsh.VariableLayout
---@return integer? bytes of the innermost item, if the layout is that of an array
function declared.element_bytes(layout)
    local item = layout.item
    return item and (declared.element_bytes(item) or item.bytes > 0 and item.bytes or nil)
end

---The name of the outermost part at `offset` that `is_wanted` accepts. An index of the variable itself
---may run past its extent, or below 0.
---@return string? name
---@return gridsh.VariableLayout? part
local function descend(layout, offset, path, is_wanted)
    if offset == 0 and is_wanted(layout) then
        return path, layout
    elseif layout.item and layout.item.bytes > 0 then
        local index = ("%s[%d]"):format(path, offset // layout.item.bytes)
        return descend(layout.item, offset % layout.item.bytes, index, is_wanted)
    end
    local member = lists.find(layout.members or {}, function(each)
        return each.offset <= offset and offset < each.offset + each.bytes
    end)
    if member then
        return descend(member, offset - member.offset, path .. "." .. member.name, is_wanted)
    end
end

---@param layout gridsh.VariableLayout
---@param offset integer in bytes
---@param size integer the bytes of the access, or 0 for the smallest part
---@return string? name such as "tile[0][3]" or "cells[2].x"; nil if no part starts there
---@return gridsh.VariableLayout? part
function declared.part_at(layout, offset, size)
    return descend(layout, offset, layout.name, function(part)
        return not part.item and (not part.members or part.bytes <= size)
    end)
end

---@param layout gridsh.VariableLayout
---@param offset integer of an access with a bad index
---@param subscript gridsh.BadSubscript
---@return string? name of the array that was indexed, such as "tile[0]"
function declared.row_of(layout, offset, subscript)
    local function is_row(part)
        return part.count == subscript.extent and part.item.bytes == subscript.item_bytes
    end
    -- The access may be to a part of the item, so the row starts up to an item earlier.
    local start = offset - subscript.index * subscript.item_bytes
    for within = 0, subscript.item_bytes - 1 do
        local row = descend(layout, start - within, layout.name, is_row)
        if row then
            return row
        end
    end
end

return declared
