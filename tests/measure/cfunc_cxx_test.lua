-- gpu.cfunc on C++.
local t = require "harness"
local typing = require "typing"

local function test(name, body)
    t.test(name, function()
        if not pcall(require("gridsh.measure.cfunc.toolchain").compiler_words, "C++") then
            t.skip("there is no C++ compiler")
        end
        body()
    end)
end

local PROGRAM = [[
#include <cmath>
#include <iostream>
#include <vector>
using namespace std;
namespace ref {
constexpr int TAPS = 2;
using real = float;
struct Scale {
    real by[TAPS];
    real apply(real x) const { return std::sqrt(x) * by[0] + by[1]; }
};
struct Counter { int next(); };
int Counter::next() { return 1; }
Scale operator+(Scale a, Scale) { return a; }
template <class T> T same(T x) { return x; }
void roots(real *out, const real *in, const Scale &scale, const std::size_t &n, int &count) {
    vector<real> copy(in, in + n);
    for (auto &x : copy) out[count++] = same(scale.apply(x));
}
}
int main() { cout << "not run" << endl; }
]]

test("a C++ file may have namespaces, references, methods and a main", function()
    local roots = gpu.cfunc(t.write_file(t.path("ref.cpp"), PROGRAM))
    local out, count = gpu.empty(3), gpu.zeros(1, "i32")
    roots(out, gpu.array { 1, 4, 9 }, { by = { 10, 1 } }, 3, count)
    t.equal({ out:totable(), count:get(0) }, { { 11, 21, 31 }, 3 })
end)

test("each of C++'s extensions is taken", function()
    for _, extension in ipairs { "cc", "cxx", "C" } do
        local path = t.write_file(t.path("size." .. extension), "int f() { return sizeof 'a'; }")
        t.equal(gpu.cfunc(path)(), 1)
    end
end)

test("text is C if it can be, and otherwise C++", function()
    t.equal(gpu.cfunc "int f(void) { return sizeof 'a'; }"(), 4)
    local source =
        'extern "C" {\nbool f(const float (&a)[2], double x) noexcept { return a[1] > x; }\n}'
    t.equal(gpu.cfunc(source)(gpu.array { 1, 3 }, 2), true)
    local pair = "namespace a { int f() { return 1; } }\nnamespace b { int f() { return N; } }"
    t.equal(gpu.cfunc(pair, { name = "b::f", defines = { N = 2 } })(), 2)
end)

test("an uncaught exception is an error with its type and text", function()
    local f = gpu.cfunc [[
#include <stdexcept>
void f(float *out, int how) {
    *out = 1;
    if (how == 0) throw std::runtime_error("too small");
    try { throw 3; } catch (int) { if (how == 1) throw; }
}]]
    local out = gpu.zeros(1)
    local err = t.raises(function()
        f(out, 0)
    end, "f throws an uncaught std::runtime_error (too small)")
    t.equal({ err.kind, out:get(0) }, { "crash", 0 })
    if require("gridsh.native").find_program("addr2line") then
        t.equal(err.line, 4)
    end
    t.raises(function()
        f(out, 1)
    end, "f throws an uncaught int")
    f(out, 2)
    t.equal(out:get(0), 1)
end)

test("what cannot be called says why", function()
    for source, problem in pairs {
        ["#include <vector>\nvoid f(std::vector<float> &v) {}"] = "take a pointer and a length",
        ["template <class T> void f(T *p) {}"] = "f is a template",
        ["void f(int *p) {}\nvoid f(float *p) {}"] = "f is overloaded",
        ["namespace n { int f() { return nope; } }"] = "nope",
        ["namespace n { int g(); int f() { return g(); } }"] = "`n::g` is never defined",
    } do
        t.raises(function()
            gpu.cfunc(source)
        end, problem)
    end
end)

t.test("without a C++ compiler, C++ says so and C's errors stay", function()
    local output = typing.try("gpu.cfunc 'namespace n { void f() {} }'", "CXX=no-such-cxx")
    t.contains(output, "needs a C++ compiler: CXX is no-such-cxx")
    output = typing.try("gpu.cfunc 'int f(void) { return nope; }'", "CXX=no-such-cxx")
    t.contains(output, "nope")
end)

t.test("`load` of a file without kernels points to gpu.cfunc", function()
    for _, name in ipairs { "plain.c", "plain.cpp" } do
        t.write_file(t.path(name), "void f(float *out) { *out = 1; }\n")
        typing.fails("load " .. name, "has no kernel", ('gpu.cfunc("%s")'):format(name))
    end
end)

test("`auto` deduces its type, though old C would take it for an int", function()
    local out = gpu.zeros(1)
    gpu.cfunc "void f(float *out) { const auto x = 0.5; *out = x; }"(out)
    t.equal(out:get(0), 0.5)
    gpu.cfunc "void only_c(float *out) { auto new = 2; *out = new; }"(out)
    t.equal(out:get(0), 2)
end)
