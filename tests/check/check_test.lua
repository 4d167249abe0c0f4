-- k:check: what it reports, what it lets pass, and what it leaves as it was.
local t = require "harness"

local function check(source, config, ...)
    return gpu.kernel(source):check(config, ...)
end

local function summary(report)
    local lines = {}
    for i, found in ipairs(report.findings) do
        lines[i] = ("%s %s %s %d"):format(found.kind, found.arg, found.line, found.count)
    end
    return lines
end

t.test("one run finds every kind, grouped by line and argument", function()
    local source = [[
__global__ void k(float *out, float *scratch, const float *in, float *clash) {
    int i = threadIdx.x;
    out[2 * i] = in[i + 1] + scratch[i];
    clash[0] = *(const float *)((const char *)in + 2);
    if (i < 4) { __syncthreads(); scratch[i] = 0; }
    else { scratch[i] = 1; __syncthreads(); }
}]]
    local arguments = { gpu.empty(12), gpu.empty(8), gpu.rand(8), gpu.zeros(1) }
    local report = check(source, { grid = 1, block = 8 }, table.unpack(arguments))
    t.equal(summary(report), {
        "out-of-bounds out 3 2",
        "out-of-bounds in 3 1",
        "uninitialized scratch 3 8",
        "misaligned in 4 8",
        "race clash 4 1",
        "barrier-divergence nil 5 8",
        "unwritten out nil 6",
    })
    t.equal({ report.ok, report.unjudged }, { false, {} })
    local again = check(source, { grid = 1, block = 8 }, table.unpack(arguments))
    t.equal(tostring(again), tostring(report))
end)

t.test("arrays and module variables are left as they were", function()
    local k = gpu.kernel [[
__device__ int runs;
__global__ void k(int *a, const int *promised) {
    *a += ++runs;
    *(int *)promised = 9;
    printf("noise\n");
}]]
    local a, promised = gpu.full(1, 10, "i32"), gpu.full(1, 3, "i32")
    assert(k:check({ grid = 1, block = 1 }, a, promised).ok)
    t.equal({ a:get(0), promised:get(0) }, { 10, 3 })
    local expect = { a = gpu.full(1, 11, "i32") }
    assert(k:check({ grid = 1, block = 1, expect = expect }, a, promised).ok)
end)

t.test("expect adds a mismatch, with the first and the worst", function()
    local k =
        gpu.kernel "__global__ void k(float *out) { int i = threadIdx.x; out[i] = i > 5 ? 2 * i : i; }"
    local config = { grid = 1, block = 8, expect = { out = gpu.arange(8) } }
    local report = k:check(config, gpu.empty(8))
    t.equal(summary(report), { "mismatch out 1 2" })
    t.contains(report, "[6] is 12 against 6", "[7] is 14 against 7")
    config.atol = 7
    assert(k:check(config, gpu.empty(8)).ok)
    for problem, expect in pairs {
        ["no array named result"] = { result = gpu.zeros(8) },
        ["its reference is 9"] = { out = gpu.zeros(9) },
        ["must be an array"] = { out = "3" },
        ["has 8 elements, so its reference must be an array"] = 3,
        ["or a table of those"] = "3",
    } do
        t.raises(function()
            k:check({ grid = 1, block = 8, expect = expect }, gpu.empty(8))
        end, problem)
    end
end)

t.test("coverage tells never, once and several apart, and saves as a picture", function()
    local out, input = gpu.zeros { 2, 4 }, gpu.zeros(1)
    local source =
        "__global__ void k(float *out, const float *in) { out[min(threadIdx.x, 4u)] = *in; }"
    local report = check(source, { grid = 1, block = 6 }, out, input)
    t.equal(report:coverage(out):totable(), { { 1, 1, 1, 1 }, { 2, 0, 0, 0 } })
    t.equal(report:coverage("out"):totable(), report:coverage():totable())
    t.raises(function()
        report:coverage(input)
    end, "`out`")

    report:save(t.path("coverage.png"))
    local image, colours = gpu.load(t.path("coverage.png")), {}
    t.equal(image.shape, { 256, 512, 3 })
    for i, place in ipairs { { 0, 0 }, { 0, 511 }, { 255, 0 }, { 255, 511 } } do
        colours[i] = image:get(place[1], place[2], 1)
    end
    assert(colours[1] == colours[2] and colours[2] ~= colours[3] and colours[3] ~= colours[4])
end)

t.test("partial coverage of a filled array is shown, and is no finding", function()
    local source = "__global__ void k(float *out) { out[threadIdx.x] = 1; }"
    local report = check(source, { grid = 1, block = 6 }, gpu.zeros(8))
    assert(report.ok)
    t.contains(report, "no faults in k<<<1, 6>>>", "never written (2)")
end)

local SHARING = [[
__global__ void k(int *out, int *flag) {
    __shared__ int s[64];
    __shared__ char bytes[64];
    int t = threadIdx.x, b = blockIdx.x, i = b * 64 + t;
    %s
}]]

-- Each is sound as it stands, and races once the part in <angle brackets> is left out.
local ORDERED = {
    barrier = "s[t] = t; <__syncthreads();> out[i] = s[63 - t];",
    ["a read before a write"] = "s[t] = t; __syncthreads(); int v = s[63 - t]; <__syncthreads();> s[t] = out[i] = v;",
    ["a barrier over global memory"] = "out[i] = t; <__syncthreads();> s[t] = out[b * 64 + 63 - t];",
    ["a counting barrier"] = "s[t] = t; <__syncthreads_count(t & 1);> out[i] = s[63 - t];",
    ["a barrier after early exits"] = "if (t >= 40) return; s[t] = t; <__syncthreads();> out[i] = s[39 - t];",
    ["warp sync"] = "s[t] = t; <__syncwarp();> out[i] = s[t ^ 1];",
    ["half a warp's sync"] = "if (t % 32 >= 16) return; s[t] = t; <__syncwarp(0xffff);> out[i] = s[t ^ 1];",
    ["warp sync reaches its own warp only"] = "s[t] = t; __syncwarp(); out[i] = s[t ^ 32 <^ 33>];",
    ["a barrier reaches its own block only"] = "out[i] = t; __syncthreads(); s[t] = out[i ^ 64 <^ 65>];",
    ["neighbouring bytes"] = "bytes[t / 2 <* 2 + t % 2>] = t; out[i] = 0;",
    ["bytes of one element"] = "((char *)out)[i / 2 <* 2 + i % 2>] = t;",
    ["atomics"] = "if (t == 0) s[0] = 0; <__syncthreads();> atomicAdd(s, 1); atomicMax(out, i);",
    ["a fence and a flag"] = [[
        if (t) return;
        out[b] = 1;
        <__threadfence();>
        if (atomicAdd(flag, 1) == 1) s[0] = ((volatile int *)out)[1 - b];]],
    ["a lock"] = [[
        if (t) return;
        <while (atomicCAS(flag, 0, 1)) continue; __threadfence();>
        ((volatile int *)out)[0] += b;
        __threadfence();
        atomicExch(flag, 0);]],
}

for name, body in pairs(ORDERED) do
    t.test("order: " .. name, function()
        local function run(kept)
            local source = SHARING:format((body:gsub("<([^ ][^>]*)>", kept)))
            return check(
                source,
                { grid = 2, block = 64 },
                gpu.zeros(128, "i32"),
                gpu.zeros(1, "i32")
            )
        end
        local sound = run("%1")
        assert(sound.ok, sound)
        t.contains(table.concat(summary(run("")), " "), "race")
    end)
end

t.test("an atomic on unwritten memory is a read of it", function()
    local source = "__global__ void k(int *sum) { atomicAdd(sum, threadIdx.x); }"
    local report = check(source, { grid = 1, block = 32 }, gpu.empty(1, "i32"))
    t.equal(summary(report), { "uninitialized sum 1 1" })
end)

t.test("an array passed twice is one memory", function()
    local source =
        "__global__ void k(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x ^ 1]; }"
    local a = gpu.rand(8)
    local report = check(source, { grid = 1, block = 8 }, a, a)
    t.equal(summary(report), { "race out 1 8" })
    t.contains(report.findings[1].message:gsub("%s+", " "), "`in` is the same array")
end)

t.test("an array inside a struct goes by its field's name", function()
    local source =
        "struct V { float *p; int n; }; __global__ void k(V v) { v.p[threadIdx.x] = v.n; }"
    local report = check(source, { grid = 1, block = 8 }, { p = gpu.zeros(6), n = 6 })
    t.equal(summary(report), { "out-of-bounds v.p 1 2" })
end)

t.test("copying a struct does not count as reading its padding", function()
    local source = [[struct P { %s };
    __global__ void k(P *out) {
        __shared__ P s[32];
        if (threadIdx.x < %d) s[threadIdx.x].c = 1, s[threadIdx.x].d = 2;
        __syncthreads();
        out[threadIdx.x] = s[31 - threadIdx.x];
    }]]
    for _, members in ipairs { "char c; double d;", "float d; char c;", "double d; int c;" } do
        local config, out = { grid = 1, block = 32 }, gpu.zeros(64, "f64")
        t.equal(summary(check(source:format(members, 32), config, out)), {}, members)
        t.contains(summary(check(source:format(members, 31), config, out))[1], "uninitialized s 6")
    end
end)

t.test("a float4 past the end counts as one access", function()
    local source = "__global__ void k(float4 *out) { out[threadIdx.x] = make_float4(1, 2, 3, 4); }"
    t.equal(
        summary(check(source, { grid = 1, block = 4 }, gpu.empty(8))),
        { "out-of-bounds out 1 2" }
    )
end)

t.test("a failed assert is a finding", function()
    local source = "__global__ void k(int *a) { assert(threadIdx.x < 5); a[threadIdx.x] = 1; }"
    t.equal(
        summary(check(source, { grid = 1, block = 8 }, gpu.zeros(8, "i32"))),
        { "assert nil 1 3" }
    )
end)

t.test("what it cannot judge, it says", function()
    local report = check(
        "__global__ void k(int *out) { int *p = (int *)malloc(4); *p = 1; *out = *p; free(p); }",
        { grid = 1, block = 1 },
        gpu.empty(1, "i32")
    )
    assert(report.ok, report)
    t.contains(report, "not judged: accesses to memory from malloc")
end)

t.test("a check that does not fit in memory is refused", function()
    local k = gpu.kernel "__global__ void k(char *a) { a[threadIdx.x] = 1; }"
    local a <close> = require("gridsh.native").allocate({ gpu.memory().total // 12 }, "i8")
    local err = t.raises(function()
        k:check({ grid = 1, block = 32 }, a)
    end, "of working memory", "is free")
    t.equal(err.kind, "device")
end)

t.test("a launch that is too large to follow is refused", function()
    local k = gpu.kernel "__global__ void k(int *a) { if (blockIdx.x + threadIdx.x == 0) *a = 1; }"
    local err = t.raises(function()
        k:check({ grid = 1 << 30, block = 1024 }, gpu.zeros(1, "i32"))
    end, "check can follow")
    t.equal(err.kind, "unsupported")
end)
