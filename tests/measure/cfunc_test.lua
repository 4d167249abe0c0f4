-- gpu.cfunc: plain C, called like a kernel.
local t = require "harness"
local typing = require "typing"

local twice = gpu.cfunc [[
void twice(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = 2 * in[i];
}]]

local function compile_error(source, options, ...)
    return t.raises(function()
        gpu.cfunc(source, options)
    end, ...)
end

t.test("it writes its outputs, and counts as writing all of them", function()
    local out = gpu.empty(4)
    t.equal(select("#", twice(out, gpu.array { 1, 2, 3, 4 }, 4)), 0)
    t.equal(out:totable(), { 2, 4, 6, 8 })
    t.equal(out:stats().unwritten, 0)
    t.equal(tostring(twice), "C function twice(float *out, const float *in, int n)")
end)

t.test("arguments get a kernel's checks", function()
    local a = gpu.zeros(4)
    for _, case in ipairs {
        { { a, a }, "takes 3 arguments, but got 2" },
        { { a, gpu.zeros(4, "f64"), 4 }, "argument 2 of twice (const float *in)" },
        { { a, a, 1 << 40 }, "argument 3 of twice (int n)" },
    } do
        local err = t.raises(function()
            twice(table.unpack(case[1]))
        end, case[2])
        t.equal(err.kind, "argument")
    end
    t.raises(function()
        twice:time({ block = 32 }, a, a, 4)
    end, "unknown option 'block'")
end)

t.test("pointers into an array, one array twice, and padded rows are as on the device", function()
    local a = gpu.arange(6)
    twice(a:ptr(1), a, 3)
    t.equal(a:totable(), { 0, 0, 0, 0, 4, 5 })

    local padded = gpu.zeros({ 2, 3 }, "f32", { pitched = true })
    twice(padded:ptr(padded.pitch // 4), gpu.ones(3), 3)
    t.equal(padded:totable(), { { 0, 0, 0 }, { 2, 2, 2 } })
end)

t.test("numbers of every kind come back", function()
    local source = "T same(T value) { return value; }"
    local same = gpu.cfunc(source, { defines = { T = "long long" } })
    t.equal(same(math.mininteger + 1), math.mininteger + 1)
    for type_name, value in pairs { double = 0.1, ["unsigned char"] = 255, bool = false } do
        t.equal(same:launch({ defines = { T = type_name } }, value), value)
    end
end)

t.test("parameters may be written in any of C's ways", function()
    local f = gpu.cfunc [[
#include <stdint.h>
#define N 3
typedef float real;
typedef struct { unsigned char x, y, z, w; } uchar4;
struct Shift { real by; int times; };
enum Sign { MINUS = -1, PLUS = 1 };
static real half(real x) { return x / 2; }
inline double norm(int n, int m, real new[restrict n][m], const real (*old)[N], struct Shift s,
                   enum Sign sign, const uchar4 *pixels, uint8_t k, const void *nothing)
{
    new[1][2] = half(old[1][0]);
    return sign * s.by * s.times + pixels[1].y + k + !nothing;
}
int main(void) { return 0; }]]
    local new, old = gpu.zeros { 2, 3 }, gpu.arange { 2, 3 }
    local shift = { by = 0.5, times = 3 }
    t.equal(f(2, 3, new, old, shift, -1, gpu.arange(8, "u8"), 10, gpu.null), -1.5 + 5 + 10 + 1)
    t.equal(new:totable(), { { 0, 0, 0 }, { 0, 0, 1.5 } })
    t.equal(f.params[3].name, "new")
end)

t.test("name, defines, options, include and a file choose what is compiled", function()
    t.write_file(t.path("beside.h"), "#define BESIDE 100\n")
    local path = t.write_file(
        t.path("it's $two.c"),
        '#include "beside.h"\n#define N 1\nint a(void) { return 0; }\nint b() { return BESIDE + N + M; }'
    )
    compile_error(path, { options = "-DM=0" }, "has the functions a and b; choose one")
    t.equal(gpu.cfunc(path, { name = "b", defines = { N = 20 }, options = "-O0 -DM=3" })(), 123)
    local source = "#include <beside.h>\nint c(void) { return BESIDE; }"
    t.equal(gpu.cfunc(source, { include = t.path("") })(), 100)
    compile_error(source, { include = t.path(""), name = "d" }, "no function named d. It has c")
end)

t.test("the usual headers come by themselves, unless the source takes their names", function()
    t.equal(gpu.cfunc "float root(size_t n) { return sqrtf(n); }"(16), 4)
    t.equal(gpu.cfunc "int y1 = 7; int mmap(void) { return y1; }"(), 7)
end)

t.test("a compile error has the user's line", function()
    local err =
        compile_error("void f(float *a)\n{\n    a[0] = b;\n}", nil, "function.c:3:", "a[0] = b;")
    t.equal({ err.kind, err.line }, { "compile", 3 })
    t.lacks(err, "gridsh-")
    compile_error("int g(void);\nint f(void) { return g(); }", nil, "`g` is never defined")
    compile_error("__global__ void k(int *a) {}", nil, "gpu.kernel")
    compile_error("int n;", nil, "defines no function")
    compile_error("void f(float **rows) {}", nil, "`rows` of f is a table of pointers")
    compile_error("void f(int (*g)(int)) {}", nil, "parameter 1 of f")
    t.contains(gpu.cfunc "int f(void) { int unused; return 1; }".warnings, "unused")
end)

local faulty = gpu.cfunc [[
int faulty(float *out, const float *in, int how, int i)
{
    out[0] = 5;
    if (how == 1) out[i] = 1;
    if (how == 2) return in[i];
    if (how == 3) ((float *)in)[i] = 1;
    if (how == 5) exit(i);
    if (how == 6) assert(i > 0);
    if (how == 7) for (;;) ((volatile float *)out)[1]++;
    if (how == 8) { volatile char large[i]; large[0] = 1; return large[0]; }
    if (how == 9) abort();
    if (how == 10) _Exit(i);
    return 0;
}]]

t.test("a fault is explained, and the arrays stay as they were", function()
    local out, a = gpu.empty(7), gpu.ones(5)
    out:set(0, 9)
    for _, case in ipairs {
        { 1, 7, "out-of-bounds", "writes element 7, past the end of `out` (7 f32)", "out" },
        { 1, -1, "out-of-bounds", "writes element -1, before the start of `out`", "out" },
        { 1, 1 << 28, "out-of-bounds", "element 268,435,456, past the end of `out`", "out" },
        { 2, 5, "out-of-bounds", "element 5, past the end of `in` (5 f32)", "in" },
        { 3, 2, "out-of-bounds", "element 2 of `in`, which is const", "in" },
        { 5, 0, "crash", "calls exit(0)" },
        { 6, 0, "assert", "`i > 0`" },
        { 7, 0, "timeout", "timeout of 0.2 s" },
        { 8, 1 << 30, "crash", "overflows its stack" },
        { 9, 0, "crash", "SIGABRT" },
        { 10, 0, "crash", "ends its process, with status 0" },
    } do
        local err = t.raises(function()
            faulty:launch({ timeout = case[1] == 7 and 0.2 or nil }, out, a, case[1], case[2])
        end, case[4])
        t.equal({ err.kind, err.arg }, { case[3], case[5] })
        t.equal({ out:get(0), out:stats().unwritten, a:sum() }, { 9, 6, 5 })
    end
    t.raises(function()
        faulty(out, gpu.null, 2, 0)
    end, "through a null pointer")
    t.equal(faulty(out, a, 2, 4), 1)
end)

t.test("a fault has its line", function()
    local err = t.raises(function()
        twice(gpu.zeros(4), gpu.zeros(8), 5)
    end, "    4 |         out[i] = 2 * in[i];")
    t.equal(err.line, 4)
end)

t.test("an array is aligned for vectors where they are used, and an overrun still shows", function()
    local f = gpu.cfunc "int f(char *a, int i) { a[i] = 1; return (long)a % 64; } // aligned"
    t.equal(f(gpu.zeros(5, "i8"), 4), 0)
    t.raises(function()
        f(gpu.zeros(5, "i8"), 5)
    end, "element 5, past the end of `a`")
end)

t.test("time starts each sample from the same arrays, and leaves them so", function()
    local once = gpu.cfunc [[
#include <assert.h>
#include <unistd.h>
void once(int *count) { assert(++*count == 1); usleep(2000); }]]
    local count = gpu.zeros(1, "i32")
    local timed = once:time({}, count)
    assert(timed.samples > 1 and 2 <= timed.min_ms)
    assert(timed.min_ms <= timed.median_ms and timed.median_ms <= timed.max_ms)
    t.equal({ count:get(0), timed.emulated }, { 0, false })
    t.contains(timed, "on the CPU")
end)

t.test("what it prints comes in order, even before a crash, and not while it is timed", function()
    local output = typing.run [[
say = gpu.cfunc 'void say(int n) { printf("said %d;", n); if (n == 2) abort(); }'
io.write("before;"); say(1); io.write("between;"); pcall(say, 2); print("after")
time say(3)]]
    t.contains(output, "before;said 1;between;said 2;after\n", "on the CPU")
    t.lacks(output, "said 3")
end)

t.test("a missing compiler is named", function()
    local output = typing.try("gpu.cfunc 'void f(void) {}'", "CC=no-such-cc")
    t.contains(output, "needs a C compiler", "no-such-cc")
end)

t.test("Ctrl-C stops an endless function, and the prompt goes on", function()
    local shown <close> = require("screen").prompt()
    shown:enter [[spin = gpu.cfunc 'void spin(int *a) { *a = 1; printf("spin%d\\n", *a); for (;;); }']]
    shown:paste "a = gpu.zeros(1, 'i32'); spin(a)"
    shown:wait_for "spin1"
    shown:press "C-c"
    shown:wait_for "interrupted"
    t.equal(shown:enter "a:get(0)", "0")
end)
