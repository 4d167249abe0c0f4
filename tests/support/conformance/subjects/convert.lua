-- cvt, between every pair of types.
local forms = require("conformance.forms").new()

local INTEGERS = "{u8,s8,u16,s16,u32,s32,u64,s64}"
local ROUNDINGS, TO_WHOLE = "{.rn,.rz,.rm,.rp}", "{.rni,.rzi,.rmi,.rpi}"

forms:instructions("cvt." .. INTEGERS .. "." .. INTEGERS, "$1 $2")
-- Saturation is allowed only where it can happen.
forms:instructions("cvt.sat.{u8,s8}.{u16,s16,u32,s32,u64,s64}", "$1 $2")
forms:instructions("cvt.sat.{u16,s16}.{u32,s32,u64,s64}", "$1 $2")
forms:instructions("cvt.sat.{u32,s32}.{u64,s64}", "$1 $2")
forms:instructions("cvt.sat.{u16,u32,u64}.{s8,s16}", "$1 $2")
forms:instructions("cvt.sat.{u32,u64}.{s32}", "$1 $2")
for _, pair in ipairs {
    "{u8}.{s8}",
    "{u64}.{s64}",
    "{s8}.{u8}",
    "{s16}.{u16}",
    "{s32}.{u32}",
    "{s64}.{u64}",
} do
    forms:instructions("cvt.sat." .. pair, "$1 $2")
end
forms:instructions("cvt.{u8,s8,u16,s16}.{s32,u64} into 32 bits", "b32 $2")
forms:instructions("cvt.pack.sat.{u16,s16}.s32", "b32 s32 s32")
forms:instructions("cvt.pack.sat.{u8,s8}.s32.b32", "b32 s32 s32 b32")

forms:instructions("cvt" .. ROUNDINGS .. ".{f16,f32,f64}." .. INTEGERS, "$2 $3")
forms:instructions("cvt" .. ROUNDINGS .. ".bf16.{u16,s16,u32,s32,u64,s64}", "bf16 $")
forms:instructions("cvt.rn.sat.{f16,f32,f64}.s32", "$1 s32")
forms:instructions("cvt" .. TO_WHOLE .. "." .. INTEGERS .. ".{f16,f32,f64}", "$2 $3")
forms:instructions("cvt" .. TO_WHOLE .. ".{u16,s16,u32,s32,u64,s64}.bf16", "$2 bf16")
forms:instructions("cvt" .. TO_WHOLE .. ".ftz.{u16,s32,s64}.f32", "$2 f32")

forms:instructions("cvt{,.rni,.rzi,.rmi,.rpi}{,.ftz}{,.sat}.f32.f32", "$ $")
forms:instructions("cvt{,.rni,.rzi,.rmi,.rpi}{,.sat}.{f16.f16,f64.f64}", "$ $")
forms:instructions("cvt" .. TO_WHOLE .. ".bf16.bf16", "$ $")
forms:instructions("cvt{,.ftz}{,.sat}.f64.f32", "f64 f32")
forms:instructions("cvt{,.sat}.{f32,f64}.f16", "$2 f16")
forms:instructions("cvt.{f32,f64}.bf16", "$1 bf16")
forms:instructions("cvt" .. ROUNDINGS .. "{,.ftz}{,.sat}.f32.f64", "f32 f64")
forms:instructions("cvt" .. ROUNDINGS .. "{,.ftz}{,.sat}.f16.f32", "f16 f32")
forms:instructions("cvt" .. ROUNDINGS .. ".{f16,bf16}.f64", "$2 f64")
forms:instructions("cvt" .. ROUNDINGS .. ".bf16.f32", "bf16 f32")
forms:instructions("cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32", "$3 f32")
forms:instructions("cvt.{rn,rz}{,.relu}.{f16x2,bf16x2}.f32", "$3 f32 f32")
forms:instructions("cvt.rna.tf32.f32", "f32 f32")

return forms
