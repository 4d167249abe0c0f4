-- Copying a struct whole reads its padding, which is no fault, and its members, which may be one.
local t = require "harness"

-- The members; statements that write all but one of them; and that one.
local LAYOUTS = {
    { "char c; double d;", "s.c = 1;", "d" },
    { "int a; int b; char c; double d;", "s.a = s.c = s.d = 1;", "b" },
    { "char c; short h; int i; char e[3];", "s.c = s.h = s.e[0] = s.e[1] = s.e[2] = 1;", "i" },
    { "short h; char c;", "s.c = 1;", "h" },
    { "alignas(16) float x; float y, z;", "s.x = s.z = 1;", "y" },
    { "alignas(4) short h; char c;", "s.c = 1;", "h" },
    { "struct { double d; char c; } p[2];", "s.p[0].d = s.p[0].c = s.p[1].c = 1;", "p[1].d" },
    { "union { char c; double d; }; int i;", "s.c = 1;", "i" },
    { "char c; double d[20]; int z;", "s.c = 1; for (double &d : s.d) d = 1;", "z" },
    { "char a, b; int n;", "s.a = s.n = 1;", "b" },
    { "float x, y;", "s.x = 1;", "y" },
}

local SOURCE = [[
struct S { MEMBERS };
__device__ void fill(S &s, bool whole) { OTHERS if (whole) s.LAST = 1; }
__global__ void in_shared(double *out, S *spare, bool whole) {
    __shared__ S s[32];
    fill(s[threadIdx.x], whole);
    __syncthreads();
    S mine = s[31 - threadIdx.x];
    out[threadIdx.x] = mine.LAST;
    spare[threadIdx.x] = s[threadIdx.x];
}
__global__ void in_global(double *out, S *spare, bool whole) {
    fill(spare[threadIdx.x], whole);
    __syncthreads();
    S mine = spare[31 - threadIdx.x];
    out[threadIdx.x] = mine.LAST;
}]]

local function uninitialized_lines(kernel, is_whole)
    local report = kernel:check(
        { grid = 1, block = 32 },
        gpu.empty(32, "f64"),
        gpu.empty(6144, "u8"),
        is_whole
    )
    local lines = {}
    for _, found in ipairs(report.findings) do
        if found.kind == "uninitialized" then
            lines[found.line] = true
        end
    end
    return lines
end

for _, layout in ipairs(LAYOUTS) do
    local members, others, last = table.unpack(layout)
    t.test("padding is excused and an unwritten member is found: " .. members, function()
        local source = SOURCE:gsub("%u%u+", { MEMBERS = members, OTHERS = others, LAST = last })
        local module = gpu.module(source)
        t.equal(uninitialized_lines(module.in_shared, true), {}, "shared")
        t.equal(uninitialized_lines(module.in_global, true), {}, "global")
        t.equal(uninitialized_lines(module.in_shared, false), { [7] = true }, "shared")
        t.equal(uninitialized_lines(module.in_global, false), { [14] = true }, "global")
    end)
end

t.test("padding that lies past the end of an array is still out of bounds", function()
    local copy = gpu.kernel [[
struct alignas(16) S { float x, y, z; };
__global__ void copy(float *out, const float *in) { *(S *)out = *(const S *)in; }]]
    local report = copy:check({ grid = 1, block = 1 }, gpu.zeros(4), gpu.zeros(3))
    t.equal(report.findings[1].kind, "out-of-bounds")
end)
