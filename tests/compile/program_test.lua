-- Whole programs, with their host code, and other files as people have them.
local t = require "harness"
local typing = require "typing"

local ONE = { grid = 1, block = 1 }

local function need_nvcc()
    local native = require "gridsh.native"
    local _, err = pcall(native.compile, "", "empty.cu", {}, {}, {}, "nvcc")
    if err.kind == "unsupported" then
        t.skip(err.message)
    end
end

local function need_nvrtc(major, minor, reason)
    local has_major, has_minor = require("gridsh.native").toolkit().version:match("(%d+)%.(%d+)")
    if has_major * 100 + has_minor < major * 100 + minor then
        t.skip(reason)
    end
end

local function result_of(k, config)
    local out = gpu.zeros(1, "i32")
    k:launch(config or ONE, out)
    return out:get(0)
end

local function at_prompt(text)
    return (t.gridsh(t.write_file(t.path("typed.gsh"), text)))
end

local function quietly(work)
    local build = require "gridsh.compile.build"
    local before = build.on_warnings
    build.on_warnings = function() end
    local _ <close> = setmetatable({}, {
        __close = function()
            build.on_warnings = before
        end,
    })
    return work()
end

local PROGRAM = [[
#include <cstdio>
#include <limits>
#include "helpers.cuh"
#define N 4
__constant__ int offset;
template <typename T, int STEP> __global__ void count(T *out) { out[threadIdx.x] = STEP * N; }
extern "C" __global__ void lowest(short *out, const int n) {
    out[n] = std::numeric_limits<short>::min() + offset;
}
namespace { __global__ void hidden(int *out) { *out = twice(N); } }
int main() {
    int *d, unused;
    cudaMalloc(&d, N * sizeof(int)); // hidden<<<9, 9>>>(d);
    count<int, 3><<<1, N>>>(d);
    hidden << <1,
        1 >> > (d);
    puts("main ran");
}]]

local HELPERS = [[
#pragma once
__device__ inline int twice(int n) { return 2 * n; }

__global__ void from_header(int *cell, int at) {
    cell[at] = twice(21);
}]]

local function write_program()
    t.write_file(t.path("helpers.cuh"), HELPERS)
    return t.write_file(t.path("program.cu"), PROGRAM)
end

t.test("a whole program offers its kernels, and lists its launches", function()
    need_nvcc()
    local m = gpu.module(write_program())
    t.equal(m.lowest.signature, "lowest(short *out, int n)")
    t.equal(m.from_header.signature, "from_header(int *cell, int at)")
    t.equal({ m.lowest.line, m.from_header.line, m.lowest.warnings, m.left_out }, { 7, 4 })
    t.equal(m.launches, {
        { line = 14, kernel = "count<int, 3>", text = "count<int, 3><<<1, N>>>(d)" },
        { line = 15, kernel = "hidden", text = "hidden << <1, 1 >> > (d)" },
    })
    t.equal(
        { result_of(m.hidden), result_of(m["count<int, 3>"]), result_of(m.count) },
        { 8, 12, 12 }
    )
    t.equal(result_of(m["count<int, 5>"]), 20)
    t.equal(result_of(m.hidden, { grid = 1, block = 1, defines = { N = 10 } }), 20)

    local space = { grid = 1, block = 1, blocks = { 1 }, space = { N = { 4 }, STEP = { 3, 5 } } }
    t.equal(m.count:tune(space, gpu.zeros(1, "i32")).best.defines, { N = 4, STEP = 3 })
    t.contains(m.hidden:profile(ONE, gpu.zeros(1, "i32")), "*out = twice(N);")

    local out = gpu.zeros(2, "i16")
    m.offset = 8
    m.lowest:launch(ONE, out, 1)
    t.equal(out:totable(), { 0, -32760 })

    t.equal(m.hidden:check(ONE, gpu.empty(1, "i32")).ok, true)
    t.equal(m.lowest:check(ONE, out, 2).findings[1].line, 8)
    local finding = m.from_header:check(ONE, gpu.zeros(1, "i32"), 1).findings[1]
    t.equal(finding.line, 5)
    t.contains(m.from_header:check(ONE, gpu.zeros(1, "i32"), 1), "cell[at] = twice(21);")
end)

t.test("load makes globals of a program's kernels, variables and numbers", function()
    need_nvcc()
    local output = at_prompt(([[
load %s
alloc d 4 i32
count<<<1, N>>>(d)
print(d:sum())
offset:set(1)
print(offset:get())]]):format(write_program()))
    t.contains(
        output,
        "kernel lowest(short *out, int n)",
        "with count<int, 3>",
        "__constant__ int offset"
    )
    t.contains(output, "14 | count<int, 3><<<1, N>>>(d)", "\n48\n1\n")
    t.lacks(output, "main ran")
end)

local FROM_A_BOOK = [[
#include "../common/book.h"
#include "lock.h"
#define DIM 8
struct Frame { Bitmap *bitmap; };
template <int STEP> __global__ void step(int *out) { *out = STEP; }
__global__ void paint(int *out) {
    *out = DIM + sizeof(Lock) + %s;
}
Bitmap *shown; const int TRIES = 3; const char *title = "A book";
int main(void) {
#define LATE 100
    HANDLE_ERROR(cudaMalloc(&shown, DIM));
    step<2><<<1, 1>>>(nullptr);
}
__global__ void late(int *out) { *out = LATE; }]]

local LOCK = [[
#include <no_such_library.h>
struct Lock {
    int *mutex;
  public:
    Lock() { HANDLE_ERROR(cudaMalloc(&mutex, 4)); }
    __device__ void unlock() { *mutex = 0; }
};]]

t.test("device code is compiled alone where the host code cannot be", function()
    t.write_file(t.path("lock.h"), LOCK)
    local path = t.write_file(t.path("book.cu"), FROM_A_BOOK:format("1"))
    local m = quietly(function()
        return gpu.module(path)
    end)
    t.equal({ result_of(m.paint), result_of(m.late), result_of(m["step<2>"]) }, { 17, 100, 2 })
    t.equal({ m.paint.line, rawget(m, "step<2>").line, m.TRIES }, { 6, 5 })
    t.contains(m.left_out, "book.h", "no_such_library.h", "main", "Frame", "shown")
    t.contains(m.paint.warnings, m.left_out)
    t.contains(t.gridsh("-e", ("gpu.module(%q)"):format(path)), m.left_out)
    t.equal(m.paint:check(ONE, gpu.empty(1, "i32")).ok, true)

    t.write_file(path, FROM_A_BOOK:format("FROM_BOOK_H"))
    local err = t.raises(function()
        result_of(m.paint)
    end, "FROM_BOOK_H", "left out", "book.h")
    t.equal({ err.kind, err.line }, { "compile", 7 })
    local late = quietly(function()
        return gpu.kernel_file(path, { name = "late" })
    end)
    t.equal(result_of(late), 100)
end)

t.test("braces that only the preprocessor pairs up do not hide the host code", function()
    local source = [[
#include "course.h"
#if 0
void abandoned() {
#endif
#ifdef _WIN32
int wmain() {
#else
int main() {
#endif
    puts(R"(a "{" b)");
    k<<<1, 1>>>([] { return 0; }());
}
__global__ void k(int *p) {
#ifdef _WIN32
    if (false) {
#else
    if (true) {
#endif
        *p = __LINE__;
    }
}]]
    local m = quietly(function()
        return gpu.module(source)
    end)
    t.equal({ result_of(m.k), m.launches[1].line }, { 19, 11 })
end)

t.test("a mistake in a program's kernel is shown as it was written", function()
    need_nvrtc(12, 2, "this NVRTC quotes no source in its errors")
    local source =
        "#include <vector>\n__global__ void k(int *p) { *p = __shfl(1, 0); }\nint main() {}"
    local quoted = "  __global__ void k(int *p) { *p = __shfl(1, 0); }\n" .. (" "):rep(35) .. "^"
    local err = t.raises(function()
        gpu.module(source)
    end, quoted, "__shfl_sync")
    t.equal(err.line, 2)
end)

t.test("a missing header that lies further up is pointed out", function()
    need_nvcc()
    t.shell(("mkdir -p %s %s"):format(t.path("Common"), t.path("samples/one")))
    t.write_file(t.path("Common/helper.h"), "#define N 1\n")
    local source = "#include <helper.h>\n__global__ void k(int *p) { *p = N; }"
    t.raises(function()
        gpu.module(t.write_file(t.path("samples/one/k.cu"), source))
    end, ("include=%q"):format(t.path("Common")))
end)

t.test("without nvcc, device code still loads, or the error says what is needed", function()
    local library = require("gridsh.native").toolkit().library
    t.shell(
        ("mkdir -p %s && ln -s %s %s/lib64"):format(
            t.path("cuda"),
            t.quote(library:match("(.*)/")),
            t.path("cuda")
        )
    )
    local function load(source)
        local code = ("print(gpu.kernel_file(%q))"):format(t.write_file(t.path("bare.cu"), source))
        local command = "PATH=/nowhere CUDA_HOME=%s %s -e %s"
        return t.shell(command:format(t.path("cuda"), t.quote(t.program), t.quote(code)))
    end
    local start = "#include <algorithm>\nint main() {}\n"
    t.contains(
        load(start .. "__global__ void k(int *p) {}"),
        "kernel k(int *p)",
        "no nvcc",
        "<algorithm>"
    )
    t.contains(
        load(start .. "__global__ void k(int *p) { *p = std::max(1, 2); }"),
        "(3): error",
        "no nvcc"
    )
end)

t.test("odd paths reach nvcc as they are", function()
    need_nvcc()
    local folder = t.path("-é $(touch was_run) `touch was_run` ,;'\"x")
    t.shell("mkdir -p " .. t.quote(folder .. "/far"))
    t.write_file(folder .. "/near.h", "#define NEAR 3\n")
    t.write_file(folder .. "/far/far.h", "#define FAR 4\n")
    local source =
        '#include <limits>\n#include "near.h"\n#include <far.h>\n__global__ void k(int *p) { *p = NEAR * FAR; }'
    local path = t.write_file(folder .. "/$(touch was_run).cu", source)
    local as_for_gpu = t.on_emulator() and "-arch=compute_90" or nil
    local k = gpu.module(path, { include = folder .. "/far", options = as_for_gpu }).k
    t.equal({ result_of(k), k.line, k.params[1].name, k.file, k.warnings }, { 12, 4, "p" })
    t.equal(io.open("was_run"), nil)
    t.lacks(k.ptx, '\\"') -- a GPU's assembler refuses that
end)

t.test("defines win over those of a header beside the file, and spare other headers", function()
    t.write_file(t.path("sizes.h"), "#pragma once\n#define TILE 2\n")
    t.write_file(t.path("generic.h"), "template <int T> __device__ int get() { return T; }\n")
    local source = [[
#include "sizes.h"
#include "generic.h"
#include "sizes.h"
#define T 1
__global__ void k(int *p) { *p = TILE * get<T>() + __LINE__; }]]
    local k = gpu.kernel_file(t.write_file(t.path("tiled.cu"), source))
    t.equal(result_of(k, { grid = 1, block = 1, defines = { TILE = 10, T = 3 } }), 35)
end)

t.test("a kernel that a macro makes has its parameters' names", function()
    need_nvrtc(12, 8, "this NVRTC may not describe the parameters of such a kernel")
    local k =
        gpu.kernel "#define MAKE(T) __global__ void fill_##T(T *cells, T value) {}\nMAKE(float)"
    t.equal(k.signature, "fill_float(float *cells, float value)")
end)

t.test("what a web page or an editor does to source works, or is named", function()
    local page = "\u{feff}#define\u{a0}A \\\r\n1\r\n// caf\xe9 \x93x\x94\r\n"
        .. "__global__\u{a0}void k(int *p)\u{200b} {\r\n"
        .. '\xa0*p = A + sizeof("\u{a0}") + __LINE__;\r\n}'
    local k = gpu.kernel_file(t.write_file(t.path("page.cu"), page))
    t.equal({ result_of(k), k.warnings }, { 9 })
    for code, remark in pairs {
        ["printf(\u{201c}a\u{201d});"] = '(U+201C) is a curly quote; write "',
        ["*p = 2 \u{2013} 1;"] = "(U+2013) is an en dash; write -",
        ["*p = \x91a\x92;"] = "(U+2018) is a curly quote",
    } do
        local err = t.raises(function()
            gpu.kernel("__global__ void k(int *p) {\n" .. code .. "\n}")
        end, remark)
        t.equal(err.line, 2)
    end
end)

local HANDWRITTEN = [[
.version 7.0
.target sm_75
.address_size 64
.visible .entry put(.param .u64 out, .param .u64 skip, .param .u32 value)
{
    .reg .b32 %r; .reg .b64 %p, %s;
    ld.param.u64 %p, [out]; ld.param.u64 %s, [skip]; ld.param.u32 %r, [value];
    add.u64 %p, %p, %s;
    st.u32 [%p], %r;
    ret;
}]]

t.test("PTX files load", function()
    local put = gpu.kernel_file(t.write_file(t.path("put.ptx"), HANDWRITTEN))
    t.equal(put.signature, "put(u64 out, u64 skip, u32 value)")
    local out = gpu.zeros(2, "i32")
    put:launch(ONE, out, 4, -7)
    t.equal(out:totable(), { 0, -7 })
    local finding = put:check(ONE, out, 8, 1).findings[1]
    t.equal({ finding.kind, finding.line }, { "out-of-bounds", 9 })

    local compiled = gpu.kernel "__device__ int n = 5; __global__ void k(int *p) { *p = n; }"
    local path = t.write_file(t.path("k.ptx"), compiled.ptx)
    local m = gpu.module(path)
    m.n = m.n:get() + 1
    t.equal({ m.k.signature, result_of(m.k) }, { "k(int *arg1)", 6 })
    t.contains(at_prompt("load " .. path), "kernel k(int *")
    t.raises(function()
        gpu.module(t.write_file(t.path("bad.ptx"), HANDWRITTEN:sub(1, -20)))
    end, "bad.ptx")
end)

t.test("a kernel that the emulator cannot run does not keep the others from loading", function()
    local m = gpu.module [[
        __global__ void fetch(float *out, cudaTextureObject_t image) { *out = tex1DLod<float>(image, 0, 1); }
        __global__ void plain(int *out) { *out = 3; }]]
    t.equal(result_of(m.plain), 3)
    if t.on_emulator() then
        local err = t.raises(function()
            m.fetch:launch(ONE, gpu.zeros(1), 0)
        end, "tex")
        t.equal(err.kind, "unsupported")
    end
end)

t.test("a file whose only kernel the emulator cannot run loads, and refuses launches", function()
    local path = t.write_file(
        t.path("texture.cu"),
        "__global__ void fetch(float *out, cudaTextureObject_t image) {\n"
            .. "    *out = tex1DLod<float>(image, 0, 1);\n}"
    )
    local kernels = { gpu.module(path).fetch, gpu.kernel_file(path) }
    t.equal(kernels[1].name, "fetch")
    t.contains(typing.run("load texture.cu"), "kernel fetch(float *out")
    for _, fetch in ipairs(t.on_emulator() and kernels or {}) do
        for _, method in ipairs { "launch", "check", "time", "tune", "profile" } do
            local err = t.raises(function()
                fetch[method](fetch, ONE, gpu.zeros(1), 0)
            end, "lacks mipmapped textures", "2 | *out = tex1DLod")
            t.equal({ err.kind, err.line }, { "unsupported", 2 })
        end
    end
end)

t.test("a call of an undefined function is a compile error that names it", function()
    for declaration, name in pairs {
        ["__device__ int f(int);"] = "`f(int)`",
        ['extern "C" __device__ int f(int);'] = "`f`",
        ["template <class T> __device__ T f(T);"] = "f<int>",
    } do
        local source = declaration .. "\n__global__ void k(int *out) { *out = f(1); }"
        for _, load in ipairs { gpu.kernel, gpu.module, gpu.kernel_file } do
            local path = load == gpu.kernel_file and t.write_file(t.path("undefined.cu"), source)
            local err = t.raises(function()
                load(path or source)
            end, name, "declared but never defined")
            t.lacks(err.message, "GPU")
            t.equal({ err.kind, err.line }, { "compile", 2 })
        end
    end
end)

t.test("a kernel that launches another runs on a GPU, and never under instrumentation", function()
    local m = gpu.module [[
        __global__ void child(int *out) { atomicAdd(out, threadIdx.x + 1); }
        __global__ void parent(int *out) { child<<<1, 4>>>(out); }]]
    t.equal(result_of(m.child), 1)
    local err = t.raises(function()
        m.parent:check(ONE, gpu.zeros(1, "i32"))
    end)
    t.equal(err.kind, "unsupported")
    if not t.on_emulator() then
        t.equal(result_of(m.parent), 10)
    end
end)
