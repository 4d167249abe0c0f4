-- What loads extend, stores cut off and atomics leave behind.
local forms = require("conformance.forms").new()

for _, bits in ipairs { 16, 32, 64 } do
    local narrower = bits == 16 and "{u8,s8,b8}"
        or bits == 32 and "{u8,s8,u16,s16}"
        or "{s8,u16,u32,s32}"
    local register = "b" .. bits
    forms:instructions(("ld.%s into %s"):format(narrower, register), register .. " b64", {
        text = "st.b64 [CELL], %1; $ %0, [CELL];",
    })
    forms:instructions(("st.%s from %s"):format(narrower, register), "b64 " .. register, {
        text = "st.b64 [CELL], -1; $ [CELL], %1; ld.b64 %0, [CELL];",
    })
end

---The result is what the atomic leaves in a cell that held the first operand.
local function atomics(operations, bits, signature)
    local more = signature and ", %3" or ""
    local setups = {
        global = "cvta.to.global.u64 at, CELL;",
        shared = "cvta.to.shared.u64 at, SHARED;",
    }
    for _, space in ipairs { "global", "shared" } do
        local text = (
            ".reg .b64 at; .reg .bN old;"
            .. setups[space]
            .. [[st.SPACE.bN [at], %1;
            $ old, [at], %2]]
            .. more
            .. "; ld.SPACE.bN %0, [at];"
        )
        forms:instructions(("atom.%s.%s"):format(space, operations), signature or "$ $ $", {
            text = text:gsub("SPACE", space):gsub("bN", "b" .. bits),
        })
    end
end

atomics("{add,min,max}.{u32,s32}", 32)
atomics("{inc,dec}.u32", 32)
atomics("{and,or,xor,exch}.b32", 32)
atomics("{add.u64,min.u64,min.s64,max.u64,max.s64}", 64)
atomics("{and,or,xor,exch}.b64", 64)
atomics("add.noftz.{f16,bf16}", 16)
atomics("add.{f32,noftz.f16x2,noftz.bf16x2}", 32)
atomics("add.f64", 64)
for _, bits in ipairs { 16, 32, 64 } do
    atomics("cas.b" .. bits, bits, "$ $ $ $")
end
forms:instructions("atom.{exch.b32,add.f32} returns", "b32 f32 f32", {
    text = "st.b32 [CELL], %1; $ %0, [CELL], %2;",
})
forms:instructions("red.{add.s32,max.s32,inc.u32,xor.b32,add.f32}", "$ $ $", {
    text = "st.b32 [CELL], %1; $ [CELL], %2; ld.b32 %0, [CELL];",
})

return forms
