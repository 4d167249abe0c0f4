-- Causes in loops, volumes, casts, variables, limits and the source. Each kernel's cure is applied.
local t = require "harness"

local SOURCE = [[
__constant__ float table[16];
__global__ void k(float *out, const float *in, int nx, int ny, int nz, int n) {
    extern __shared__ char bytes[];
    int t = threadIdx.x, b = blockIdx.x, x = b * blockDim.x + t, all = gridDim.x * blockDim.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    %s
}]]

local NX, NY, NZ = 20, 12, 6
local FEW = { grid = 4, block = 32, shape = 1000 }
local LINE = { grid = 4, block = 256, shape = 1000 }
local BLOCK = { grid = 1, block = 33, shape = 33, n = 33 }
local VOLUME = { grid = { 3, 2, 2 }, block = { 8, 8, 4 }, shape = { NZ, NY, NX } }
local IN_VOLUME = "if (x < nx && y < ny && z < nz) "

local function with(base, changes)
    return setmetatable(changes, { __index = base })
end

local function check(setup, body, launch)
    local config = launch or { grid = setup.grid, block = setup.block, shared = setup.shared }
    local out, input = gpu.empty(setup.shape), gpu.rand(setup.input or setup.shape)
    input = setup.start and input:ptr(setup.start) or input
    local k = gpu.kernel(SOURCE:format(body))
    return k:check(config, out, input, NX, NY, NZ, setup.n or 1000)
end

---`body` holds each mistake and its mend as {{mistake|>mend}}.
local function explains(id, setup, body, ...)
    local words, faulty = { ... }, body:gsub("{{(.-)|>.-}}", "%1")
    t.test(("%s: %s"):format(id, faulty:gsub("\n", "")), function()
        local report = check(setup, faulty)
        local found = assert(report.findings[1], "no finding")
        assert(found.causes[1] == id, report)
        t.contains(found.message:gsub("%s+", " "), table.unpack(words))
        report = check(setup.mended or setup, (body:gsub("{{.-|>(.-)}}", "%1")))
        assert(report.ok, report)
    end)
end

for _, start in ipairs { "t", "b + t", "b * gridDim.x + t", "t * blockDim.x + b", "t * b", "x + 1" } do
    local body = ("for (int i = {{%s|>x}}; i < n; i += all) out[i] = in[i];"):format(start)
    explains("loop-start", FEW, body, "Start it at blockIdx.x * blockDim.x + threadIdx.x")
end
for _, step in ipairs { "gridDim.x", "gridDim.x + blockDim.x", "1", "2 * all" } do
    local body = ("for (int i = x; i < n; i += {{%s|>all}}) out[i] = in[i];"):format(step)
    explains("loop-stride", FEW, body, "Step by gridDim.x * blockDim.x")
end
explains(
    "loop-stride",
    { grid = { 1, 1 }, block = { 8, 4 }, shape = { NY, NX } },
    [[for (int r = y; r < ny; r += {{blockDim.x * gridDim.x|>blockDim.y * gridDim.y}})
        for (int c = x; c < nx; c += all) out[r * nx + c] = 0;]],
    "another axis"
)
explains(
    "launch-too-small",
    with(FEW, { shape = 129, n = 129 }),
    "for (int i = x; i < n; i += {{2 * all|>all}}) out[i] = 0;",
    "steps by the grid, but ends after one round"
)
explains(
    "grid-rounded-down",
    { grid = 3, block = 256, shape = 1000, mended = LINE },
    'for (int i = x; i < n; i += all) if (in[i] > 2) printf("%d", i); if (x < n) out[x] = 0;',
    "rounded down"
)
explains("off-by-one", FEW, "for (int i = x; i {{<=|><}} n; i += all) out[i] = 0;", "run to 1,000")
explains(
    "off-by-one",
    FEW,
    "for (int i = x; i < n; i += all) out[i] = in[i{{ + 1|>}}];",
    "i is 999"
)
explains(
    "wrong-size",
    with(FEW, { n = 900, mended = FEW }),
    "for (int i = x; i < n; i += all) out[i] = 0;",
    "`n` is 900"
)

for _, setup in ipairs { VOLUME, with(VOLUME, { shape = NX * NY * NZ }) } do
    for index, words in pairs {
        ["(z * nz + y) * nx + x"] = "z by 240 (`nx` * `ny`), not by 120",
        ["(z * nx + y) * ny + x"] = "y by 20 (`nx`), not by 12 (`ny`)",
        ["z * ny * nz + y * nz + x"] = "y by 20 (`nx`), not by 6 (`nz`), and z by 240",
        ["x * nx * ny + y * nx + z"] = "x by 1, not by 240",
        ["z * ny + y * nx + x"] = "not by 12",
    } do
        local body = ("out[{{%s|>(z * ny + y) * nx + x}}] = 0;"):format(index)
        explains("stride", setup, IN_VOLUME .. body, words)
    end
end

for vector, each in pairs { float4 = 4, float2 = 2, double = 2 } do
    local body = ("if (x < n{{|> / %d}}) ((T *)out)[x] = ((const T *)in)[x];"):format(each)
    explains("wide-access", LINE, body:gsub("T", vector), ("which is `n` / %d."):format(each))
end
explains(
    "wide-access",
    LINE,
    "if (x < n{{|> / 2}}) {\nout[2 * x] = 0;\nout[2 * x + 1] = 1; }",
    "Keep x below 500"
)
explains(
    "wide-access",
    { grid = { 3, 2 }, block = { 8, 8 }, shape = { NY, NX } },
    "int w = nx{{|> / 4}}; if (x < w && y < ny) ((float4 *)out)[y * w + x] = make_float4(0, 0, 0, 0);",
    "Keep x below 5",
    "The step of y has to count groups of 4 too"
)
explains(
    "scaled-index",
    LINE,
    "if (x < n) out[x] = 0;\n__shared__ float s; if (x < n{{|> / 4}} && ((const float4 *)in)[x].y > 2) s = 1;",
    "keep x below 250"
)

local SUM_OF_FOUR =
    "if (x < 200) { float4 v = *(const float4 *)%s; out[x] = v.x + v.y + v.z + v.w; }"
local CAST = with(LINE, { shape = 200, input = 1000 })
explains(
    "misaligned-cast",
    CAST,
    SUM_OF_FOUR:format "(in + {{x|>4 * x}})",
    "multiply the index by 4"
)
explains("misaligned-cast", CAST, SUM_OF_FOUR:format "(in + 4 * x + {{1|>4}})", "offset of 4 bytes")
explains("misaligned-cast", CAST, SUM_OF_FOUR:format "(in + {{3|>4}} * x)", "moves by 12 bytes")
explains(
    "offset-pointer",
    with(CAST, { start = 1, mended = with(CAST, { start = 4 }) }),
    SUM_OF_FOUR:format "(in + 4 * x)",
    "a multiple of 4 elements"
)
explains(
    "carved-shared",
    with(BLOCK, { shared = 400 }),
    "int *a = (int *)bytes; double *d = (double *)(a + {{n|>n + 1}});\n"
        .. "a[t] = t; d[t] = t; __syncthreads(); out[t] = a[32 - t] + d[32 - t];",
    "starts at byte 132",
    "up to 136"
)
local TWO_PARTS = "float *a = (float *)bytes, *c = %s;\na[t] = t;\nc[t] = t;\n"
    .. "__syncthreads(); out[t] = a[31 - t] + c[31 - t];"
local WARP = { grid = 1, block = 32, shape = 32, n = 32, shared = 256 }
explains("carved-shared", WARP, TWO_PARTS:format "a + n{{ * sizeof(float)|>}}", "at byte 128")
explains("carved-shared", WARP, TWO_PARTS:format "(float *)(bytes + {{n|>4 * n}})", "overlap")

explains(
    "local-index",
    LINE,
    "float a[8] = {}; a[{{t|>0}}] = 1; if (x < n) out[x] = a[n % 8];",
    "follows threadIdx.x, up to 255",
    "each thread has its own"
)
explains(
    "local-index",
    LINE,
    "float a[4] = {}; for (int j = 0; j < 4; j++) a[{{4 * x + |>}}j] = j;\nif (x < n) out[x] = a[n % 4];",
    "threadIdx.x and blockIdx.x"
)
explains(
    "local-index",
    FEW,
    "float a[8] = {}; for (int i = x, j = 0; i < n; i += all, j++) a[{{i|>j}}] = 1;\n"
        .. "for (int i = x; i < n; i += all) out[i] = a[n % 8];"
)
explains(
    "variable-too-small",
    LINE,
    "float a[{{8|>20}}]; for (int j = 0; j < nx; j++) a[j] = j;\nif (x < n) out[x] = a[n % 8];",
    "20 is `nx`"
)
for index, words in pairs {
    ["table[j{{|> + 2}}]"] = "write `j + 2` for `j`.",
    ["in[j{{|> + 2}}]"] = "write `j + 2` for `j`.",
    ["table[(m{{|> + ny / 12}}) * 5 + j{{|> + 2}}]"] = "`j + 2` for `j` and `m + ny / 12` for `m`",
    ["own[m{{|> + 1}}][j{{|> + 2}}]"] = "`own` starts at 0",
} do
    local body = "float s = 0, own[3][5] = {};\n"
        .. "for (int m = -ny / 12; m <= 1; m++) for (int j = -2; j <= 2; j++) s += %s;\n"
        .. "if (x < n) out[x] = s;"
    explains("negative-start", LINE, body:format(index), words)
end
explains(
    "edge",
    with(LINE, { input = 1000 }),
    "float s = 0; if (x < n) { for (int j = -2; j <= 2; j++) s += in[{{x + j|>min(max(x + j, 0), n - 1)}}];\n"
        .. "out[x] = s; }"
)
explains("variable-too-small", LINE, "if (x < n) out[x] = table[x{{|> % 16}}];", "only 16 elements")

explains(
    "unsigned-guard",
    LINE,
    "if ({{n - 1u - x|>(int)(n - 1u - x)}} >= 0) out[x] = 0;",
    "always true"
)
explains(
    "unsigned-guard",
    LINE,
    "{{size_t|>int}} i = x; if (x >= 0 && x < n) out[x] = i - 1 < 0 ? 0 : in[i - 1];",
    "`i - 1 < 0` on line 6 is always false"
)
explains(
    "unsigned-guard",
    LINE,
    "float s = 0; for ({{unsigned|>int}} i = 3; 0 <= i && s < 1e9f; i--) s += in[i] + 1e8f;\nif (x < n) out[x] = s;",
    "`0 <= i`"
)
explains(
    "wrong-index",
    LINE,
    "int i = {{threadIdx.x * blockIdx.x|>x}}; if (i < n) out[i] = 0;",
    "With `blockIdx.x * blockDim.x + threadIdx.x`"
)

local PLANE = { grid = { 3, 2 }, block = { 8, 8 }, shape = NX * NY }
local IN_PLANE = "if (x < nx && y < ny) out[%s] = 0;"
explains("scaled-index", PLANE, IN_PLANE:format "{{3 * |>}}(y * nx + x)", "factor of 3")
explains(
    "scaled-index",
    with(LINE, { shape = 4 }),
    "if (!t) out[{{x|>b}}] = 0;",
    "256 is blockDim.x"
)
explains(
    "wrong-size",
    with(PLANE, { shape = NY * NY, mended = PLANE }),
    IN_PLANE:format "y * nx + x",
    "takes 240 (`nx` * `ny`) elements"
)
explains(
    "bytes-for-elements",
    with(PLANE, { shape = NX * NY // 4, mended = PLANE }),
    IN_PLANE:format "y * nx + x",
    "size of the allocation"
)
explains(
    "bytes-for-elements",
    with(LINE, { shape = 250, input = 1000, mended = LINE }),
    "if (x < n) out[x] = in[x];",
    "size of the allocation"
)
explains(
    "loop-rounded-down",
    FEW,
    "int each = {{n|>(n + all - 1)}} / all; "
        .. "for (int j = 0; j < each; j++) if (x * each + j < n) out[x * each + j] = 0;",
    "1,000 / 128 rounded down"
)
explains("missing-index", FEW, "for (int i = x; i < n; i += all) out[{{x|>i}}] = in[i];", "counter")
explains(
    "swapped",
    with(LINE, { shape = NX * NY }),
    "int r = x / {{ny|>nx}}, c = x % {{ny|>nx}}; if (x < nx * ny) out[r * nx + c] = 0;",
    "With `x / nx, c = x % nx`"
)
explains(
    "reduction-start",
    { grid = 1, block = 64, shape = 64 },
    "__shared__ float s[64]; s[t] = in[t]; __syncthreads();\n"
        .. "for (int d = blockDim.x{{|> / 2}}; d > 0; d >>= 1) { if (t < d) s[t] += s[t + d]; __syncthreads(); }\n"
        .. "out[t] = s[0];",
    "`blockDim.x / 2`"
)
explains(
    "wrong-guard",
    LINE,
    "if (x < 2000 {{|||>&&}} x < n) out[x * 7 % 1000 + x / 1000 * 1000] = 0;",
    "`x < 2000 && x < n`"
)
explains("off-by-one", LINE, "if (x {{<=|><}} n) out[x * 7 % 1000] = 0;", "`x <= n`")

explains("off-by-one", PLANE, IN_PLANE:format "(ny{{|> - 1}} - y) * nx + x", "from 12 to 1")
explains(
    "stride",
    { grid = NY, block = 8, shape = NX * NY },
    "float *row = out + b * {{ny|>nx}}; for (int j = t; j < nx; j += blockDim.x) row[j] = 0;",
    "With `b * nx`"
)
explains(
    "wrong-size",
    with(LINE, { shape = NX * NY, input = NX }),
    "if (x < nx * ny) out[x] = in[x{{|> % nx}}];",
    "240 (`nx` * `ny`)"
)
explains(
    "wrong-size",
    with(PLANE, { input = NY }),
    "if (x < nx && y < ny) out[y * nx + x] = in[{{x|>y}}];",
    "but `ny` does",
    "The bound does suit `out`"
)

explains(
    "swapped",
    { grid = { 1, 2 }, block = { 16, 16 }, shape = { NX, NY } },
    "if (x < ny && y < nx) out[y * ny + x] = y < nx - 1 ? in[y * ny + x + {{nx|>ny}}] : 0;",
    "20 is `nx`, the number of rows, but rows are 12 long"
)

t.test("a byte that is used as an index is said to be signed", function()
    local k = gpu.kernel [[
__global__ void k(const char *text, int *bins) { atomicAdd(&bins[text[threadIdx.x] ], 1); }]]
    local text = gpu.array({ 3, -70, 9, -20 }, "i8")
    local found = k:check({ grid = 1, block = 4 }, text, gpu.zeros(256, "i32")).findings[1]
    t.equal(found.causes, { "signed-char" })
end)

t.test("a signed test is not blamed", function()
    t.equal(check(LINE, "if (x - 1 >= 0) out[x - 1] = 0;").findings[1].causes, {})
end)

t.test("threads may take turns by block in a grid-stride loop", function()
    local report =
        check(FEW, "for (int i = t * gridDim.x + b; i < n; i += all) if (i % 7 < 6) out[i] = 0;")
    t.equal(report.findings[1].causes, {})
end)

t.test("a volume may lie in any order of its axes", function()
    local report = check(VOLUME, IN_VOLUME .. "out[(x * ny + y) * nz + z + 1] = 0;")
    t.lacks(tostring(report), "strides")
end)

t.test("a local array that the data index gets no cause", function()
    local report = check(LINE, "float a[8] = {}; if (x < n) out[x] = a[int(99 * in[x])];")
    t.equal(report.findings[1].causes, {})
end)

t.test("a grid past its limit gets a launch only if that runs cleanly", function()
    local TALL = { grid = { 1, 70000 }, block = 1, shape = 70000, n = 70000 }
    for body, block in pairs {
        ["if (y < n) out[y] = 0;"] = { 1, 2, 1 },
        ["for (int i = blockIdx.y; i < n; i += gridDim.y) out[i] = 0;"] = { 1, 1, 1 },
        ["out[blockIdx.y] = 0;"] = false,
        ["out[blockIdx.y] = gridDim.y;"] = false,
    } do
        local found = check(TALL, body).findings[1]
        t.equal(found.causes, { "grid-too-large" })
        t.contains(found.message, "65,535")
        t.equal(found.launch and found.launch.block or false, block, body)
    end
end)

explains(
    "missing-barrier",
    { grid = 2, block = 64, shape = 128 },
    [[__shared__ float two[2][64]; float sum = 0; two[0][t] = in[x];
    for (int k = 0; k < nz; k++) {
        two[~k & 1][t] = in[x] + k;
        __syncthreads();
        sum += two[k & 1][63 - t];
        {{|>__syncthreads();}}
    }
    out[x] = sum;]],
    "over all blocks",
    "at the end of the loop's body, which closes on line 12"
)
