-- Every way of running a kernel rounds in the same places. conformance_test.lua holds those places
-- to a GPU's; here the answers are the same sums, written out with fmaf and __fmul_rn.
local every_way = require "every_way"
local t = require "harness"

local SOURCE = [[
#define KERNEL(name) extern "C" __global__ void name(float *out, const float *in, float *other)
#define X(k) in[threadIdx.x + 64 * (k)]
#define OUT out[threadIdx.x]

KERNEL(difference) { OUT = X(0) * X(1) - X(2) * X(3); }
KERNEL(difference_answer) { OUT = fmaf(X(0), X(1), -__fmul_rn(X(2), X(3))); }

KERNEL(total) { OUT = X(0) * X(1) + X(2) / X(3); }
KERNEL(total_answer) { OUT = fmaf(X(0), X(1), X(2) / X(3)); }

KERNEL(doubled) { OUT = 2 * X(0) - X(1) * X(2); }
KERNEL(doubled_answer) { OUT = fmaf(-X(1), X(2), 2 * X(0)); }

KERNEL(doubled_total) { OUT = 2 * X(0) + X(1) * X(2); }
KERNEL(doubled_total_answer) { OUT = 2 * X(0) + __fmul_rn(X(1), X(2)); }

KERNEL(past_a_store) { float p = X(0) * X(1); other[threadIdx.x] = 0; OUT = p - X(2); }
KERNEL(past_a_store_answer) { other[threadIdx.x] = 0; OUT = fmaf(X(0), X(1), -X(2)); }

KERNEL(past_a_division) { OUT = X(0) * X(1) - X(2) / X(3); }
KERNEL(past_a_division_answer) { OUT = __fmul_rn(X(0), X(1)) - X(2) / X(3); }

KERNEL(used_again) { float p = X(0) * X(1); OUT = (p - X(2)) / p; }
KERNEL(used_again_answer) { float p = __fmul_rn(X(0), X(1)); OUT = (p - X(2)) / p; }

__device__ __noinline__ float nest(float x, int depth) {
    if (depth == 0) return x;
    float p = 0.3f * x;
    return p - nest(x + 1, depth - 1);
}
KERNEL(recursive) { OUT = nest(X(0), threadIdx.x % 2 + 2); }

KERNEL(julia) {
    float re = X(0), im = X(1);
    for (int step = 0; step < 200 && re < 30; step++) {
        float next = re * re - im * im - 0.8f;
        im = 2 * re * im + 0.156f;
        re = next;
    }
    OUT = fminf(re, 30);
}
KERNEL(julia_answer) {
    float re = X(0), im = X(1);
    for (int step = 0; step < 200 && re < 30; step++) {
        float next = fmaf(re, re, -__fmul_rn(im, im)) - 0.8f;
        im = fmaf(2 * re, im, 0.156f);
        re = next;
    }
    OUT = fminf(re, 30);
}
]]

local function inputs()
    local numbers = {}
    for i = 1, 256 do
        numbers[i] = math.sin(i * i)
    end
    return gpu.array(numbers, "f32")
end

local function run(kernel, is_raw)
    local out = gpu.zeros(64, "f32")
    kernel:launch({ grid = 1, block = 64, raw = is_raw }, out, inputs(), gpu.zeros(64, "f32"))
    return out:totable()
end

local function check(kernel, answer)
    local expect = { out = gpu.array(answer, "f32") }
    local config = { grid = 1, block = 64, expect = expect, rtol = 0, atol = 0 }
    every_way.no_findings(
        kernel:check(config, gpu.zeros(64, "f32"), inputs(), gpu.zeros(64, "f32"))
    )
end

local module, for_debugging

local function modules()
    module = module or gpu.module(SOURCE)
    for_debugging = for_debugging
        or gpu.module(t.write_file(t.path("debug.ptx"), module.julia.unit.handle:debug_ptx()))
    return module, for_debugging
end

for name in SOURCE:gmatch("KERNEL%(([%w_]+)_answer%)") do
    t.test(name:gsub("_", " ") .. " is rounded alike, however it is run", function()
        local optimised, unoptimised = modules()
        local answer = run(optimised[name .. "_answer"], true)
        t.equal(run(optimised[name], true), answer, "raw")
        t.equal(run(optimised[name]), answer, "guarded")
        check(optimised[name], answer)
        -- A GPU's assembler does not optimise such code, unless it is instrumented.
        t.equal(run(unoptimised[name], t.on_emulator()), answer, "for debugging")
    end)
end

t.test("a product outlasts a recursive call", function()
    local kernel, x = modules().recursive, inputs():totable()
    local function nest(value, depth)
        return depth == 0 and value or 0.3 * value - nest(value + 1, depth - 1)
    end
    for _, is_raw in ipairs { true, false } do
        local out = run(kernel, is_raw)
        for i = 1, 64 do
            t.equal(math.abs(out[i] - nest(x[i], (i - 1) % 2 + 2)) < 1e-5, true)
        end
    end
end)

t.test("nothing is fused under --fmad=false", function()
    local unfused = gpu.module(SOURCE, { options = "--fmad=false" })
    local x, expected = inputs():totable(), {}
    local function rounded(value)
        return (("f"):unpack(("f"):pack(value)))
    end
    for i = 1, 64 do
        expected[i] = rounded(rounded(x[i] * x[i + 64]) - rounded(x[i + 128] * x[i + 192]))
    end
    t.equal(run(unfused.difference, true), expected)
    check(unfused.difference, expected)
end)
