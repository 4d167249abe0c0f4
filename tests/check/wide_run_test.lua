-- Rounding in sums that are too long for a story, which a run in doubles tells from a bug.
local t = require "harness"
local widen = require "gridsh.cxx.widen"

-- Adding 0.1f this often, one by one, is off by about 5 parts in 10,000.
local N = 60000
local EXACT = N * 0.1

local ATOMIC = [[
__global__ void total(float *out, const float *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(out, fabsf(in[i]) * 1.0f);
}]]

local TREE = [[
#define REAL float
__global__ void total(REAL *out, const REAL *in, int n) {
    extern __shared__ REAL part[];
    int t = threadIdx.x;
    part[t] = 0.f;
    for (int i = t; i < n; i += blockDim.x) part[t] += in[i];
    for (int d = blockDim.x / 2; d; d /= 2) {
        __syncthreads();
        if (t < d) part[t] += part[t + d];
    }
    if (t == 0) *out = part[0];
}]]
local TREE_LAUNCH = { grid = 1, block = 256, shared = 256 * 4 }

local LOOP = [[
void loop(float *out, const float *in, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += in[i];
    *out = sum;
}]]

local function check(source, expected, config)
    config = config and { grid = config.grid, block = config.block, shared = config.shared }
        or { grid = N // 250, block = 250 }
    config.expect = gpu.array { expected }
    local out = gpu.zeros(1)
    local report = gpu.kernel(source):check(config, out, gpu.full(N, 0.1), N)
    t.equal({ #report.findings, report.findings[1].kind }, { 1, "mismatch" }, tostring(report))
    t.equal(out:get(0), 0)
    return report.findings[1], (report.findings[1].message:gsub("%s+", " "))
end

t.test("a long atomic sum that is right in doubles is rounding", function()
    local found, text = check(ATOMIC, EXACT)
    t.equal({ found.causes, found.line }, { { "rounding" }, 3 }, text)
    t.contains(text, "run in doubles", "6000")
end)

t.test("a long sum that also lacks terms is not rounding", function()
    local found, text = check((ATOMIC:gsub("i < n", "i < n - 10")), EXACT)
    t.equal(found.causes[1] ~= "rounding", true, text)
    t.near(found.wide_run.value, EXACT - 1, 1e-6)
    t.contains(text, "not the whole reason")
end)

t.test("a tree sum is not blamed for the rounding of a float loop", function()
    local sum = gpu.zeros(1)
    gpu.cfunc(LOOP)(sum, gpu.full(N, 0.1), N)
    local found, text = check(TREE, sum:get(0), TREE_LAUNCH)
    t.equal({ found.causes, found.wide_run.is_as_before }, { {}, true }, text)
    t.contains(text, "own rounding is not the reason", "may be the imprecise one")
end)

t.test("compare runs the reference in doubles too", function()
    local function error_of(source)
        local tree = { gpu.kernel(source), grid = 1, block = 256, shared = 256 * 4 }
        return gpu.compare(gpu.cfunc(LOOP), tree, gpu.zeros(1), gpu.full(N, 0.1), N).results[2].error
    end
    local err = error_of(TREE)
    t.equal(err.causes, { "rounding" })
    t.contains(err.explanations[1].text, "in doubles, both give 6000")
    t.equal(error_of((TREE:gsub("i < n", "i < n - 100"))).causes[1] ~= "rounding", true)
end)

t.test("nothing is said of a kernel that doubles would change, or would leave narrow", function()
    for _, source in ipairs {
        (ATOMIC:gsub("fabsf%(in%[i%]%)", "__int_as_float(__float_as_int(in[i]))")),
        "#include <cuda_fp16.h>\n" .. ATOMIC:gsub("fabsf%(in%[i%]%)", "(float)(half)in[i]"),
        "__device__ float scale = 1;\n" .. ATOMIC:gsub("1%.0f", "scale"),
        (ATOMIC:gsub("int i =", 'static_assert(sizeof(float) == 4, ""); %0')),
    } do
        local found, text = check(source, EXACT)
        t.equal({ found.causes, found.wide_run }, { {} }, text)
    end
end)

t.test("a sum that is in doubles already is not cleared of rounding", function()
    local config = { grid = N // 250, block = 250, rtol = 0, atol = 0 }
    config.expect = gpu.array({ EXACT }, "f64")
    local k = gpu.kernel((ATOMIC:gsub("float", "double"):gsub("fabsf", "fabs")))
    local found = k:check(config, gpu.zeros(1, "f64"), gpu.full(N, 0.1, "f64"), N).findings[1]
    t.equal({ found.kind, found.wide_run }, { "mismatch" }, found.message)
end)

t.test("types, literals, calls and macros are widened, and bit tricks are refused", function()
    t.equal(
        widen.source(
            '#define A(x) (float)x * 2.f\nfloat4 v = f(1e3F, 0xff, 0x1p2f, "float", __expf(erff(y)));'
        ),
        '#define A(x) (double)x * 2.\ndouble4 v = f(1e3, 0xff, 0x1p2, "float", exp(erf(y)));'
    )
    t.equal(
        widen.source "template <class T> void f(float x) { (float4 *)p; }",
        "template <class T> void f(double x) { (double4 *)p; }"
    )
    t.equal(
        widen.recipe { source = "", name = "k<float>", defines = { T = "float", N = 2, B = false } },
        { source = "", name = "k<double>", defines = { T = "double", N = 2, B = false } }
    )
    for _, source in ipairs {
        "*(int *)&x",
        "reinterpret_cast<uint32_t &>(x)",
        "#define ROW(a) ((char *)a + pitch)",
        "struct __align__(8) P { float x; int i; };",
        "union { float f; int i; } u;",
    } do
        t.equal(widen.source(source), nil, source)
    end
end)
