-- Integer arithmetic, logic and bit fields.
local forms = require("conformance.forms").new()

local INTEGERS = "{u16,s16,u32,s32,u64,s64}"
local WORDS = "{u32,s32,u64,s64}"

forms:instructions("{add,sub,mul.lo,mul.hi,div,rem,min,max}." .. INTEGERS, "$ $ $")
forms:instructions("{add.sat,sub.sat,min.relu,max.relu}.s32", "$ $ $")
forms:instructions("{mad.lo,mad.hi,sad}." .. INTEGERS, "$ $ $ $")
forms:instructions("mad.hi.sat.s32", "$ $ $ $")
forms:instructions("mul.wide.{u16,s16}", "b32 $ $")
forms:instructions("mul.wide.{u32,s32}", "b64 $ $")
forms:instructions("mad.wide.{u16,s16}", "b32 $ $ b32")
forms:instructions("mad.wide.{u32,s32}", "b64 $ $ b64")
forms:instructions("mul24.{lo,hi}.{u32,s32}", "$ $ $")
forms:instructions("mad24.{lo,hi}.{u32,s32}", "$ $ $ $")
forms:instructions("mad24.hi.sat.s32", "$ $ $ $")
forms:instructions("{abs,neg}.{s16,s32,s64}", "$ $")
forms:instructions("{dp4a,dp2a.lo,dp2a.hi}.{u32,s32}.{u32,s32}", "b32 b32 b32 b32")

-- The carry comes in as the low bit of the last operand, and goes out as the result.
local function carrying(chain, operands)
    local set_carry = "and.b32 w, %%%d, 1; "
        .. (chain == "sub" and "sub.cc.u32 w, 0, w;" or "add.cc.u32 w, w, -1;")
    return set_carry:format(operands + 1)
end
for _, chain in ipairs { "add", "sub" } do
    local carry_in, carry_out = carrying(chain, 2), chain .. "c.u32 %0, 0, 0;"
    local ways = ("{%s.cc,%sc.cc}."):format(chain, chain)
    forms:instructions(("{%s.cc,%sc}."):format(chain, chain) .. WORDS, "$ $ $ b32", {
        text = carry_in .. "$ %0, %1, %2;",
    })
    for _, bits in ipairs { 32, 64 } do
        forms:instructions(ways .. ("{u%d,s%d} carry"):format(bits, bits), "b32 $2 $2 b32", {
            text = (".reg .b%d sum;"):format(bits) .. carry_in .. "$ sum, %1, %2;" .. carry_out,
        })
    end
end
forms:instructions("{mad.lo.cc,mad.hi.cc,madc.lo,madc.hi}." .. WORDS, "$ $ $ $ b32", {
    text = carrying("add", 3) .. "$ %0, %1, %2, %3;",
})
forms:instructions("{mad,madc}.{lo,hi}.cc.{u32,s32} carry", "b32 $3 $3 $3 b32", {
    text = carrying("add", 3) .. "$ w, %1, %2, %3; addc.u32 %0, 0, 0;",
})

forms:instructions("{and,or,xor}.{b16,b32,b64}", "$ $ $")
forms:instructions("{not,cnot}.{b16,b32,b64}", "$ $")
forms:instructions("shl.{b16,b32,b64}", "$ $ count")
forms:instructions("shr.{b16,b32,b64,u16,s16,u32,s32,u64,s64}", "$ $ count")
forms:instructions("shf.{l,r}.{clamp,wrap}.b32", "$ $ $ count")
forms:instructions("{popc,clz}.{b32,b64}", "b32 $")
forms:instructions("brev.{b32,b64}", "$ $")
forms:instructions("bfind{,.shiftamt}." .. WORDS, "b32 $")
forms:instructions("bfe." .. WORDS, "$ $ byte byte")
forms:instructions("bfi.{b32,b64}", "$ $ $ byte byte")
forms:instructions("fns.b32", "b32 b32 lane small")
forms:instructions("szext.{clamp,wrap}.{u32,s32}", "$ $ count")
forms:instructions("bmsk.{clamp,wrap}.b32", "b32 count count")
forms:instructions("prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "b32 b32 b32 b32")
for _, truth_table in ipairs { 0x00, 0x1b, 0x80, 0x96, 0xe8 } do
    forms:instructions("lop3.b32 " .. truth_table, "b32 b32 b32 b32", {
        text = "$ %0, %1, %2, %3, " .. truth_table .. ";",
    })
end
forms:instructions("vabsdiff{2,4}.{u32.u32.u32,s32.s32.s32,u32.s32.u32}{,.add}", "b32 b32 b32 b32")

forms:instructions("mov.b32 pack", "b32 b16 b16", { text = "$ %0, {%1, %2};" })
forms:instructions("mov.b64 pack", "b64 b32 b32", { text = "$ %0, {%1, %2};" })
forms:instructions("mov.b64 pack4", "b64 b16 b16 b16 b16", { text = "$ %0, {%1, %2, %3, %4};" })
forms:instructions("mov.b32 unpack", "b16 b32", { text = "$ {_, %0}, %1;" })
forms:instructions("mov.b64 unpack", "b32 b64", { text = "$ {w, %0}, %1;" })
forms:instructions("mov.b64 unpack4", "b16 b64", { text = "$ {_, _, %0, _}, %1;" })

return forms
