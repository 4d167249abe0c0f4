-- k:profile: its counts, worked out by hand, and its advice.
local t = require "harness"

local WARP = { grid = 1, block = 32 }

local function profile(body, config, size)
    local k = gpu.kernel(([[
__constant__ float table[32];
__global__ void k(float *out, const float *in) {
    __shared__ __align__(16) float s[2048];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    %s
}]]):format(body))
    return k:profile(config or WARP, gpu.zeros(size or 4096), gpu.ones(size or 4096))
end

local function access_to(result, arg, kind)
    for _, access in ipairs(result.accesses) do
        if access.arg == arg and access.kind == kind then
            return access
        end
    end
end

t.test("sectors follow the addresses of a warp", function()
    for index, sectors in pairs {
        t = 4,
        ["t + 1"] = 5,
        ["2 * t"] = 8,
        ["31 - t"] = 4,
        ["100 * t"] = 32,
        ["7"] = 1,
    } do
        local read = access_to(profile(("out[t] = in[%s];"):format(index)), "in", "reads")
        t.equal(
            { read.line, read.requests, read.bytes, read.sectors },
            { 5, 1, 128, sectors },
            index
        )
    end
    local wide = profile("((float4 *)out)[t] = ((const float4 *)in)[t];")
    t.equal({ wide.bytes, wide.sectors }, { 1024, 32 })
end)

t.test("bank conflicts follow the banks", function()
    local fill = "s[t] = in[t]; __syncthreads(); "
    for read, conflicts in pairs {
        ["s[t ^ 1]"] = 0,
        ["s[t / 4]"] = 0,
        ["s[2 * t]"] = 1,
        ["s[32 * t]"] = 31,
        ["s[33 * t]"] = 0,
        ["s[32 * (t % 4)]"] = 3,
        ["((char *)s)[t]"] = 0,
        ["((double *)s)[t]"] = 0,
        ["((double *)s)[2 * t]"] = 2,
        ["((double *)s)[16 * t]"] = 30,
    } do
        t.equal(profile(fill .. ("out[t] = %s;"):format(read)).bank_conflicts, conflicts, read)
    end
end)

t.test("active lanes are counted by line", function()
    local result = profile("float v = in[t];\n if (t < 8)\n out[i] = v;", { grid = 3, block = 32 })
    local active = {}
    for _, entry in ipairs(result.lines) do
        active[entry.line] = entry.active
    end
    t.equal({ active[6], active[7] }, { 1, 0.25 })
    t.equal(access_to(result, "out", "writes").requests, 3)
    t.equal(profile("out[i] = 1;", { grid = 64, block = 1 }).active, 1 / 32)
end)

t.test("the advice names what costs most", function()
    local MANY, SIZE = { grid = 512, block = 128 }, 1 << 17
    for _, case in ipairs {
        {
            "1 thread a block leaves 31 of 32 lanes idle",
            "out[i] = in[i];",
            { grid = 4096, block = 1 },
        },
        {
            "line 5: neighbouring threads are 4,096 bytes apart in `in`",
            "out[i] = in[t * 1024];",
            MANY,
        },
        { "32 turns", "s[t] = in[i]; __syncthreads(); out[i] = s[t % 64 * 32];", MANY },
        {
            "different paths",
            "float v = in[i]; if (t % 32 == 0) for (int k = 0; k < 99 * v; k++) v = cosf(v); out[i] = v;",
            MANY,
        },
        { "32 threads in 1 block", "for (int k = t; k < 1 << 17; k += 32) out[k] = in[k];", WARP },
        { "atomics queue", "atomicAdd(out, in[i]);", MANY },
        { "own copy in shared", "atomicAdd(out + i * t % 1021, 1);", MANY, 1024 },
        { "members of a struct", "out[i] = in[7 * t] + in[7 * t + 1] + in[7 * t + 2];", MANY },
        { "huge argument", "out[i] = sinf(1e6f * (i + 1));", MANY },
        { "make block.x 32", "out[threadIdx.y * 64 + i] = 1;", { grid = 64, block = { 1, 64 } } },
        { "constant memory", "out[i] = table[t % 32];", MANY },
    } do
        t.contains(profile(case[2], case[3], case[4] or SIZE).advice[1], case[1])
    end
    local clean = profile("out[i] = in[i];", MANY, SIZE)
    assert(#clean.advice == 1 and clean.advice[1]:find("^nothing"), clean)
end)

t.test("it is guarded, and leaves the arrays as they were", function()
    local k = gpu.kernel "__global__ void k(float *a) { a[threadIdx.x] += 1; }"
    local a = gpu.zeros(32)
    local result = k:profile(WARP, a)
    t.contains(
        result,
        "a[threadIdx.x] += 1;",
        "writes `a`: 128 bytes in 4 sectors",
        "most worth changing"
    )
    local err = t.raises(function()
        k:profile({ grid = 1, block = 33 }, a)
    end)
    t.equal({ err.kind, a:sum() }, { "out-of-bounds", 0 })
    if not t.on_emulator() then
        assert(result.registers > 0 and result.spill_bytes == 0 and result.occupancy <= 1)
        t.contains(result, "registers a thread", "occupancy")
    end
end)
