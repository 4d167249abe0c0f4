-- The causes that check names, and faults for which it must name none.
local t = require "harness"

local SOURCE = [[
__global__ void k(%s *out, const float *in, int w, int h, int n) {
    __shared__ float tile[64];
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    %s
}]]

local W, H, N = 70, 37, 1000
local LINE = { shape = { N }, grid = 4, block = 256 }
local PLANE = { shape = { H, W }, grid = { 5, 3 }, block = { 16, 16 } }
local IN_PLANE = "if (x >= w || y >= h) return; "

local function with(base, changes)
    return setmetatable(changes, { __index = base })
end

local IMAGE = with(PLANE, { shape = { H, W, 3 }, type = "unsigned char", dtype = "u8" })
local RGB = "out[i] = 0; out[i + 1] = 0; out[i + 2] = 0;"

-- Columns: the cause, the set-up, the kernel's body, and words that the message holds.
local FAULTS = {
    {
        "stride",
        PLANE,
        IN_PLANE .. "out[y * gridDim.x * blockDim.x + x] = 0;",
        "80 is gridDim.x * blockDim.x",
    },
    {
        "stride",
        PLANE,
        IN_PLANE .. "out[y * blockDim.x + x] = 0;",
        "16 is blockDim.x",
        "70 long",
    },
    { "stride", PLANE, IN_PLANE .. "out[y * (w + 1) + x] = 0;", "x + 71*y" },
    {
        "stride",
        with(PLANE, { shape = { H * W } }),
        IN_PLANE .. "out[y * 80 + x] = 0;",
        "70 long",
    },
    { "stride", with(PLANE, { pitched = true }), IN_PLANE .. "out[y * w + x] = 0;", "pitch" },
    {
        "stride",
        { shape = { 5, H, W }, grid = { 5, 3, 5 }, block = { 16, 16 } },
        IN_PLANE .. "out[z * w * w + y * w + x] = 0;",
        "planes",
    },
    {
        "varying-stride",
        PLANE,
        IN_PLANE .. "out[y * blockIdx.x * blockDim.x + x] = 0;",
        "with blockIdx.x",
    },
    { "block-stride", LINE, "out[blockIdx.x + threadIdx.x] = 0;", "256 threads in x" },
    { "block-stride", LINE, "out[blockIdx.x * gridDim.x + threadIdx.x] = 0;", "4 is gridDim.x" },
    { "swapped", PLANE, IN_PLANE .. "out[y * h + x] = 0;", "37 is `h`" },
    { "swapped", PLANE, IN_PLANE .. "out[x * w + y] = 0;", "makes x the row" },
    { "swapped", PLANE, "if (x < h && y < w) out[y * w + x] = 0;", "37 rows" },
    {
        "swapped",
        with(PLANE, { grid = { 3, 5 } }),
        IN_PLANE .. "out[y * w + x] = 0;",
        "k<<<dim3(5, 3)",
    },
    { "missing-guard", LINE, "out[x] = 0;", "1,024 threads", "x >= n" },
    { "missing-guard", PLANE, "out[y * w + x] = 0;", "37 rows" },
    { "missing-guard", PLANE, "if (y < h) out[y * w + x] = 0;", "70 columns" },
    {
        "missing-guard",
        PLANE,
        "out[y * gridDim.x * blockDim.x + x] = 0;",
        "3,840 threads",
        "70 long",
    },
    {
        "missing-guard",
        with(LINE, { grid = 1 }),
        "((float4 *)out)[x] = make_float4(0, 0, 0, 0);",
        "250",
    },
    { "grid-rounded-down", with(LINE, { grid = 3 }), "if (x < n) out[x] = 0;", "k<<<4, 256>>>" },
    {
        "grid-rounded-down",
        with(PLANE, { grid = { 4, 2 } }),
        IN_PLANE .. "out[y * w + x] = 0;",
        "dim3(5, 3)",
    },
    {
        "flat-launch",
        with(PLANE, { grid = 15, block = 256 }),
        IN_PLANE .. "out[y * w + x] = 0;",
        "dim3(5, 3)",
    },
    { "stride", with(PLANE, { n = 80 }), "if (x < n && y < n) out[y * n + x] = 0;", "80 is `n`" },
    {
        "missing-guard",
        with(LINE, { n = 2000 }),
        "if (x < n) out[x] = 0;",
        "note that it is 2,000",
    },
    { "launch-too-small", with(LINE, { grid = 1 }), "if (x < n) out[x] = 0;", "k<<<4, 256>>>" },
    {
        "missing-index",
        with(LINE, { grid = 1 }),
        "out[threadIdx.x] = 0;",
        "never reads blockIdx.x",
    },
    { "missing-index", PLANE, IN_PLANE .. "out[threadIdx.y * w + x] = 0;", "blockIdx.y" },
    { "missing-index", LINE, "if (x < n) out[blockIdx.x * blockDim.x] = 0;", "threadIdx.x" },
    { "channel-stride", IMAGE, IN_PLANE .. "int i = y * w + x; " .. RGB, "3 channels" },
    {
        "channel-stride",
        IMAGE,
        IN_PLANE .. "int i = y * w + 3 * x; " .. RGB,
        "210 elements apart",
    },
    {
        "channel-stride",
        with(LINE, { shape = { 3 * N } }),
        "int i = x; if (x < n) " .. RGB,
        "by 3",
    },
    {
        "missing-channel",
        IMAGE,
        IN_PLANE .. "int i = 3 * (y * w + x); out[i] = out[i + 1] = 0;",
        "channel 2",
    },
    { "bytes-for-elements", LINE, "if (x < n) out[x * sizeof(float)] = 0;", "4*x" },
    { "bytes-for-elements", with(LINE, { n = 4 * N }), "if (x < n) out[x] = 0;", "`n` is 4,000" },
    {
        "bytes-for-elements",
        PLANE,
        IN_PLANE .. "out[y * w * sizeof(float) + x] = 0;",
        "280 bytes apart",
    },
    { "wrong-size", with(LINE, { n = 900 }), "if (x < n) out[x] = 0;", "`n` is 900" },
    { "off-by-one", LINE, "if (x <= n) out[x] = 0;", "<=" },
    { "off-by-one", LINE, "if (x < n - 1) out[x] = 0;", "the last is left out" },
    { "off-by-one", LINE, "if (x < n) out[x] = in[x + 1];", "x is 999" },
    { "off-by-one", PLANE, IN_PLANE .. "out[y * w + x] = in[(y - 1) * w + x];", "row -1" },
    { "off-by-one", LINE, "for (int i = x; i <= n; i += 1024) out[i] = 0;", "off by one" },
    { "wrapped", LINE, "if (x < n) out[x] = in[x - 1u];", "-1 as an unsigned" },
    { "missing-guard", PLANE, "if (y * w + x < w * h) out[y * w + x] = 0;", "70 columns" },
    {
        "missing-guard",
        with(PLANE, { grid = { 1, 3 } }),
        "if (y < h) for (int k = 0; k < w; k += 16) out[y * w + k + x] = 0;",
        "takes 80 values",
    },
    { "channel-stride", IMAGE, IN_PLANE .. "int i = 4 * (y * w + x); " .. RGB, "3 channels" },
    {
        "channel-stride",
        IMAGE,
        IN_PLANE .. "for (int c = 0; c < 3; c++) out[y * w + x + c] = 0;",
        "by 3",
    },
    {
        "stride",
        with(PLANE, { shape = { 3, H, W } }),
        IN_PLANE .. "for (int c = 0; c < 3; c++) out[y * w + x + c] = 0;",
        "planes",
    },
    {
        "block-size",
        with(LINE, { block = 128 }),
        "int i = 256 * blockIdx.x + threadIdx.x; if (i < n) out[i] = 0;",
        "k<<<4, 256>>>",
    },
    {
        "across-blocks",
        with(LINE, { init = "zeros" }),
        "if (!x) *out = 0;\n __syncthreads();\n atomicAdd(out, 1);",
        "own",
    },
    {
        "missing-barrier",
        with(LINE, { init = "zeros", grid = 1, block = 64 }),
        "for (int k = 0; k < 3; k++) { tile[x] = k;\n __syncthreads();\n out[x] += tile[63 - x]; }",
        "a second __syncthreads()",
    },
    { "edge", LINE, "if (x < n) out[x] = in[x - 3];", "element -3" },
    { "global-index", LINE, "tile[x] = 0; if (x < n) out[x] = 0;", "Leave blockIdx.x out" },
    {
        "across-blocks",
        with(LINE, { init = "zeros" }),
        "if (x < n) out[x] = 1;\n if (x < n - 1) assert(out[x + 1] < 2);",
        "first part",
    },
    {
        "missing-index",
        PLANE,
        "y = blockIdx.x * 16 + threadIdx.y; " .. IN_PLANE .. "out[y * w + x] = 0;",
        "blockIdx.y",
    },
    { "border", PLANE, "if (x && y && x < w - 1 && y < h - 1) out[y * w + x] = 0;", "gpu.zeros" },
    {
        "loop-stride",
        LINE,
        "for (int i = x; i < n; i += blockDim.x) out[i] = 0;",
        "256 is blockDim.x",
    },
    { "tile-too-small", LINE, "tile[threadIdx.x] = 0; if (x < n) out[x] = 0;", "64 elements" },
    { "in-place", with(LINE, { init = "rand" }), "if (x && x < n) out[x] = out[x - 1];", "-1" },
    { "lost-update", with(LINE, { init = "zeros" }), "if (x < n) out[0] += in[x];", "atomicAdd" },
    {
        "lost-update",
        with(LINE, { init = "zeros" }),
        "if (x < n) out[int(9 * in[x])]++;",
        "atomicAdd",
    },
    {
        "lost-update",
        with(PLANE, { shape = { H }, init = "zeros" }),
        IN_PLANE .. "out[y] += 1;",
        "atomicAdd",
    },
    {
        "lost-update",
        with(LINE, { init = "zeros" }),
        "if (x < n && in[x] > *out)\n *out = in[x];",
        "atomicMax",
    },
    {
        "missing-index",
        with(LINE, { shape = { 4 } }),
        "out[blockIdx.x] = x;",
        "element. Let only one",
    },
    {
        "edge",
        LINE,
        "if (x < n) for (int d = -2; d <= 2; d++) out[x] = in[x + d];",
        "2 elements before",
    },
    {
        "edge",
        PLANE,
        IN_PLANE
            .. "for (int d = 0; d < 9; d++) out[y * w + x] = in[(y + d / 3 - 1) * w + x + d % 3 - 1];",
        "71 after",
    },
    {
        "flat-launch",
        with(PLANE, { shape = { 5, H, W } }),
        IN_PLANE .. "out[(z * h + y) * w + x] = 0;",
        "dim3(5, 3, 5)",
    },
    {
        "across-blocks",
        with(LINE, { init = "rand" }),
        "for (int d = 512; d; d /= 2) { if (x < d && x + d < n) out[x] += out[x + d]; __syncthreads(); }",
        "each round",
    },
    {
        "offset-pointer",
        with(LINE, { start = 10 }),
        "if (x < n) out[x] = 0;",
        "leaves 990 elements",
    },
    {
        "shared-size",
        with(LINE, { shared = 1024 }),
        "extern __shared__ float s[]; s[threadIdx.x + 1] = 0; if (x < n) out[x] = 0;",
        "k<<<4, 256, 1028>>>",
    },
}

local MYSTERIES = {
    { LINE, "if (x < n) out[int(2000 * in[x])] = 0;" },
    { LINE, "if (x < n) out[x * x] = 0;" },
    { LINE, "if (x < n) out[x] = *(const float *)((const char *)in + (1ull << 63) * (x >= 0));" },
    { with(PLANE, { grid = { 3, 3 } }), IN_PLANE .. "out[x * h + y] = 0;" },
    { LINE, "if (x < n && in[x] > 0.5f) out[x] = 0;" },
    { LINE, "if (x < n && x % 3) out[x] = 0;" },
    { LINE, "if (x < 500) out[2 * x] = 0;" },
    { LINE, "if (x < n) out[x + 5000] = 0;" },
    { PLANE, IN_PLANE .. "if (x <= y) out[y * w + x] = 0;" },
    { with(PLANE, { grid = { 5, 2 } }), "if (x < w && 2 * y < h) out[2 * y * w + x] = 0;" },
}

local function run(setup, body, launch)
    local k = gpu.kernel(SOURCE:format(setup.type or "float", body))
    local make = gpu[setup.init or "empty"]
    local out = make(setup.shape, setup.dtype, setup.pitched and { pitched = true })
    local config = launch or { grid = setup.grid, block = setup.block, shared = setup.shared }
    local report = k:check(
        config,
        setup.start and out:ptr(setup.start) or out,
        gpu.rand(setup.shape),
        W,
        H,
        setup.n or N
    )
    local causes = {}
    for _, found in ipairs(report.findings) do
        for _, id in ipairs(found.kind ~= "unused-dimension" and found.causes or {}) do
            causes[id] = true
        end
    end
    return report, causes
end

for _, fault in ipairs(FAULTS) do
    local cause, setup, body = table.unpack(fault)
    t.test(cause .. ": " .. body:gsub("\n", ""), function()
        local report, causes = run(setup, body)
        assert(causes[cause] and next(causes, next(causes)) == nil, report)
        t.contains(tostring(report):gsub("%s+", " "), table.unpack(fault, 4))
        local suggested = report.findings[1].launch
        if suggested and cause ~= "missing-guard" then
            assert(run(setup, body, suggested).ok, "the suggested launch does not help")
        end
    end)
end

local function flattened(setup)
    return with(setup, { shape = { require("gridsh.util.shape").size(setup.shape) } })
end

-- Flat, an array of three planes that is indexed as pixels cannot be told from an array of pixels.
local WHEN_FLAT = { ["3 37 70"] = "channel-stride" }

for _, fault in ipairs(FAULTS) do
    local cause, setup, body = table.unpack(fault)
    if setup.shape[2] and not setup.pitched then
        t.test(("flat, %s: %s"):format(cause, body), function()
            local report, causes = run(flattened(setup), body)
            t.equal(causes, { [WHEN_FLAT[table.concat(setup.shape, " ")] or cause] = true }, report)
            t.contains(tostring(report):gsub("%s+", " "), "inferred")
        end)
    end
end

for _, mystery in ipairs(MYSTERIES) do
    t.test("no cause: " .. mystery[2], function()
        local report, causes = run(table.unpack(mystery))
        assert(not report.ok and next(causes) == nil, report)
    end)
end

t.test("no launch is suggested that runs off another array", function()
    local report = run(with(LINE, { grid = 2 }), "if (!threadIdx.x) out[blockIdx.x] = in[x];")
    t.equal({ #report.findings, report.findings[1].kind }, { 1, "unwritten" })
    t.equal(report.findings[1].launch, nil)
end)

t.test("a 2D launch of a 1D kernel keeps its threads if the job needs them", function()
    local k = gpu.kernel [[
__global__ void k(float *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }]]
    for size, launch in pairs { [16] = "k<<<2, 8>>>", [256] = "k<<<4, 64>>>" } do
        t.contains(k:check({ grid = { 2, 2 }, block = { 8, 8 } }, gpu.empty(size)), launch)
    end
end)

t.test("__syncwarp is offered only where one warp both writes and reads", function()
    local body = "if (!x) tile[0] = 1;\n if (x < %d) out[x] = tile[0];"
    local setup = with(LINE, { init = "zeros", grid = 1 })
    t.contains(run(setup, body:format(32)), "__syncwarp")
    t.lacks(tostring(run(setup, body:format(64))), "__syncwarp")
end)

t.test("a race between rows is put down to the columns", function()
    local report = run(with(PLANE, { init = "zeros" }), "out[y * w + x] = 0;")
    t.contains(report.findings[1].message, "y >= h")
    t.contains(report.findings[2].message, "x >= w")
end)

t.test("no smaller block is suggested for a kernel with a fixed tile", function()
    local body = "tile[threadIdx.x] = 0; __syncthreads(); out[x] = tile[63 - threadIdx.x];"
    local found = run(with(LINE, { block = 2048 }), body).findings[1]
    t.equal({ found.causes, found.launch }, { { "block-too-large" } })
end)

t.test("a grid that is to be rounded up is said to need a guard, if it has none", function()
    local found = run(with(LINE, { grid = 3 }), "out[x] = in[x];").findings[1]
    t.contains((found.message:gsub("%s+", " ")), "left over need a guard", "k<<<4, 256>>>")
end)
