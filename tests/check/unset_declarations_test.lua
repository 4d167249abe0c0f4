-- The places where a variable may be declared without a value. The compiler would make each `v` 3.
local t = require "harness"

local function check(before, body)
    local source = ("%s\n__global__ void k(int *out, int n) {\n%s\n}"):format(before, body)
    return gpu.kernel(source):check({ grid = 1, block = 1 }, gpu.zeros(1, "i32"), 4)
end

local UNSET = "int v; if (n > out[0] + 9) v = 3; out[0] = v;"

for name, case in pairs {
    ["a function whose __device__ is in a macro"] = {
        "#define BOTH __host__ __device__\n#define HELPER static BOTH\n"
            .. ("HELPER void f(int *out, int n) { %s }"):format(UNSET),
        "f(out, n);",
    },
    ["after case"] = { "", ("switch (n) { case 3: case 4: %s }"):format(UNSET) },
    ["after default"] = { "", ("switch (n) { default: %s }"):format(UNSET) },
} do
    t.test("an unset variable is found: " .. name, function()
        t.contains(check(case[1], case[2]), "an unset value of `v`")
    end)
end

t.test("a product after a colon or in a macro declares nothing", function()
    local report = check(
        "#define TIMES(a, b) a * b",
        "int m = 2; switch (n) { case 4: out[0] = m > n ? 1 : m * n; } out[0] += TIMES(m, n);"
    )
    assert(report.ok and not report.unjudged[1], report)
end)

t.test("a variable that a macro declares is announced, if device code uses the macro", function()
    local macros = ("#define STEP do { %s } while (0)\n#define DECLARE(x) int x\n"):format(UNSET)
        .. "#define OUTER STEP"
    for _, body in ipairs { "STEP;", "OUTER;", "DECLARE(w); if (n > 9) w = 3; out[0] = w;" } do
        t.contains(check(macros, body).unjudged[1], "declared without a value")
    end
    t.equal(check(macros, "out[0] = 1;").unjudged, {})
end)
