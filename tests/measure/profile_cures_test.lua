-- The cures that profile gives, applied to the kernel; and look-alikes that they would not help.
local counts = require "gridsh.measure.profile.counts"
local fake_gpu = require "fake_gpu"
local launch = require "gridsh.launch"
local lists = require "gridsh.util.lists"
local memory_advice = require "gridsh.measure.profile.memory_advice"
local t = require "harness"
local trials = require "gridsh.measure.profile.trials"

local SOURCE = [[
__constant__ float table[32];
__device__ float spare[32];
__global__ void k(float *out, const float *in, int n) {
    int t = threadIdx.x, y = threadIdx.y, i = blockIdx.x * blockDim.x + t;
    %s
}]]
local WARP, MANY = { grid = 1, block = 32 }, { grid = 64, block = 128 }

local function profile(body, config, size)
    local out, input = gpu.zeros(size or 8192), gpu.rand(size or 8192)
    local result = gpu.kernel(SOURCE:format(body)):profile(config or WARP, out, input, 8)
    t.equal(out:sum(), 0, "the output after a profile")
    return result, table.concat(result.advice, " ")
end

local function local_bytes(result)
    local bytes = 0
    for _, access in ipairs(result.accesses) do
        bytes = bytes + (access.space == "local" and access.bytes or 0)
    end
    return bytes
end

local TURN = [[__shared__ __align__(16) %s s[32][%s];
    for (int r = 0; r < 32; r++) s[r][t] = %s;
    __syncthreads();
    float sum = 0;
    for (int c = 0; c < %d; c++) { %s; }
    out[t] = sum;]]
local COLUMN, VALUE = "sum += s[t][c] * c", "99 * in[32 * r + t]"
local QUAD = "float4 v = ((float4 *)s[t])[c]; sum += v.x * v.y + v.z * v.w"

for name, case in pairs {
    floats = { "float", VALUE, 1, COLUMN, 1, "32" },
    doubles = { "double", VALUE, 1, COLUMN, 1, "32" },
    bytes = { "char", VALUE, 1, COLUMN, 4, "1 << 7" },
    ["floats that are read as float4"] = { "float", VALUE, 8, QUAD, 4, "32" },
} do
    t.test("the padding that is advised removes the conflicts in rows of " .. name, function()
        local element, value, rounds, read, padding, width = table.unpack(case)
        read = rounds == 1 and "for (int j = 0; j < 32; j++) sum += s[t][(j * n + j) & 31]" or read
        local before, text = profile(TURN:format(element, width, value, rounds, read))
        t.contains(text, padding == 1 and "one element longer" or padding .. " elements longer")
        local padded = ("(%s) + %d"):format(width, padding)
        assert(before.bank_conflicts > 0)
        t.equal(profile(TURN:format(element, padded, value, rounds, read)).bank_conflicts, 0)
    end)
end

local TILE = [[__shared__ __align__(16) float s[32][%d];
    if (t < 8) *(float4 *)&s[y][4 * t] = ((const float4 *)in)[8 * y + t];
    __syncthreads();
    out[32 * y + t] = %s;]]
local SQUARE = { grid = 1, block = { 32, 32 } }

t.test("padding keeps rows of float4 aligned, and is not advised again", function()
    t.contains(
        select(2, profile(TILE:format(32, "s[t][y]"), SQUARE)),
        "4 elements longer",
        "992 to 96"
    )
    local padded, text = profile(TILE:format(36, "s[t][y]"), SQUARE)
    t.equal(padded.bank_conflicts, 96)
    t.lacks(text, "longer")
    t.lacks(text, "odd multiple")
end)

t.test("padding heeds a cast to float4 that the optimiser has narrowed", function()
    local body = "__shared__ __align__(16) float s[32][32]; s[y][t] = in[t]; __syncthreads(); "
        .. "out[32 * y + t] = reinterpret_cast<float4 *>(&s[t][0])->x;"
    t.contains(select(2, profile(body, SQUARE)), "4 elements longer")
end)

local FILL = "for (int j = 0; j < 8; j++) %s[j * 32 + t] = t; __syncthreads(); "

for _, case in ipairs {
    { "__shared__ float s[2][256];", "s[1]", "s[1][t * 8]", "8 words apart, so 8 lanes" },
    { "__shared__ float s[2][257];", "s[1]", "s[1][t * 8]", "8 words apart, so 8 lanes" },
    { "__shared__ float s[1024];", "s", "s[t * 32]", "32 words apart, so 32 lanes" },
    { "extern __shared__ double s[];", "s", "s[t * 8]", "odd multiple of 8 bytes" },
    { "__shared__ float s[32][32];", "(&s[0][0])", "(&s[0][0])[t * 32]", "32 lanes" },
    { "__shared__ float s[32][32]; float *p = s[0];", "p", "s[t % 8][t / 8]", "turns" },
} do
    t.test("no padding for " .. case[1] .. " read at " .. case[3], function()
        local body = case[1] .. FILL:format(case[2])
        local config = { grid = 1, block = 32, shared = 2048 }
        local _, text = profile(("%s out[t] = %s;"):format(body, case[3]), config)
        t.contains(text, case[4])
        t.lacks(text, "longer")
    end)
end

t.test("an odd stride has no conflicts, as the advice says", function()
    local body = "__shared__ float s[1100]; " .. FILL:format("s") .. "out[t] = s[t * 33];"
    t.equal(profile(body).bank_conflicts, 0)
end)

local LOOPS = [[float a[8], sum = 0;
    %s
    for (int j = 0; j < 8; j++) a[j] = in[i + j] * j;
    %s
    for (int j = 0; j < %s; j++) { int back = 7 - j; sum = sum * sum + a[%s]; }
    out[i] = sum;]]

t.test("unrolling is advised where it puts the array in registers", function()
    local rolled, unrolled = "#pragma unroll 1", "#pragma unroll"
    local before, text = profile(LOOPS:format(rolled, rolled, 8, "back"))
    t.contains(text, "Unroll")
    assert(local_bytes(before) > 0)
    t.equal(local_bytes(profile(LOOPS:format(unrolled, unrolled, 8, "back"))), 0)
end)

for _, case in ipairs {
    { LOOPS:format("", "", 8, "int(8 * in[j])"), "comes from data" },
    { LOOPS:format("", "", 8, "(j + t) % 8"), "comes from threadIdx" },
    { LOOPS:format("", "", "n", "j"), "cannot work out" },
    {
        "float a[4] = {in[0], 2, 3, 4};\n int q = 4 * in[i];\n out[i] = a[q];",
        "`a[q]` comes from data",
    },
    { "float a[4] = {in[0], 2, 3, 4}; out[i] = a[t % 4];", "comes from threadIdx" },
    {
        "float a[4] = {}; for (int j = 0; j < 2000; j++) a[(j + t) % 4] += j; out[i] = a[0];",
        "comes from threadIdx",
    },
    {
        "float a[2000], v = 0; for (int j = 0; j < 2000; j++) a[j] = v += in[j];\n"
            .. "for (int j = 1999; j; j--) v = v * v + a[j]; out[i] = v;",
        "live in memory",
    },
} do
    t.test("no unrolling for " .. case[1]:gsub("%s+", " "), function()
        local _, text = profile(case[1])
        t.contains(text, case[2])
        t.lacks(text, "nroll")
    end)
end

t.test("an index is not traced to a variable of another scope", function()
    local body = "{ int n = 4 * in[i]; out[i] = n; } float a[9] = {in[0], 2, 3, 4}; out[i] += a[n];"
    local _, text = profile(body)
    t.contains(text, "cannot work out")
end)

t.test("the launch that is advised fills the warps", function()
    local _, text = profile("out[i] = in[i];", { grid = 512, block = 4 })
    t.contains(text, "Launch k<<<8, 256>>>")
    t.equal(profile("out[i] = in[i];", { grid = 8, block = 256 }).active, 1)
end)

t.test("a wider block is advised with the index that it needs", function()
    local before, text = profile("out[y * 64 + i] = 1;", { grid = 64, block = { 1, 64 } })
    t.contains(text, "blockIdx.y * blockDim.y + threadIdx.y", "k<<<dim3(2, 8), dim3(32, 8)>>>")
    local body = "out[(blockIdx.y * blockDim.y + y) * 64 + i] = 1;"
    assert(profile(body, { grid = { 2, 8 }, block = { 32, 8 } }).sectors < before.sectors)
end)

for _, body in ipairs {
    "__shared__ float s[8]; s[t] = in[i]; __syncthreads(); out[i] = s[7 - t];",
    "out[blockIdx.x * 8 + t] = in[blockIdx.x] * t;",
    "out[i] = 1; if (t == 0) atomicAdd(spare, 1);",
    "out[i] = in[i] + __shfl_sync(255, in[i], 0);",
} do
    t.test("no other block for " .. body, function()
        local _, text = profile(body, { grid = 64, block = 8 })
        t.contains(text, "24 of 32 lanes idle")
        t.lacks(text, "<<<")
    end)
end

-- Columns: words of the cure, the body before and after it, and the launch.
for _, case in ipairs {
    { "consecutive threadIdx.x", "out[t * 64 + blockIdx.x] = 1;", "out[i] = 1;", MANY },
    { "shared or global", "out[i] = table[t % 32];", "out[i] = spare[t % 32];", MANY },
    { "sinpif", "out[i] = sinf(1e6f * (i + 1));", "out[i] = sinpif(318310.f * (i + 1));", MANY },
    {
        "an array of its own",
        "out[i] = in[7 * t] + in[7 * t + 1] + in[7 * t + 2];",
        "out[i] = in[t] + in[t + 128] + in[t + 256];",
        MANY,
    },
} do
    t.test(case[1] .. " lowers the cost", function()
        local before, text = profile(case[2], case[4])
        t.contains(text, case[1])
        assert(profile(case[3], case[4]).cost < before.cost)
    end)
end

local function local_access(body)
    local k = gpu.kernel("namespace std { using ::cos; }" .. SOURCE:format(body))
    local plan = launch.plan(k, WARP, gpu.zeros(32), gpu.rand(32), 8)
    local counted = counts.take(plan)
    local access = lists.find(counted.accesses, function(access)
        return access.space == "local"
    end)
    return plan, counted, assert(access, body)
end

local ARRAY = "float a[4]; for (int j = 0; j < 4; j++) a[j] = in[j]; "

t.test("a trial shows that a huge angle is what uses local memory", function()
    for body, is_for_angles in pairs {
        ["out[i] = sinf(1e6f * (i + 1));"] = true,
        ["float s, c; sincosf(1e6f * (i + 1), &s, &c); out[i] = s * c;"] = true,
        ["float *p = out; p[t] = sinf(cosf(fmaxf(in[t], 2) * 1e6f));"] = true,
        ["out[i] = std::cos(1e6f * (i + 1));"] = true,
        ["\n#define WAVE(x) sinf(x)\nout[i] = WAVE(1e6f * (i + 1));"] = true,
        [ARRAY .. "for (int j = 1; j < 9 * n; j++) out[i] += sinf(1e6f * j); out[i] += a[t % 4];"] = true,
        ["if (cos(1e-5 * (1 + in[i])) < 1) { " .. ARRAY .. "out[i] = a[t % 4]; }"] = false,
        ['printf(n ? "" : "%f", sinf(i));'] = false,
    } do
        local plan, counted, access = local_access(body)
        t.equal(trials.is_local_for_angles(plan, counted, access.line), is_for_angles, body)
    end
end)

t.test("small angles are not blamed for an array whose loop they keep from unrolling", function()
    local text = memory_advice.of(local_access [[
        float a[48];
        for (int j = 0; j < 48; j++) a[j] = sinf(in[t] * j) * cosf(in[t] + j);
        for (int j = 0; j < 48; j++) out[i] += a[j] * a[47 - j];]])
    t.contains(text, "local array")
end)

-- Columns: the body, words that the advice holds, words that it lacks, the launch and the size.
for _, case in ipairs {
    { "out[i] = in[int(8191 * in[i])];", "scattered", "apart", WARP },
    { "int j = 8191 * in[i];\n out[i] = in[j];", "scattered", "consecutive", WARP },
    { "out[t] = in[t * 256];", "1,024 bytes apart", "consecutive", WARP },
    { "out[i] = in[7] + table[n];", "", "constant memory", MANY },
    { "atomicExch(out, in[i]);", "atomics queue", "Combine", MANY },
    { "out[1 + i % 99] = (int)atomicAdd(out, 1);", "atomics queue", "Combine", MANY },
    {
        "float old =\n atomicAdd(out, 1);\n out[1 + i % 99] = old;",
        "atomics queue",
        "Combine",
        MANY,
    },
    { "atomicAdd(out, 1) == 0 ? out[1] = i : 0;", "atomics queue", "Combine", MANY },
    { "atomicAdd(out + i * 97 % 8192, 1);", "scattered", "own copy", MANY },
    { "if (i < 3) for (int j = 0; j < 99; j++) out[i] += in[j];", "lanes", "Give", WARP },
    {
        "float v = in[i]; for (int j = 0; j < 99 * n; j++) v = v * v + j; out[i] = v;",
        "long job",
        "own thread",
        WARP,
        32,
    },
    {
        "__shared__ float s[128]; float v = 0; for (int j = 0; j < 160; j++) { s[t] = in[128 * j + t];"
            .. " __syncthreads(); v += s[127 - t]; __syncthreads(); } out[i] = v;",
        "",
        "shared memory",
        MANY,
        20480,
    },
} do
    t.test(("not %q for %s"):format(case[3], case[1]:gsub("\n", "")), function()
        local _, text = profile(case[1], case[4], case[5])
        t.contains(text, case[2])
        t.lacks(text, case[3])
    end)
end

t.test("a cure is tried with the kernel's variables, and leaves them as they were", function()
    local k = gpu.kernel [[
__constant__ float scale;
__device__ int launches;
__global__ void k(float *out) {
    __shared__ float s[32][32];
    s[threadIdx.y][threadIdx.x] = scale * threadIdx.x;
    __syncthreads();
    out[32 * threadIdx.y + threadIdx.x] += s[threadIdx.x][threadIdx.y];
    if (!threadIdx.x && !threadIdx.y) launches++;
}]]
    k.variables.scale = 3
    local out = gpu.ones(1024)
    t.contains(k:profile({ grid = 1, block = { 32, 32 } }, out).advice[1], "one element longer")
    t.equal({ out:sum(), k.variables.launches:get() }, { 1024, 0 })
end)

t.test("low occupancy is named only if the grid would use more room", function()
    local output = fake_gpu.run(
        "",
        [[
__global__ void k(float *out) { extern __shared__ float s[]; out[blockIdx.x * 64 + threadIdx.x] = 1; }
function advice(grid) return k:profile({grid = grid, block = 64, shared = 40000}, gpu.zeros(6400)).advice[1] end
print("few", advice(2))
print("many", advice(100))
]]
    )
    t.lacks(output:match("few[^\n]*"), "multiprocessor")
    t.contains(output:match("many[^\n]*"), "Shared memory is the limit")
end)

t.test("atomics whose results are dropped are to be combined", function()
    for _, body in ipairs {
        "atomicAdd(out, in[i]);",
        "if (n > 0) atomicAdd(out, in[i]);",
        "if (n < 0) return; else\n atomicAdd(out,\n in[i]);",
        "for (int j = 0; j < n; j++) { atomicAdd_block(out, in[i]); }",
        "(void)atomicAdd(out, in[i]);",
    } do
        t.contains(select(2, profile(body, MANY)), "Combine")
    end
end)
