-- cuRAND's device API: each generator, seeded, skipped ahead and drawn from.
local forms = require("conformance.forms").new()

local GENERATORS = "{curandStateXORWOW_t,curandStatePhilox4_32_10_t,curandStateMRG32k3a_t}"

local function draws(call, result, tolerance)
    forms:functions(GENERATORS .. " " .. call, result .. " u32", {
        text = ("[=] { auto state = seeded<$>(a); return %s; }()"):format(call),
        tolerance = tolerance,
    })
end

draws("curand(&state)", "u32")
draws("curand_uniform(&state)", "f32")
draws("curand_uniform_double(&state)", "f64")
draws("curand_normal(&state)", "f32", { absolute = 2 ^ -18 })
draws("curand_normal_double(&state)", "f64", { ulps = 4 })
draws("curand_log_normal_double(&state, 0, 1)", "f64", { ulps = 16 })
draws("curand_poisson(&state, 4.5)", "u32")

forms.headers = { "curand_kernel.h" }
forms.helpers = [[
template <typename State> __device__ __noinline__ State seeded(unsigned seed) {
    State state;
    curand_init(seed, seed % 3, seed % 50, &state);
    curand(&state);
    return state;
}]]

return forms
