-- Debug types and logs of kinds that no compiler writes, as a PTX file or an #error can have them.
local debug_types = require "gridsh.compile.debug_types"
local log = require "gridsh.compile.log"
local t = require "harness"

---The abbreviation 2 is a struct with a name, and 3 is a member with a name, a type and a place.
local ABBREVIATIONS = "1,17,1,0,0, 2,19,1,3,8,0,0, 3,13,0,3,8,73,19,56,11,0,0,"

---The first entry lies at offset 12, and its abbreviation is the struct's or `fourth`.
local function kernel_with(fourth, entries, locations)
    local ptx = ".section .debug_abbrev {\n.b8 %s %s 0\n}\n.section .debug_info {\n"
        .. ".b8 0,0,0,0,2,0,0,0,0,0,8, 1, %s, 0\n}\n.section .debug_loc {\n.b8 %s\n}"
    ptx = ptx:format(ABBREVIATIONS, fourth, entries, locations or 0)
    local handle = {
        debug_ptx = function()
            return ptx
        end,
    }
    return { symbol = "k", unit = { is_ptx = true, handle = handle } }
end

local function struct_with(fourth, entries)
    return debug_types.structs(kernel_with(fourth, entries).unit)[1]
end

t.test("a type that holds itself, or has no usable size, is opaque", function()
    local member = " 2,83,0, 3,109,0,12,0,0,0,0, 0"
    for _, case in ipairs {
        { "", member },
        { "4,22,0,73,19,0,0,", "4,12,0,0,0," .. member }, -- an alias of itself
        { "4,36,0,0,0,", "4," .. member }, -- a number with no size
        { "4,36,0,11,11,0,0,", "4,3," .. member }, -- and one of 3 bytes
        { "4,4,0,11,8,0,0,", "4,52,0," .. member }, -- an enum whose size is text
    } do
        t.equal(struct_with(table.unpack(case)).fields[1].type.kind, "opaque", case[2])
    end
end)

t.test("a name that is a number is passed over, and so is a bit field with no place", function()
    t.equal(struct_with("4,19,0,3,11,0,0,", "4,7").name, nil)
    t.equal(struct_with("4,13,0,3,8,56,11,13,11,0,0,", "2,83,0, 4,109,0,0,3, 0").kind, "opaque")
end)

t.test("a list of locations may be cut short", function()
    local abbreviations = "4,46,1,110,8,0,0, 5,52,0,3,8,2,11,0,0,"
    local kernel = kernel_with(abbreviations, "4,107,0, 5,118,0,0, 0", ("9,"):rep(20) .. 9)
    t.equal(debug_types.local_variables(kernel)[1].registers, {})
end)

t.test("a log may have a line that is too large for an integer", function()
    t.equal(log.errors("a.cu(99999999999999999999): error: x")[1].line, 0)
end)
