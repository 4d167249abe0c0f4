-- Compiling kernels, and checking their arguments.
local t = require "harness"

local ONE = { grid = 1, block = 1 }

local function names_and_types(k)
    local list = {}
    for i, param in ipairs(k.params) do
        list[i] = param.name .. ": " .. param.type
    end
    return list
end

t.test("parameters have names and types", function()
    local body = [[
        typedef float real;
        __global__ void k(real *__restrict__ out, /* a, b */ const uint8_t in[], size_t n, float2 c, bool,
                          float (*rows)[16], void **any) {}]]
    local expected = {
        "out: float *",
        "in: const unsigned char *",
        "n: unsigned long",
        "c: float2",
        "arg5: bool",
        "rows: float (*) [16]",
        "any: void **",
    }
    t.equal(names_and_types(gpu.kernel(body)), expected)
    t.equal(names_and_types(gpu.kernel((body:gsub("__global__", 'extern "C" %0')))), expected)
    t.contains(gpu.kernel(body).ptx, ".entry")
end)

t.test("names come from the definition that was compiled", function()
    local source =
        "#if A\n__global__ void k(int first) {}\n#else\n__global__ void k(int second) {}\n#endif"
    t.equal(gpu.kernel(source, { defines = { A = 1 } }).params[1].name, "first")
    t.equal(gpu.kernel(source, { defines = { A = 0 } }).params[1].name, "second")
end)

t.test("a compile error has the user's line", function()
    local err = t.raises(function()
        gpu.kernel(
            "#include <stdint.h>\n__global__ void k(int *p) {\n    *p = oops;\n}",
            { defines = { N = 1 } }
        )
    end, "oops", "(3)")
    t.equal({ err.kind, err.line }, { "compile", 3 })
    t.equal(
        t.raises(function()
            gpu.kernel("\n#include <missing.h>")
        end, "missing.h").line,
        2
    )
    t.raises(function()
        gpu.kernel("__device__ int f() { return 1; }")
    end, "no kernel")
end)

t.test("the usual headers and constants work, included or not", function()
    local includes = {}
    for name in
        ("stdint.h stdio.h math.h float.h assert.h cuda_runtime.h limits.h cmath cstdint"):gmatch(
            "%S+"
        )
    do
        table.insert(includes, ("#include <%s>\n"):format(name))
    end
    local body = [[__global__ void k(double *out) {
        out[0] = M_PI; out[1] = FLT_MAX; out[2] = UINT32_MAX; out[3] = sizeof(int64_t); out[4] = INT_MIN;
        out[5] = INFINITY; out[6] = isnan(NAN); out[7] = std::sqrt(DBL_EPSILON); assert(out != NULL);
    }]]
    for _, source in ipairs { body, table.concat(includes) .. body } do
        local out = gpu.zeros(8, "f64")
        gpu.kernel(source):launch(ONE, out)
        t.equal(
            out:totable(),
            { math.pi, 0x1.fffffep127, 2 ^ 32 - 1, 8, -2 ^ 31, 1 / 0, 1, 2 ^ -26 }
        )
    end
    local own = gpu.kernel("typedef unsigned long long uint64_t; __global__ void k(uint64_t *p) {}")
    t.equal(own.params[1].type, "unsigned long long *")
end)

t.test("defines win over the source's own, at compile time and at a launch", function()
    local k = gpu.kernel(
        "#define N \\\n 1 /* one\n */\n#define NN 5\n__global__ void k(int *p) { *p = N * NN + __LINE__; }",
        { defines = { N = 2 } }
    )
    local out = gpu.zeros(1, "i32")
    k:launch(ONE, out)
    t.equal(out:get(0), 15)
    k:launch({ grid = 1, block = 1, defines = { N = 6 / 2 } }, out)
    t.equal(out:get(0), 20)
end)

t.test("a name picks a kernel or instantiates a template", function()
    local source = [[
        template <typename T, int N> __global__ void put(T *p) { *p = N; }
        namespace inner { __global__ void one(int *p) { *p = 1; } }
        __global__ void two(int *p) { *p = 2; }]]
    for name, value in pairs { ["put<int, 16>"] = 16, one = 1, ["inner::one"] = 1, two = 2 } do
        local out = gpu.zeros(1, "i32")
        gpu.kernel(source, { name = name }):launch(ONE, out)
        t.equal(out:get(0), value, name)
    end
    t.raises(function()
        gpu.kernel(source)
    end, "2 kernels", "two(int *p)")
    t.raises(function()
        gpu.kernel(source, { name = "three" })
    end, "no kernel named three")
end)

t.test("kernel_file finds headers beside the file and under `include`", function()
    t.shell("mkdir " .. t.path("headers"))
    t.write_file(t.path("near.h"), "#define NEAR 3\n")
    t.write_file(t.path("headers/far.h"), "#define FAR 4\n")
    local path = t.write_file(
        t.path("k.cu"),
        '\u{feff}#include "near.h"\r\n#include <far.h>\r\n__global__ void k(int *p) { *p = NEAR * FAR + EXTRA; }'
    )
    local out = gpu.zeros(1, "i32")
    gpu.kernel_file(path, { include = t.path("headers"), options = "-DEXTRA=1" }):launch(ONE, out)
    t.equal(out:get(0), 13)
    t.raises(function()
        gpu.kernel_file(t.path("absent.cu"))
    end, "absent.cu", "No such file")
end)

t.test("every kind of argument arrives", function()
    local k = gpu.kernel [[
        enum Mode { A, B };
        __global__ void k(double *out, char c, bool b, short s, long long big, float f, double d, int3 v,
                          float2 named, Mode mode, const float4 *packs, const void *none, const float *inside) {
            double values[] = {(double)c, (double)b, (double)s, double(big >> 40), f, d, (double)v.z, named.y,
                               (double)mode, packs[1].y, double(none == nullptr), inside[-1]};
            for (int i = 0; i < 12; i++) out[i] = values[i];
        }]]
    local out, ramp = gpu.zeros(12, "f64"), gpu.arange(8)
    k:launch(
        ONE,
        out,
        -3,
        true,
        -300,
        -5 << 40,
        0.5,
        0.1,
        { 1, 2, 3 },
        { x = 1, y = 2.5 },
        1,
        ramp,
        gpu.null,
        ramp:ptr(3)
    )
    t.equal(out:totable(), { -3, 1, -300, -5, 0.5, 0.1, 3, 2.5, 1, 5, 1, 2 })
end)

t.test("wrong arguments are named", function()
    local k = gpu.kernel("__global__ void k(uchar4 *image, unsigned n, float2 c) {}")
    local image, freed = gpu.zeros({ 2, 2, 4 }, "u8"), gpu.zeros(4, "u8")
    freed:free()
    local mistakes = {
        { { image, 1 }, "takes 3 arguments, but got 2" },
        { { 1, 1, { 0, 0 } }, "argument 1 of k (uchar4 *image): expected an array" },
        { { gpu.zeros(4), 1, { 0, 0 } }, "array of u8, got one of f32" },
        { { gpu.zeros({ 2, 2, 3 }, "u8"), 1, { 0, 0 } }, "4 channels, got one of 3" },
        { { freed, 1, { 0, 0 } }, "freed" },
        { { image, image, { 0, 0 } }, "(unsigned int n): expected a number" },
        { { image, -1, { 0, 0 } }, "0 to 4294967295" },
        { { image, 1.5, { 0, 0 } }, "whole number" },
        { { image, 1, { 0 } }, "2 numbers" },
        { { image, 1, { 0, 1e60 } }, "range of f32" },
    }
    for _, mistake in ipairs(mistakes) do
        local err = t.raises(function()
            k:launch(ONE, table.unpack(mistake[1]))
        end, mistake[2])
        t.equal(err.kind, "argument")
    end
end)

t.test("too much static shared memory is refused on every device", function()
    t.raises(function()
        gpu.kernel(
            "__global__ void k(float *p) { __shared__ float s[20000]; s[threadIdx.x] = 1; *p = s[7]; }"
        )
    end, "80,000", "49,152")
end)
