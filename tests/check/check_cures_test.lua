-- The cures that check gives, applied to the kernel; and look-alikes that they would not mend.
local t = require "harness"

local SOURCE = [[
__global__ void k(float *o, const float *in, int w, int h, int n) {
    int t = threadIdx.x, x = blockIdx.x * blockDim.x + t, y = blockIdx.y * blockDim.y + threadIdx.y;
    %s
}]]

local LINE = { grid = 4, block = 256, o = 1000 }
local PLANE = { grid = { 5, 3 }, block = { 16, 16 }, o = { 37, 70 } }
local BLOCK = { grid = 1, block = 64, o = 64 }
local IN_PLANE = "if (x >= w || y >= h) return; "

local function with(base, changes)
    return setmetatable(changes, { __index = base })
end

local function check(setup, body)
    local config = { grid = setup.grid, block = setup.block, shared = setup.shared }
    local o, input = gpu.empty(setup.o), gpu.rand(setup.input or setup.o)
    local report = gpu.kernel(SOURCE:format(body)):check(config, o, input, 70, 37, setup.n or 1000)
    return report, (tostring(report):gsub("%s+", " "))
end

for _, case in ipairs {
    { LINE, "o[x] = in[x];" },
    { with(LINE, { grid = 9, n = 5 }), "o[x] = 0;" },
    { with(LINE, { grid = 2 }), "o[2 * x] = o[2 * x + 1] = 0;" },
    { with(LINE, { grid = 1 }), "((float4 *)o)[x] = make_float4(0, 0, 0, 0);" },
    { PLANE, "o[y * w + x] = in[y * w + x];" },
    { PLANE, "if (x < w) o[y * w + x] = 0;" },
    { PLANE, "if (y < h) o[y * w + x] = 0;" },
    { with(PLANE, { grid = { 3, 5 } }), "o[x * w + y] = 0;" },
} do
    t.test("the guard that is quoted mends " .. case[2], function()
        local _, text = check(table.unpack(case))
        local guard = assert(text:match("`(if %b() return;)`"), text)
        local report = check(case[1], guard .. case[2])
        assert(report.ok, report)
        if case[1].o == PLANE.o then
            t.contains(select(2, check(with(case[1], { o = 37 * 70 }), case[2])), guard)
        end
    end)
end

for _, case in ipairs {
    { with(LINE, { grid = 1 }), "for (int k = 0; k < 4; k++) %s o[x + 256 * k] = 0;" },
    { with(LINE, { grid = 1 }), "for (int k = 0; k < 4; k++) %s o[4 * x + k] = 0;" },
    { LINE, "float v = 0; %s v = in[x]; v += __shfl_down_sync(~0u, v, 1); if (x < n) o[x] = v;" },
    { LINE, "__shared__ float s[256]; s[t] = 1; __syncthreads(); %s o[x] = s[255 - t];" },
} do
    t.test("where threads may not return, a test of the access mends " .. case[2], function()
        local _, text = check(case[1], case[2]:format(""))
        t.lacks(text, "return;")
        local report = check(case[1], case[2]:format(assert(text:match("`(if %b())`"), text)))
        assert(report.ok, report)
    end)
end

local SHORT_INPUT, TILE = with(BLOCK, { input = 32 }), "__shared__ float s[32]; "

-- Columns: the set-up, the body, and words that the report holds in place of a guard.
for _, case in ipairs {
    { SHORT_INPUT, "o[t] = in[t + 32];", "from 32 to 95", "every thread is outside" },
    { with(SHORT_INPUT, { block = 32, o = 32 }), "o[t] = in[t + 32];", "every thread is outside" },
    { BLOCK, TILE .. "o[t] = s[t + 32];", "every thread is outside" },
    { BLOCK, TILE .. "s[31 - t] = o[t] = 1;", "from -32 to 31" },
    { BLOCK, "float a[32] = {}; o[t] = a[t + 32];", "a local variable" },
    { SHORT_INPUT, "o[t] = in[t];", "elements of `o` to write" },
    { SHORT_INPUT, "o[t] = in[t] + in[t + 1];" },
    { LINE, "o[x + 5] = 0;", "from 5 to 1,028" },
    { LINE, "o[x - 5] = 0;", "from -5 to 1,018" },
    { LINE, "o[n - x] = 0;", "from -23 to 1,000" },
    { LINE, "o[-x] = 0;" },
    { LINE, "if (x >= 1010) o[x] = 0;" },
    { with(LINE, { grid = 2 }), "o[2 * x + 7] = 0;" },
    { with(LINE, { grid = 2, o = 1001 }), "o[2 * x] = 0;" },
    { with(LINE, { grid = 3 }), "o[x + 5] = 0;" },
    { with(LINE, { grid = 3 }), "o[x] = in[x + 20];" },
    { with(LINE, { grid = 8, o = 4 }), "if (!t) o[blockIdx.x + 4] = 0;" },
    { PLANE, "o[y * w + x + 1] = 0;" },
    { PLANE, "o[(y + 40) * w + x] = 0;", "every thread is outside" },
    { PLANE, "o[(h - 1 - y) * w + x] = 0;" },
    { PLANE, "if (x < w) o[(y + 1) * w + x] = 0;" },
} do
    t.test("no guard for " .. case[2], function()
        local report, text = check(case[1], case[2])
        assert(not report.ok)
        t.lacks(text, "guard")
        t.lacks(text, "a test")
        t.contains(text, report.findings[1].kind, table.unpack(case, 3))
    end)
end

-- Columns: the set-up, the body, words of the cure, and the text to replace with its replacement.
for _, case in ipairs {
    { LINE, "if (x <= n) o[x] = 0;", "< in place of <=", "<=", "<" },
    { LINE, "if (x > n) return; o[x] = 0;", "Stop one sooner", ">", ">=" },
    { LINE, "if (x < n) o[x] = in[x + 3];", "clamp", "x %+ 3", "min(x + 3, 999)" },
    { LINE, "if (x < n) o[x * 4] = 0;", "Leave the factor of 4 out", " %* 4", "" },
    {
        LINE,
        "for (int i = x; i < n; i += blockDim.x) o[i] = 0;",
        "Step by gridDim.x * blockDim.x",
        "blockDim",
        "gridDim.x * blockDim",
    },
    {
        LINE,
        "int i = blockIdx.x + t; if (i < n) o[i] = 0;",
        "Index by blockIdx.x * blockDim.x",
        "%+",
        "* blockDim.x +",
    },
    { PLANE, IN_PLANE .. "o[y * 80 + x] = 0;", "Use the width", "80", "w" },
    { BLOCK, TILE .. "s[t] = o[t] = 1;", "make their sizes agree", "32", "64" },
    {
        with(LINE, { block = 32, o = 128 }),
        TILE .. "s[x] = o[x] = 1;",
        "Leave blockIdx.x out",
        "s%[x",
        "s[t",
    },
    {
        BLOCK,
        TILE .. "if (t < 32) { s[t] = 1;\n o[t] = o[t + 32] = s[31 - t]; }",
        "keep it out of any `if`",
        "\n",
        "} __syncthreads(); if (t < 32) {",
    },
    {
        BLOCK,
        "__shared__ float s[64]; for (int i = 0; i < 3; i++) { s[t] = i;\n o[t] = s[63 - t]; }",
        "needs another at its end",
        "\n(.*)}",
        "__syncthreads(); %1 __syncthreads(); }",
    },
} do
    t.test(case[3] .. " mends " .. case[2]:gsub("\n", ""), function()
        t.contains(select(2, check(case[1], case[2])), case[3])
        local report = check(case[1], (case[2]:gsub(case[4], case[5], 1)))
        assert(report.ok, report)
    end)
end

-- Columns: the set-up, the body, and words of a cure that would leave the fault.
for _, case in ipairs {
    { LINE, "if (x <= n) o[x + 3] = 0;", "in place of <=" },
    { with(LINE, { n = 4000 }), "o[x] = 0;", "Pass the count" },
    { with(LINE, { n = 900 }), "if (x < 900) o[x] = 0;", "does not match" },
    { with(LINE, { grid = 8 }), "o[x] = 0;", "try:" },
    { BLOCK, TILE .. "s[2 * t] = o[t] = 1;", "sizes agree" },
    { PLANE, IN_PLANE .. "o[y * 80 + x + 5000] = 0;", "Use the width" },
    {
        with(BLOCK, { shared = 256 }),
        "extern __shared__ float s[]; s[t + 80] = o[t] = 1;",
        "Multiply by sizeof",
    },
} do
    t.test(("not %q for %s"):format(case[3], case[2]), function()
        local report, text = check(case[1], case[2])
        assert(not report.ok)
        t.lacks(text, case[3])
    end)
end

t.test("a guard may leave part of a larger array alone, if its bound is an argument", function()
    local k = gpu.kernel(SOURCE:format("o[x] = in[x];"))
    local report = k:check({ grid = 4, block = 256 }, gpu.zeros(2000), gpu.rand(1000), 0, 0, 1000)
    t.contains(report.findings[1].explanations[1].text, "`if (x >= n) return;`")
end)

t.test("the launch that replaces a refused one is tried", function()
    local REFUSED = with(LINE, { grid = 0 })
    t.contains(select(2, check(REFUSED, "o[x] = 0;")), "of its own: out-of-bounds", "<<<4, 256>>>")
    t.lacks(select(2, check(REFUSED, "if (x < n) o[x] = 0;")), "of its own")
end)

t.test("a launch that cannot be tried in time is said to be untested", function()
    local body = "while (x == 999 && *(volatile const float *)in < 2) {} if (x < n) o[x] = 0;"
    t.contains(select(2, check(with(LINE, { grid = 3 }), body)), "untested", "<<<4, 256>>>")
end)

t.test("an index that leaving out the block would not mend is told so", function()
    t.contains(select(2, check(LINE, TILE .. "s[x] = 1;")), "runs from 0 to 255")
end)

t.test("a guard is tried without a trace in the arrays or the variables", function()
    local k = gpu.kernel [[
__device__ int limit;
__global__ void k(float *o) { o[threadIdx.x] = 1; assert(limit == 7); }]]
    k.variables.limit = 7
    local o = gpu.zeros(20)
    t.contains(k:check({ grid = 1, block = 32 }, o).findings[1].message, "return;")
    t.equal({ o:sum(), k.variables.limit:get() }, { 0, 7 })
end)

t.test(
    "in a single row, where a wrong guard looks like a wrong index, neither is blamed",
    function()
        local k = gpu.kernel(SOURCE:format "if (x < w && y < h) o[y * h + x] = 1;")
        for _, h in ipairs { 2, 3 } do
            for _, shape in ipairs { { 1, h }, { h } } do
                local config = { grid = 1, block = { 8, 8 } }
                local report = k:check(config, gpu.empty(shape), gpu.rand(h), 1, h, h)
                t.equal(report.findings[1].kind, "out-of-bounds")
                for _, found in ipairs(report.findings) do
                    t.equal(found.causes, {}, found.message)
                end
            end
        end
    end
)
