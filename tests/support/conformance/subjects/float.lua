-- Arithmetic in f32 and f64. The tolerances are the errors that the PTX manual allows.
local forms = require("conformance.forms").new()

local ROUNDINGS = "{.rn,.rz,.rm,.rp}"

forms:instructions("{add,sub,mul}{,.rn,.rz,.rm,.rp}{,.ftz}{,.sat}.f32", "$ $ $")
forms:instructions("fma" .. ROUNDINGS .. "{,.ftz}{,.sat}.f32", "$ $ $ $")
forms:instructions("mad" .. ROUNDINGS .. ".f32", "$ $ $ $")
forms:instructions("div" .. ROUNDINGS .. "{,.ftz}.f32", "$ $ $")
forms:instructions("{rcp,sqrt}" .. ROUNDINGS .. "{,.ftz}.f32", "$ $")
forms:instructions("{abs,neg}{,.ftz}.f32", "$ $")
forms:instructions("{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}.f32", "$ $ $")
forms:instructions("copysign.{f32,f64}", "$ $ $")

forms:instructions("{add,sub,mul}{,.rn,.rz,.rm,.rp}.f64", "$ $ $")
forms:instructions("{fma,mad}" .. ROUNDINGS .. ".f64", "$ $ $ $")
forms:instructions("div" .. ROUNDINGS .. ".f64", "$ $ $")
forms:instructions("{rcp,sqrt}" .. ROUNDINGS .. ".f64", "$ $")
forms:instructions("{abs,neg}.f64", "$ $")
forms:instructions("{min,max}.f64", "$ $ $")

local function approximate(pattern, signature, tolerance)
    forms:instructions(pattern, signature, { tolerance = tolerance })
end

local function within_turns(turns)
    return function(x)
        return not (math.abs(x) > 2 * math.pi * turns and math.abs(x) < math.huge)
    end
end

approximate("div.{approx,full}{,.ftz}.f32", "$ $ $", { ulps = 2 })
approximate("rcp.approx{,.ftz}.f32", "$ $", { ulps = 1 })
approximate("sqrt.approx{,.ftz}.f32", "$ $", { relative = 2 ^ -23 })
approximate("rsqrt.approx{,.ftz}.f32", "$ $", { relative = 2 ^ -22.9 })
approximate(
    "{sin,cos}.approx{,.ftz}.f32",
    "$ $",
    { absolute = 2 ^ -20.5, domain = within_turns(1) }
)
approximate(
    "{sin,cos}.approx.f32 far",
    "f32 f32",
    { absolute = 2 ^ -14.7, domain = within_turns(50) }
)
approximate("lg2.approx{,.ftz}.f32", "$ $", { absolute = 2 ^ -22, relative = 2 ^ -22 })
approximate("ex2.approx{,.ftz}.f32", "$ $", { ulps = 2 })
approximate("tanh.approx.f32", "$ $", { relative = 2 ^ -11 })
approximate("rsqrt.approx.f64", "$ $", { ulps = 1 })
-- These work on the upper word alone, which has 20 bits of fraction.
approximate("{rcp,rsqrt}.approx.ftz.f64", "$ $", { ulps = 2 ^ 32 })

return forms
