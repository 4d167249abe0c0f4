-- Arithmetic in f16 and bf16, alone and in pairs. The tolerances are the PTX manual's.
local forms = require("conformance.forms").new()

local HALVES, BRAINS = "{f16,f16x2}", "{bf16,bf16x2}"

forms:instructions("{add,sub,mul}{,.ftz}{,.sat}." .. HALVES, "$ $ $")
forms:instructions("{add,sub,mul}.rn.{f16,f16x2,bf16,bf16x2}", "$ $ $")
forms:instructions("fma.rn{,.ftz}{,.sat,.relu}." .. HALVES, "$ $ $ $")
forms:instructions("fma.rn{,.relu}." .. BRAINS, "$ $ $ $")
forms:instructions("{abs,neg}{,.ftz}." .. HALVES, "$ $")
forms:instructions("{abs,neg}." .. BRAINS, "$ $")
forms:instructions("{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}." .. HALVES, "$ $ $")
forms:instructions("{min,max}{,.NaN}{,.xorsign.abs}." .. BRAINS, "$ $ $")

-- 0x3f81 times 0x3fc0 is a tie, which only the tiny addend breaks.
forms:instructions("fma.rn.bf16 tie", "bf16 bf16", {
    text = ".reg .b16 x, y; mov.b16 x, 0x3f81; mov.b16 y, 0x3fc0; $ %0, x, y, %1;",
})

-- A denormal result is too coarse to keep a relative error, so it may be off by one.
forms:instructions(
    "ex2.approx." .. HALVES,
    "$ $",
    { tolerance = { relative = 2 ^ -9.9, ulps = 1 } }
)
forms:instructions("ex2.approx.ftz." .. BRAINS, "$ $", { tolerance = { relative = 2 ^ -7 } })
forms:instructions("tanh.approx." .. HALVES, "$ $", { tolerance = { absolute = 2 ^ -10.987 } })
forms:instructions("tanh.approx." .. BRAINS, "$ $", { tolerance = { absolute = 2 ^ -8 } })

return forms
