-- CUDA typed at the prompt.
local t = require "harness"
local typing = require "typing"

-- A function of the prompt that launches one thread, and returns what it wrote.
local RUN =
    "function run(k) local out = gpu.zeros(1, 'i32'); k<<<1, 1>>>(out); return out:get(0) end\n"

local function setter(value, name)
    return ("__global__ void %s(int *out) { *out = %s; }\n"):format(name or "k", value)
end

local function results(text)
    return typing.results(RUN .. text)
end

t.test("a kernel becomes a global, and is announced", function()
    t.equal(typing.run(RUN .. setter(7) .. "run(k)"), "kernel k(int *out)\n7\n")
end)

t.test("comments, blank lines and odd layouts are taken as they are", function()
    t.equal(
        results [[
// a line comment with a { and an apostrophe '
/* a block comment }
   over two lines */
#include <stdint.h>
#define TWICE(x) \
    (2 * (x))

extern "C"
__global__ void
__launch_bounds__(32)
k(int *out)
{
    char brace = '}'; // }

    const char *text = "}\"}";
#if 0
    *out = 0;
#endif
    *out = TWICE(brace) + text[0] + 1'000;
};
run(k)]],
        "1375\n"
    )
end)

t.test("later kernels use earlier types, helpers and constants", function()
    t.equal(
        results(
            [[
struct Pair {
    int a, b;
    __device__ int sum() const;
};
__device__ int Pair::sum() const { return a + b; }
__device__ Pair operator+(const Pair &p, const Pair &q) { return {p.a + q.a, p.b + q.b}; }
typedef struct { int n; } Box;
using Count = int;
enum Colour { RED, GREEN = 10 };
__constant__ int table[2] = {100, 200};
template <typename T>
__device__ T same(T x) { return x; }
namespace inner {
__device__ int thousand() { return 1000; }
}
#define HD __host__ __device__
HD int none() { return 0; }
]]
                .. setter(
                    "(Pair{1, 2} + Pair{3, 4}).sum() + Box{Count(GREEN)}.n + same(table[1])"
                        .. " + inner::thousand() + none()"
                )
                .. "run(k)"
        ),
        "1220\n"
    )
end)

t.test("numeric macros and constants become globals, with C's values", function()
    t.equal(
        typing.run [[
#define N 10
#define THIRD (N / 3) // a comment
#define SUM 1 + 2
#define TEXTUAL SUM * 2
#define MASK (0x10u >> 2 | 010)
#define RATE 2.5e-1f
#define BYTES (N * sizeof(float4))
#define RATIO ((float)N / 4)
#define WORD "text"
#define print 5
constexpr int ROWS = N > 5 ? -7 / 2 : 0;
const float ONE = 1;
#ifdef N
#define BRANCH 1
#else
#define BRANCH 2
#endif
print(N, THIRD, TEXTUAL, MASK, RATE, BYTES, RATIO, WORD, ROWS, ONE, BRANCH)
#define N 30
THIRD
#undef N
print(N)]],
        "10\t3\t5\t12\t0.25\t160\t2.5\tnil\t-3\t1.0\t1\n10\nnil\n"
    )
end)

t.test("defining a name again replaces it", function()
    t.equal(results(setter(1) .. setter(2) .. "run(k)"), "2\n")
    t.equal(results("__global__ void k(float *x, int n) {}\n" .. setter(3) .. "run(k)"), "3\n")
end)

t.test("kernels follow the helpers and macros that they use, and no others", function()
    local output = typing.run(RUN .. [[
#define N 1
__device__ int helper() { return N; }
]] .. setter("helper()") .. setter(0, "other") .. [[
#define N 2
run(k)
__device__ int newer() { return 40; }
__device__ int helper() { return newer() + N; }
run(k)]])
    local again = "kernel k(int *out)  -- recompiled\n"
    t.equal(
        output,
        "kernel k(int *out)\nkernel other(int *out)\n" .. again .. "2\n" .. again .. "42\n"
    )
end)

t.test("a macro that a kernel only tests counts too", function()
    local source = "__global__ void k(int *out) {\n#if FIXED\n*out = 5;\n#endif\n}\n"
    t.equal(results(source .. "run(k)\n#define FIXED 1\nrun(k)"), "0\n5\n")
end)

t.test("a kernel that a change breaks stays as it was", function()
    local output = results(
        "__device__ int f() { return 1; }\n"
            .. setter("f()")
            .. "__device__ int f(int x) { return x; }\nrun(k)"
    )
    t.contains(output, "k no longer compiles, and stays as it was", "too few arguments", "\n1\n")
end)

t.test("functions that come together are overloads", function()
    local overloads =
        "__device__ int f(int x) { return 1; }\n__device__ int f(float x) { return 20; }\n"
    t.equal(results(overloads .. setter("f(1) + f(1.0f)") .. "run(k)"), "21\n")
end)

t.test("a macro bears on what follows it, up to #undef", function()
    local text = "__device__ int f(int N) { return N; }\n#define N 4\n" .. setter("f(N)", "four")
    t.equal(
        results(text .. "#undef N\n#define N 8\n" .. setter("f(N)") .. "run(four), run(k)"),
        "4\t8\n"
    )
end)

t.test("a kernel waits for a function that is only declared", function()
    local output = typing.run(
        RUN
            .. "__device__ int f(int);\n"
            .. setter("f(2)")
            .. "__device__ int f(int x) { return 3 * x; }\nrun(k)"
    )
    t.equal(output, "kernel k waits for the body of f\nkernel k(int *out)\n6\n")
end)

t.test("a kernel that waits says so when it is used, and its older version does not run", function()
    local waiting = "__device__ int f(int);\n" .. setter("f(2)") .. "out = gpu.zeros(1, 'i32')\n"
    for _, use in ipairs { "k<<<1, 1>>>(out)", "k(out)", "check k<<<1, 1>>>(out)", "ptx k" } do
        typing.fails(setter(1) .. waiting .. use, "the body of f, which has only been declared")
    end
    local mended = waiting .. "__device__ int f(int x) { return x; }\nk = nil\nk(out)"
    t.lacks(typing.fails(mended, "k is not defined"), "only been declared")
end)

t.test("of the kernels in one paste, each waits only for its own functions", function()
    t.write_file(
        t.path("paste.gsh"),
        "__device__ int f(int);\n__device__ int g(int);\n"
            .. setter("f(1)", "one")
            .. setter("g(1)", "two")
            .. setter(3, "three")
    )
    local rest = "__device__ int g(int x) { return 2 * x; }\nrun(two)"
    t.equal(
        typing.run(RUN .. "load paste.gsh\nrun(three)\n" .. rest),
        "kernel one waits for the body of f\nkernel two waits for the body of g\n"
            .. "kernel three(int *out)\n3\nkernel two(int *out)\n2\n"
    )
end)

t.test("a declaration that nothing uses holds nothing up", function()
    local source = "__device__ int f(int); __device__ int c = 4; " .. setter("c")
    t.equal(results(source .. "run(k), c:get()"), "4\t4\n")
end)

t.test("one kernel of a namespace or an extern block can be replaced", function()
    local block = 'extern "C" {\n__device__ int f() { return 1; }\n'
        .. setter("f()", "one")
        .. setter(2, "two")
        .. "}\n"
    t.equal(results(block .. setter("f() + 4", "two") .. "run(one), run(two)"), "1\t5\n")
    t.equal(results("namespace n {\n" .. setter(6) .. "}\nrun(k)"), "6\n")
end)

t.test("a macro can make kernels", function()
    local macro = "#define MAKE(name, n) __global__ void name(int *out) { *out = n; }\n"
    t.equal(results(macro .. "MAKE(three, 3)\nMAKE(four, 4);\nrun(three), run(four)"), "3\t4\n")
end)

t.test("a header brings its helpers and kernels, which are announced once", function()
    t.write_file(t.path("mine.cuh"), "__device__ int f() { return 3; }\n" .. setter(1, "theirs"))
    local output =
        typing.run(RUN .. '#include "mine.cuh"\n' .. setter("f()") .. "run(theirs), run(k)")
    t.equal(output:gsub("%b()", ""), "kernel theirs\nkernel k\n1\t3\n")
end)

t.test("templates take their arguments from < >, or from the arrays", function()
    t.equal(
        typing.results [[
template <typename T, int N = 1>
__global__ void add(T *out) { *out += N; }
i, f = gpu.zeros(1, "u32"), gpu.zeros(1)
#define STEP 100
add<unsigned int, STEP / 10><<<1, 1>>>(i)
for n = 2, 3 do add<float, n><<<1, 1>>>(f) end
add<<<1, 1>>>(i)
x = add<float, 10>(f)
add:instance("f32", 100).name
i:get(0), f:get(0)]],
        "add<float, 100>\n11\t15.0\n"
    )
    typing.fails(
        "template <int N> __global__ void k() {}\nk<<<1, 1>>>()",
        "k is a template",
        "int N"
    )
    typing.fails(setter(1) .. "k<int><<<1, 1>>>(gpu.null)", "only a template")
end)

t.test("a whole program gives its kernels, and its host code is left out", function()
    local output = results("#include <iostream>\n#include <cuda_runtime.h>\n" .. setter(8) .. [[
float *buffer;
int main(int argc, char **argv) {
    k<<<1, 1>>>(nullptr);
    std::cout << "done" << std::endl;
}
run(k)]])
    t.contains(output, "left out buffer", "left out main", "\n8\n")
end)

t.test("a kernel never replaces one of Lua's own", function()
    local output = typing.run(RUN .. setter(4, "select") .. "run(select_), select('#', 1, 2)")
    t.contains(output, "call it as select_", "\n4\t2\n")
end)

t.test("a kernel may have the name of a command", function()
    t.equal(
        results(setter(4, "hist") .. "a = gpu.zeros(1, 'i32')\nhist<<<1, 1>>>(a)\na:get(0)"),
        "4\n"
    )
end)

t.test("warnings are shown once, and unused helpers get none", function()
    local output = typing.run(
        "static __device__ int idle() { return 0; }\nconst int SPARE = 1;\n"
            .. "__device__ int f() { int unused; return 1; }\n"
            .. setter("f()")
    )
    t.equal(select(2, output:gsub("warning", "")), 1, "warnings in " .. output)
    t.contains(output, "input(1): warning", '"unused"')
end)

t.test("gpu.kernel's warnings are shown at the prompt, but not in a script", function()
    local code = "k = gpu.kernel '__global__ void k() { int unused; }'"
    t.contains(typing.run(code), "kernel.cu(1): warning", '"unused"')
    t.equal(t.gridsh("-e", code), "")
end)

t.test("a long kernel ends at its own brace, whatever its comments hold", function()
    local body = ("    if (*out >= 0) { *out += 1; } // {\n"):rep(50)
        .. "/*\n{ {\n*/ char c = '{';\n"
    t.equal(results("__global__ void k(int *out) {\n" .. body .. "*out += c; }\nrun(k)"), "173\n")
end)

t.test("errors count lines from the start of the entry, or of a .gsh file", function()
    local text = "#define N 1\n\n__global__ void k(int *out) {\n    *out = N + nothing;\n}\n"
    typing.fails(text, "input(2): error", "*out = N + nothing;")
    local output, status = t.gridsh(t.write_file(t.path("lines.gsh"), text))
    t.contains(output, "lines.gsh(4): error")
    t.equal(status, 1)
end)

t.test("an error that an old macro causes names it", function()
    typing.fails("#define N 4\n__global__ void k(int *out, int N) {}", "N is a macro", "#undef N")
end)

t.test(
    "a slip in a heading is an error at once, and unfinished source is one at the end",
    function()
        typing.fails("__global__ void k(int n {\n}\nprint 'ran on'", 'expected a ")"')
        typing.fails("__global__ void k() {\n", "unfinished", "1 closing brace")
        typing.fails("struct A { int n; }", "unfinished")
    end
)

t.test("Lua that looks like CUDA is Lua", function()
    t.equal(
        typing.run [[
define, float, template = {1, 2}, 3, 4
#define
float * 2
template < 5
struct = {size = 1}
struct.size]],
        "2\n6\ntrue\n1\n"
    )
end)

t.test("an entry ends although both branches of an #if open the same brace", function()
    local output = typing.run [[
__global__ void k(int *out, int n) {
#if 1
    if (n > 0) {
#else
    if (n < 0) {
#endif
        *out = n;
    }
}
a = gpu.zeros(1, "i32")
k<<<1, 1>>>(a, 7)
a:get(0)]]
    t.equal(output, "kernel k(int *out, int n)\n7\n")
end)

t.test("a number follows the macros that it is made of, through any chain", function()
    t.equal(
        typing.run [[
#define A 2
#define B (A + 1)
#define C B
#define OPEN C - 1
#define ALIAS OPEN
#define D (ALIAS * 10)
const int E = -C;
#define LATE (EARLY + 1)
#if C > 3
#define BIG 1
#endif
print(B, C, ALIAS, D, E, LATE, BIG)
#define A 5
#define EARLY 0.5
print(B, C, ALIAS, D, E, LATE, BIG)
#undef A
print(A, B, D, E)
#define A 7
print(B, D, E)]],
        "3\t3\t2\t-7\t-3\tnil\tnil\n6\t6\t5\t-4\t-6\t1.5\t1\nnil\tnil\tnil\t-6\n8\t-2\t-6\n"
    )
    local chain = { "#define N0 0" }
    for i = 1, 6000 do
        chain[i + 1] = ("#define N%d (N%d + 1)"):format(i, i - 1)
    end
    t.equal(typing.run(table.concat(chain, "\n") .. "\nN6000"), "6000\n")
end)

t.test("lines keep their numbers far down a file", function()
    local top = ("\n"):rep(70000)
    local function run(text)
        return t.gridsh(t.write_file(t.path("far.gsh"), top .. text))
    end
    local body = ("    x = { 1.5, 1 << 40, 'short', '%s', true }\n"):format(("long"):rep(50))
    local nested = "function f(a, ...)\n    local b = a\n"
        .. body:rep(200)
        .. "    return function()\n"
        .. ("\n"):rep(300)
        .. "error(b) end\nend\n"
    t.contains(
        run(nested .. "print(pcall(f 'caught'))\nf('stop')(); x = 1"),
        "far.gsh:70504: caught",
        "far.gsh:70504: stop",
        "called from " .. t.path("far.gsh:70507")
    )
    t.contains(run("x = = 1"), "far.gsh:70001: unexpected symbol")
    t.contains(run(setter("nothing")), "far.gsh(70001): error", "*out = nothing;")
    t.contains(run(setter("out[9]") .. RUN .. "run(k)"), "70001 | __global__ void k")
end)
