-- Functions that end without `return`.
local t = require "harness"

local function check(functions, value)
    if
        not gpu.kernel("__device__ int f() {}\n__global__ void k(int *p) { *p = f(); }").warnings
    then
        t.skip("this version of NVRTC does not warn of a missing return")
    end
    local source = "%s\n__global__ void k(int *out) { int t = threadIdx.x; out[t] = %s; }"
    local kernel
    t.warnings(function()
        kernel = gpu.kernel(source:format(functions, value))
    end)
    return kernel:check({ grid = 1, block = 4, timeout = 60 }, gpu.zeros(4, "i32"))
end

local function assert_found(report, count, line)
    local found = report.findings[1]
    t.equal(#report.findings, 1, tostring(report))
    t.equal(
        { found.kind, found.count, found.causes },
        { "uninitialized", count, { "missing-return" } }
    )
    t.equal(found.other.line, line)
    t.lacks(found.message, "gridsh")
end

local function assert_sound(report)
    assert(report.ok and #report.unjudged == 0, report)
end

local FIND = "__device__ int find(int x) {\n for (int j = 0; j < 3; j++) if (j == x) return j;\n}"

t.test("the result is undefined in the threads that reach the end", function()
    assert_found(check(FIND, "find(t)"), 1, 3)
    assert_sound(check(FIND, "find(t % 3)"))
    assert_sound(check(FIND, "(find(t), 1)"))
end)

t.test("so it is for templates, members, lambdas and structs", function()
    local template = "template <typename T> __device__ T sign(T x) { if (x > 1) { return 1; } }"
    assert_found(check(template, "sign(t) + sign(2.f)"), 2, 1)
    local member = "struct S { __device__ float get(int x) const { if (x) return 1; } };"
    assert_found(check(member, "S().get(t)"), 1, 1)
    assert_found(check("", "[](int x) -> int { if (x) return 1; }(t)"), 1, 2)
    assert_found(check("__device__ int2 two(int x) { if (x) return {x, x}; }", "two(t).y"), 1, 1)
end)

t.test("a result that cannot be followed is announced", function()
    for _, functions in ipairs {
        "#define F(name) __device__ int name(int x) { if (x < 9) return 1; }\nF(get)",
        "__device__ int g; __device__ int &get(int x) { if (x < 9) return g; }",
        "struct S { int v; __device__ S() : v(1) {} __device__ operator int() { return v; } };\n"
            .. "__device__ S get(int x) { if (x < 9) return S(); }",
    } do
        t.equal(
            check(functions, "get(t)").unjudged,
            { "the result of `get`, which may end without `return`" }
        )
    end
end)
