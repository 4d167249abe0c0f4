-- Comparisons, selections and predicates.
local forms = require("conformance.forms").new()

local OF_FLOATS = "{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}"
local ONE = { text = "$ p, %1, %2; selp.u16 %0, 1, 0, p;" }
local BOTH = "selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2;"

forms:instructions("setp.{eq,ne}.{b16,b32,b64}", "b16 $ $", ONE)
forms:instructions("setp.{eq,ne,lt,le,gt,ge}.{u16,s16,u32,s32,u64,s64}", "b16 $ $", ONE)
forms:instructions("setp.{lo,ls,hi,hs}.{u16,u32,u64}", "b16 $ $", ONE)
forms:instructions("setp." .. OF_FLOATS .. "{,.ftz}.{f16,f32}", "b16 $ $", ONE)
forms:instructions("setp." .. OF_FLOATS .. ".{bf16,f64}", "b16 $ $", ONE)
forms:instructions("setp." .. OF_FLOATS .. ".{f16x2,bf16x2}", "b32 $ $", {
    text = "$ p|q, %1, %2;" .. BOTH,
})
forms:instructions("setp.lt.{and,or,xor}.{s32,f32,f16x2}", "b32 $ $ b32", {
    text = "setp.lt.s32 p, %3, 0; $ p|q, %1, %2, !p;" .. BOTH,
})

forms:instructions("set.{eq,lt,ge}.{u32,s32,f32}.{u16,s32,u64,f32,f64}", "$2 $3 $3")
forms:instructions("set.{eq,lt,geu,nan}{,.ftz}.{f16,u16,u32}.f16", "$3 f16 f16")
forms:instructions("set.{eq,lt,geu,nan}.{bf16,u16,u32}.bf16", "$2 bf16 bf16")
forms:instructions("set.{eq,lt,geu,nan}.{f16,bf16}.f32", "$2 f32 f32")
forms:instructions("set.{eq,lt,geu,nan}.{f16x2,u32}.f16x2", "$2 f16x2 f16x2")
forms:instructions("set.{eq,lt,geu,nan}.{bf16x2,u32}.bf16x2", "$2 bf16x2 bf16x2")
forms:instructions("set.gt.{and,or,xor}.u32.s32", "b32 s32 s32 b32", {
    text = "setp.lt.s32 p, %3, 0; $ %0, %1, %2, p;",
})

forms:instructions("selp.{b16,b32,b64,f32,f64}", "$ $ $ b32", {
    text = "setp.lt.s32 p, %3, 0; $ %0, %1, %2, p;",
})
forms:instructions("slct.{b16,f32,b64}.{s32,f32}", "$1 $1 $1 $2")
forms:instructions("slct.ftz.b32.f32", "b32 b32 b32 f32")
forms:instructions(
    "testp.{finite,infinite,number,notanumber,normal,subnormal}.{f32,f64}",
    "b16 $",
    {
        text = "$ p, %1; selp.u16 %0, 1, 0, p;",
    }
)
forms:instructions("{and,or,xor}.pred", "b32 b32 b32", {
    text = "setp.lt.s32 p, %1, 0; setp.lt.s32 q, %2, 0; $ p, p, q; not.pred q, p;" .. BOTH,
})

return forms
