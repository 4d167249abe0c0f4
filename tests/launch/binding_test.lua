-- What real kernels take and declare, each run raw, guarded and under check.
local t = require "harness"

---Launches in each way, into a fresh `out` that comes first among the arguments.
local function expect_everywhere(k, config, expected, ...)
    local function configured(changes)
        changes.grid, changes.block, changes.shared =
            config.grid or 1, config.block or 1, config.shared
        return changes
    end
    for _, raw in ipairs { true, false } do
        local out = gpu.empty(#expected, "f64")
        k:launch(configured { raw = raw }, out, ...)
        t.equal(out:totable(), expected, raw and "raw" or "guarded")
    end
    local wanted = { out = gpu.array(expected, "f64") }
    local report = k:check(configured { expect = wanted }, gpu.empty(#expected, "f64"), ...)
    assert(report.ok, tostring(report))
end

local ONE = { grid = 1, block = 1 }

t.test("linkage, namespaces, overloads, templates and qualifiers", function()
    local m = gpu.module [[
        extern "C" { __global__ void plain(double *__restrict__ out, const float *__restrict__ in) { *out = in[1]; } }
        namespace a::b { static __global__ void __launch_bounds__(64, 2) deep(double *out) { *out = 2; } }
        namespace { __global__ void unnamed(double *out) { *out = 3; } }
        __global__ void twin(double *out, int n) { *out = n + 10; }
        __global__ void twin(double *out, const float *in) { *out = in[2] + 20; }
        template <typename T, unsigned N> __global__ void sized(double *out, T x) { *out = x * N; }]]
    local ramp = gpu.arange(4)
    expect_everywhere(m.plain, {}, { 1 }, ramp)
    expect_everywhere(m["a::b::deep"], {}, { 2 })
    expect_everywhere(m.unnamed, {}, { 3 })
    expect_everywhere(m["twin(double *out, int n)"], {}, { 14 }, 4)
    expect_everywhere(m["twin(double* out, const float* in)"], {}, { 22 }, ramp)
    expect_everywhere(m["sized<short, 3>"], {}, { 6 }, 2)
    t.equal({ m.deep == m["a::b::deep"], m.deep.max_threads, m.absent }, { true, 64 })
    t.raises(function()
        return m.twin
    end, "several", "twin(double *out, int n)")
    t.raises(function()
        m.deep:launch({ grid = 1, block = 65 }, gpu.zeros(1, "f64"))
    end, "64")
end)

t.test("at the prompt, the arguments choose among overloads", function()
    local path = t.write_file(
        t.path("twins.cu"),
        "__global__ void set(int *p) { *p = 1; }\n__global__ void set(float *p) { *p = 2; }"
    )
    local typed = [[
load %s
i, f = gpu.zeros(1, "i32"), gpu.zeros(1)
set<<<1, 1>>>(i)
set<<<1, 1>>>(f)
print(i:get(0), f:get(0))
set<<<1, 1>>>(3)]]
    t.contains(
        t.gridsh(t.write_file(t.path("twins.gsh"), typed:format(path))),
        "1\t2.0",
        "fit none"
    )
end)

local STRUCTS = [[
    #include <cuda_fp16.h>
    enum class Mode : char { SLOW, FAST };
    struct Base { short tag; };
    template <typename T> struct Settings : Base {
        bool on;
        T scale;
        float3 corners[2];
        Mode mode;
        union { int whole; float real; };
        int low : 3, high : 5;
        half small;
    };
    struct Nothing {};
    __global__ void k(double *out, char before, const Settings<double> s, Nothing, Mode mode) {
        double all[] = {(double)before, (double)s.tag, (double)s.on, s.scale, s.corners[1].z, (double)s.mode,
                        s.real, (double)s.low, (double)s.high, (float)s.small, (double)mode};
        for (int i = 0; i < 11; i++) out[i] = all[i];
    }]]

local function settings(changes)
    local fields = {
        tag = -2,
        on = true,
        scale = 0.1,
        corners = { { 1, 2, 3 }, { x = 4, y = 5, z = 6 } },
        mode = "FAST",
        real = 2.5,
        low = -4,
        high = 15,
        small = 0.5,
    }
    for key, value in pairs(changes) do
        fields[key] = value ~= "none" and value or nil
    end
    return fields
end

t.test("a struct by value takes a table", function()
    local k = gpu.kernel(STRUCTS)
    expect_everywhere(k, {}, { 7, -2, 1, 0.1, 6, 1, 2.5, -4, 15, 0.5, 1 }, 7, settings {}, {}, 1)
    for message, changes in pairs {
        ["the field `scale` is missing"] = { scale = "none" },
        ["no place for [scal]"] = { scal = 1 },
        ["in s.corners[0].y, expected a number"] = { corners = { { 1, "2", 3 } } },
        ["at most 2 items"] = { corners = { {}, {}, {} } },
        ["in s.low, 4 does not fit in 3 bits"] = { low = 4 },
        ["in s.tag, "] = { tag = 1 << 20 },
    } do
        local err = t.raises(function()
            k:launch(ONE, gpu.zeros(11, "f64"), 7, settings(changes), {}, 1)
        end, "argument 3 of k (Settings<double> s)", message)
        t.equal(err.kind, "argument")
    end
end)

t.test("arrays inside a struct are guarded, and left alone by all but a launch", function()
    local k = gpu.kernel [[
        typedef struct { int width; float *elements; } Matrix;
        __global__ void k(double *out, Matrix a, Matrix b) { *out = b.elements[b.width - 1] = a.elements[1] + 1; }]]
    local a, b, out = gpu.arange(4), gpu.zeros(4), gpu.zeros(1, "f64")
    k:check(ONE, out, { 4, a }, { 4, b })
    k:time(ONE, out, { 4, a }, { 4, b })
    k:tune({ grid = 1, block = 1, blocks = { 1 } }, out, { 4, a }, { 4, b })
    k:profile(ONE, out, { 4, a }, { 4, b })
    t.equal(b:sum(), 0)
    expect_everywhere(k, {}, { 2 }, { 4, a }, { width = 4, elements = b })
    t.equal(b:totable(), { 0, 0, 0, 2 })

    local fresh = gpu.empty(2)
    k:launch(ONE, out, { 4, a }, { 2, fresh })
    local findings = k:check(ONE, out, { 2, fresh }, { 4, b }).findings
    t.equal({ #findings, findings[1].kind, findings[1].element }, { 1, "unwritten", 0 })
    local err = t.raises(function()
        k:launch(ONE, out, { 4, a }, { 5, b })
    end)
    t.equal(err.kind, "out-of-bounds")
    t.raises(function()
        k:launch(ONE, out, { 4, out }, { 4, b })
    end, "in a.elements, expected an array of f32")
end)

t.test("a pointer to pointers takes a list of arrays", function()
    local k = gpu.kernel [[
        __global__ void k(double *out, const float *const *rows, int column) {
            out[threadIdx.x] = rows[threadIdx.x] ? rows[threadIdx.x][column] : -1;
        }]]
    t.equal(k.params[2].type, "const float *const *")
    local rows = { gpu.arange(3), gpu.null, gpu.arange(9):ptr(5) }
    expect_everywhere(k, { block = 3 }, { 2, -1, 7 }, rows, 2)
    local report = k:check({ grid = 1, block = 3 }, gpu.zeros(3, "f64"), rows, 3)
    t.equal({ report.findings[1].kind, report.findings[1].count }, { "out-of-bounds", 1 })
    t.raises(function()
        k:launch(ONE, gpu.zeros(1, "f64"), { rows[1], 5 }, 0)
    end, "(const float *const *rows): in rows[1], expected an array")
end)

local VARIABLES = [[
    struct Light { float power; unsigned char tint[2]; };
    __constant__ float mask[2][3];
    static __constant__ Light lights[2];
    namespace tuning { __constant__ double gain = 1.5; }
    __device__ unsigned calls;
    __device__ const float *table;
    __device__ const int FIXED = 1;
    #define EXTRA 0
    __global__ void use(double *out) { *out = mask[1][0] * tuning::gain + lights[1].tint[1] + table[2] + EXTRA; }
    __global__ void bump() { atomicAdd(&calls, threadIdx.x < 100); }]]

t.test("variables are set and read, and every way of running sees them", function()
    local m = gpu.module(VARIABLES)
    t.equal({ m.gain:get(), m.mask.shape, m.mask.dtype }, { 1.5, { 2, 3 }, "f32" })
    m.mask = gpu.arange { 2, 3 }
    m.lights = { { 1, { 2, 3 } }, { power = 4, tint = { 5, 10 } } }
    m.table = gpu.arange(3)
    collectgarbage()
    expect_everywhere(m.use, {}, { 16.5 })
    m.mask:set(1, 0, 100)
    m["tuning::gain"] = 2
    expect_everywhere(m.use, {}, { 212 })
    t.equal(m.lights:get(1), { power = 4, tint = { 5, 10 } })
    m.mask:set { 9, 8, 7, 6 }
    t.equal(m.mask:totable(), { { 9, 8, 7 }, { 6, 4, 5 } })
    t.equal({ m.mask:get(1, 2), m.mask:sum() }, { 5, 39 })
    t.contains(m.mask, "__constant__ float mask[2][3]")

    local out = gpu.zeros(1, "f64")
    m.use:launch({ grid = 1, block = 1, defines = { EXTRA = 1000 } }, out)
    t.equal(out:get(0), 1024)
end)

t.test("what kernels leave in a variable lasts, except under check, time and profile", function()
    local m = gpu.module(VARIABLES)
    m.calls = 100
    m.bump:launch { grid = 1, block = 2 }
    m.bump:launch { grid = 1, block = 3, raw = true }
    m.bump:launch { grid = 1, block = 4, defines = { EXTRA = 1 } }
    m.bump:check { grid = 1, block = 8 }
    m.bump:time { grid = 1, block = 8 }
    m.bump:profile { grid = 1, block = 8 }
    m.bump:launch { grid = 1, block = 5 }
    t.equal({ m.calls:get(), m.bump.variables.calls:get() }, { 114, 114 })
end)

t.test("a variable keeps its value through an edit, unless its initial value is edited", function()
    local source = "__constant__ int a, b = %d; __global__ void k(double *out) { *out = a + b; }"
    local k = gpu.kernel_file(t.write_file(t.path("edited.cu"), source:format(1)))
    k.variables.a = 10
    t.write_file(t.path("edited.cu"), source:format(200))
    local out = gpu.zeros(1, "f64")
    k:launch(ONE, out)
    t.equal(out:get(0), 210)
end)

t.test("wrong values for variables are named, and change nothing", function()
    local m = gpu.module(VARIABLES)
    for message, mistake in pairs {
        ["did you mean 'mask'"] = { "msak", 1 },
        ["at most 6 items"] = { "mask", { 1, 2, 3, 4, 5, 6, 7 } },
        ["in mask[1], expected a number"] = { "mask", { 1, true } },
        ["array of f32"] = { "mask", gpu.ones(6, "i32") },
        ["room for 24 bytes"] = { "mask", gpu.ones(7) },
        ["0 to 4294967295"] = { "calls", -1 },
    } do
        t.raises(function()
            m[mistake[1]] = mistake[2]
        end, message)
    end
    t.raises(function()
        m.mask:get(2)
    end, "index 1")
    t.equal(m.mask:max(), 0)
end)

t.test("variables typed at the prompt are shared by its kernels", function()
    local typed = [[
__device__ int total;
__global__ void add(int n) { total += n; }
total:set(5)
__global__ void triple() { total *= 3; }
add<<<1, 1>>>(2)
triple<<<1, 1>>>()
add<<<1, 1>>>(1)
print(total:get())
ls]]
    t.contains(t.gridsh(t.write_file(t.path("typed.gsh"), typed)), "\n22\n", "__device__ int total")
end)

t.test("dynamic shared memory may pass 48 KiB", function()
    local k = gpu.kernel [[
        __global__ void k(double *out, int count) {
            extern __shared__ double cells[];
            cells[count - 1 - threadIdx.x] = threadIdx.x;
            __syncthreads();
            out[threadIdx.x] = cells[count - 2 + threadIdx.x];
        }]]
    local bytes = 64 * 1024
    expect_everywhere(k, { block = 2, shared = bytes }, { 1, 0 }, bytes // 8)
    local report =
        k:check({ grid = 1, block = 2, shared = bytes }, gpu.zeros(2, "f64"), bytes // 8 + 1)
    t.equal(report.findings[1].kind, "out-of-bounds")
end)
