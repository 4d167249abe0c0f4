-- CUDA's maths library, in f32 and f64. Most of its functions start from an approximate
-- instruction, so their last bits may differ.
local forms = require("conformance.forms").new()

local CLOSE = { ulps = 4 }
-- Which of two f64 NaNs comes out depends on the order in which the compiler puts them.
local ANY_NAN = { ulps = 0 }
-- The recording is of CUDA 13.0, whose library gives NaN for jn(2, x) near 0, and infinity for
-- yn(2, -0.0). That of 13.5 corrects both.
local is_newer_than_recording = tonumber(require("gridsh.native").toolkit().version) > 13.0
local CLOSE_UNLESS_TINY = {
    ulps = CLOSE.ulps,
    domain = function(x)
        return x ~= x or math.abs(x) > 2 ^ -60
    end,
}

---Adds the f64 functions and their f32 twins. In the signature, "F" is that type.
local function both(names, signature, tolerance, text)
    for _, twin in ipairs { { "f32", "f" }, { "f64", "" } } do
        local pattern = names:gsub("^%S+", "%0" .. twin[2])
        forms:functions(pattern, signature:gsub("F", twin[1]), {
            tolerance = tolerance,
            text = text and text:gsub("F", twin[1]),
        })
    end
end

both("{ceil,floor,trunc,round,rint,nearbyint,fabs,sqrt,logb}", "F F")
both("{fmin,fmax,fdim,fmod,remainder,nextafter}", "F F F", ANY_NAN)
both("copysign", "F F F")
both("fma", "F F F F", ANY_NAN)
both("{ldexp,scalbn,scalbln}", "F F s32")
both("ilogb", "s32 F")
both("{lrint,llrint,lround,llround}", "s64 F")
both("frexp", "F F", nil, "$(a, (int *)cell)")
both("frexp exponent", "s32 F", nil, "($(a, (int *)cell), *(int *)cell)")
both("modf", "F F", nil, "$(a, (F *)cell)")
both("modf whole", "F F", nil, "($(a, (F *)cell), *(F *)cell)")
both("remquo", "F F F", ANY_NAN, "$(a, b, (int *)cell)")
both("remquo quotient", "s32 F F", nil, "($(a, b, (int *)cell), *(int *)cell)")
forms:functions("{isnan,isinf,isfinite,signbit} of {f32,f64}", "s32 $", { text = "!!$(a)" })

both("{sin,cos,tan,sinpi,cospi,asin,acos,atan}", "F F", CLOSE)
both("{sinh,cosh,tanh,asinh,acosh,atanh}", "F F", CLOSE)
both("{exp,exp2,exp10,expm1,log,log2,log10,log1p,rsqrt,cbrt,rcbrt}", "F F", CLOSE)
both("{erf,erfc,erfcx,erfinv,erfcinv,normcdf,normcdfinv,tgamma,lgamma}", "F F", CLOSE)
both("{j0,j1,y0,y1,cyl_bessel_i0,cyl_bessel_i1}", "F F", CLOSE)
both("{jn,yn}", "F small F", is_newer_than_recording and CLOSE_UNLESS_TINY or CLOSE)
both("{atan2,pow,hypot,rhypot}", "F F F", CLOSE)
both("{norm3d,rnorm3d}", "F F F F", CLOSE)
both("{norm4d,rnorm4d}", "F F F F F", CLOSE)
both("{norm,rnorm}", "F F", CLOSE, "(*(F *)cell = a, $(1, (F *)cell))")
both("{sincos,sincospi} sine", "F F", CLOSE, "($(a, (F *)cell, (F *)shared), *(F *)cell)")
both("{sincos,sincospi} cosine", "F F", CLOSE, "($(a, (F *)shared, (F *)cell), *(F *)cell)")

return forms
