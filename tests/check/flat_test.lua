-- The shapes that check infers for flat arrays, and arrays for which it must infer none.
local t = require "harness"

local SOURCE = [[
__global__ void k(float *out, int a, int b, int c) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    %s
}]]

local PLANE, LINE = { grid = { 4, 3 }, block = { 16, 16 } }, { grid = 4, block = 256 }
local IN_PLANE = "if (x < 60 && y < 40) "

local function check(launch, out, body, a, b, c)
    return gpu.kernel(SOURCE:format(body)):check(launch, out, a or 0, b or 0, c or 0)
end

-- Columns: the shape, the cause, the launch, the body, and the arguments.
for _, case in ipairs {
    { { 40, 60 }, "stride", PLANE, IN_PLANE .. "out[y * 64 + x] = 0;" },
    { { 40, 60 }, "stride", PLANE, IN_PLANE .. "out[y * 80 + x] = 0;" },
    { { 40, 60 }, "swapped", PLANE, IN_PLANE .. "out[y * 40 + x] = 0;" },
    { { 40, 60 }, "swapped", PLANE, IN_PLANE .. "out[x * 60 + y] = 0;" },
    { { 40, 60 }, "missing-guard", PLANE, "out[y * 60 + x] = 0;" },
    { { 40, 60 }, "swapped", PLANE, "if (x < b && y < a) out[y * a + x] = 0;", 40, 60 },
    { { 40, 60 }, "stride", PLANE, "if (x < a && y < b) out[y * c + x] = 0;", 60, 40, 80 },
    { { 60, 40 }, "off-by-one", PLANE, "if (x <= a && y < b) out[x * b + y] = 0;", 60, 40 },
    { { 96, 128 }, "launch-too-small", PLANE, "out[y * 128 + x] = 0;" },
    { { 40, 60 }, "flat-launch", LINE, IN_PLANE .. "out[y * 60 + x] = 0;" },
    { { 30, 30 }, "stride", PLANE, "if (x < a && y < a) out[y * 64 + x] = 0;", 30 },
    {
        { 40, 60, 3 },
        "missing-channel",
        PLANE,
        IN_PLANE .. "out[3 * (y * 60 + x)] = out[3 * (y * 60 + x) + 2] = 0;",
    },
    {
        { 100, 30 },
        "swapped",
        LINE,
        "if (x < a) for (int j = 0; j < b; j++) out[x * a + j] = 0;",
        100,
        30,
    },
    {
        { 5, 40, 60 },
        "stride",
        { grid = { 4, 3, 5 }, block = { 16, 16 } },
        IN_PLANE .. "out[(z * 60 + y) * 60 + x] = 0;",
    },
} do
    local extents, cause, launch, body = table.unpack(case)
    t.test(("%s: %s"):format(table.concat(extents, " x "), body), function()
        local out = gpu.empty(require("gridsh.util.shape").size(extents))
        local report = check(launch, out, body, table.unpack(case, 5))
        local found = report.findings[#report.findings]
        t.equal({ found.inferred_shape, found.causes }, { extents, { cause } }, tostring(report))
    end)
end

-- Columns: the size, the launch, the body, and the arguments.
for _, case in ipairs {
    { 1024, LINE, "out[blockIdx.x + threadIdx.x] = 0;", 1024 },
    { 1024, LINE, "if (x < a - b) out[x] = 0;", 1024, 32 },
    { 2400, LINE, "if (x < a * b) out[x] = 0;", 60, 40 },
    { 4096, LINE, "for (int j = 0; j < 3; j++) out[x + 1024 * j] = 0;" },
    { 2000, LINE, "if (x < a) out[x] = 0;", 1000, 2 },
    { 2560, PLANE, "if (y * 64 + x <= a) out[y * 64 + x] = 0;", 2560 },
    { 2400, PLANE, "out[y * 16 + x] = 0;" },
    {
        32,
        { grid = 1, block = 8 },
        "struct P { float w[3], bias; }; for (int j = 0; j <= 3; j++) ((P *)out)[x].w[j] = j;",
    },
    { 32, { grid = 1, block = 8 }, "for (int j = 0; j < 3; j++) out[4 * x + j] = j;" },
    { 3200, PLANE, "if (x < a && y < b) out[y * a + x] = 0;", 60, 40 },
    { 7200, PLANE, "if (x < a && y < b) out[(y * a + x) * 7 % 7200] = 0;", 61, 41 },
} do
    t.test("no shape for " .. case[3], function()
        local report = check(case[2], gpu.empty(case[1]), table.unpack(case, 3))
        assert(not report.ok)
        t.lacks(tostring(report), "inferred")
    end)
end

t.test("coverage is drawn in the inferred shape, and returned in the array's own", function()
    local body = "if (x < a && y < b - 9) out[y * a + x] = 1;"
    for _, make in ipairs { gpu.empty, gpu.zeros } do
        local shaped = tostring(check(PLANE, make { 40, 60 }, body, 60, 40))
        local report = check(PLANE, make(2400), body, 60, 40)
        t.contains(
            report,
            "in its inferred shape of 40 x 60:" .. shaped:match("launch writes:(.*)")
        )
        t.equal(report:coverage().shape[1], 2400)
    end
end)

t.test("padded rows are told as such, also in an array that has room to spare", function()
    local source = SOURCE:gsub("int c", "int pitch")
    local k = gpu.kernel(source:format "if (x < a && y < b) out[y * pitch + x] = 0;")
    for _, size in ipairs { 40 * 64, 50 * 40 * 64 } do
        local found = k:check(PLANE, gpu.empty(size), 60, 40, 64).findings[1]
        t.equal({ found.causes, found.inferred_shape }, { { "border" }, { size // 64, 64 } })
        t.contains(found.message, "`a` is 60 and `pitch` is 64")
    end
    local wrong = gpu.kernel(source:format "if (x < b && y < b) out[y * pitch + x] = 0;")
    t.equal(wrong:check(PLANE, gpu.empty(2400), 60, 40, 60).findings[1].causes, { "wrong-size" })
end)
