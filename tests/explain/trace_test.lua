-- k:trace: one thread's variables, branches, accesses and barriers.
local t = require "harness"

local function values_of(trace, name)
    local values = {}
    for _, step in ipairs(trace.steps) do
        values[#values + 1] = step.name == name and { step.line, step.value } or nil
    end
    return values
end

local SMOOTH = gpu.kernel [[
__global__ void smooth(const float *in, float *out, int n) {
    __shared__ float tile[2][8];
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) {
        if (k == x) continue;
        sum += in[k];
    }
    tile[y][threadIdx.x] = sum;
    __syncthreads();
    out[y * 16 + x] = tile[1 - y][threadIdx.x];
}]]

local function trace_smooth(options)
    local config, out = { grid = 2, block = { 8, 2 } }, gpu.zeros { 2, 16 }
    for key, value in pairs(options) do
        config[key] = value
    end
    return SMOOTH:trace(config, gpu.arange(20), out, 20), out
end

t.test("a trace has each variable as it is set, and changes no array", function()
    local trace, out = trace_smooth { who = { block = { 1 }, thread = { 3, 1 } } }
    t.equal(out:max(), 0)
    t.equal({ values_of(trace, "x"), values_of(trace, "y") }, { { { 3, 11 } }, { { 3, 1 } } })
    t.equal({ #values_of(trace, "k"), #values_of(trace, "sum") }, { 21, 20 })
    t.equal(values_of(trace, "sum")[20], { 7, 179 })
    local last = trace.steps[#trace.steps]
    t.equal({ last.kind, last.arg, last.element, last.value }, { "write", "out", 27, 179 })
    local text = tostring(trace)
    t.contains(
        text,
        "thread (3,1) of block 1 of smooth",
        "18 more rounds of the loop on line 5",
        "k = 19",
        "writes tile[1][3] = 179",
        "waits at the barrier",
        "k = 20, on to line 9"
    )
    t.lacks(text, "k = 7")
end)

t.test("a name or a range of lines narrows a trace", function()
    t.equal(#trace_smooth({ only = "sum" }).steps, 20)
    t.equal(#trace_smooth({ only = { "x", "tile" } }).steps, 3)
    local text = tostring((trace_smooth { lines = { 9, 10 } }))
    t.contains(text, "writes tile[0][0]", "barrier")
    t.lacks(text, "round")
    t.raises(function()
        trace_smooth { only = "summ" }
    end, "no variable or array named summ", "sum")
    t.raises(function()
        trace_smooth { who = { thread = { 1, 3 } } }
    end, "no thread (1,3)", "x comes first")
    t.raises(function()
        trace_smooth { who = { blok = 0 } }
    end, "blok")
end)

t.test(
    "variables that the optimiser would drop or merge are all there, in their own types",
    function()
        local k = gpu.kernel [[
#include <cuda_fp16.h>
struct Point { float x; short y; };
__device__ __forceinline__ int twice(int v) { int doubled = 2 * v; return doubled; }
__device__ float halve(float w) { w /= 2; return w; }
__global__ void k(const float *in) {
    int y = threadIdx.x, same = y, unused = y + 5;
    y = twice(y);
    y = y > 4 ? y + 1 : same;
    unsigned wrapped = same - 4;
    unsigned char small = 253 + same;
    bool is_odd = y % 2;
    const float *row = in + y;
    Point p; p.y = -same;
    float pair[2]; pair[1] = halve(*row);
    __half h = __float2half(1.5f);
    int copy = same; same = y; y = copy;
    long long wide = (same - 6LL) << 40;
}]]
        local trace = k:trace({ grid = 1, block = 4, who = { thread = 3 } }, gpu.arange(8))
        for name, values in pairs {
            y = { { 6, 3 }, { 7, 6 }, { 8, 7 }, { 16, 3 } },
            same = { { 6, 3 }, { 16, 7 } },
            unused = { { 6, 8 } },
            doubled = { { 3, 6 } },
            wrapped = { { 9, 0xffffffff } },
            small = { { 10, 0 } },
            is_odd = { { 11, true } },
            row = { { 12, "&in[7]" } },
            ["p.y"] = { { 13, -3 } },
            w = { { 4, 7 }, { 4, 3.5 } },
            ["pair[1]"] = { { 14, 3.5 } },
            h = { { 15, 1.5 } },
            wide = { { 17, 1 << 40 } },
        } do
            t.equal(values_of(trace, name), values, name)
        end
    end
)

t.test("nested loops, and a function that is called twice, fold apart", function()
    local k = gpu.kernel [[
__device__ int count(int n) {
    int c = 0;
    while (c < n) c++;
    return c;
}
__global__ void k(int *out) {
    int first = count(10);
    int second = count(20);
    for (int a = 0; a < 6; a++)
        for (int b = 0; b < 9; b++) atomicAdd(out, first + second);
}]]
    local text = tostring(k:trace({ grid = 1, block = 1 }, gpu.zeros(1, "i32")))
    t.contains(
        text,
        "8 more rounds of the loop on line 3",
        "first = 10",
        "18 more rounds of the loop on line 3",
        "4 more rounds of the loop on line 9",
        "7 more rounds of the loop on line 10",
        "atomic with 30 on out[0], which held 1590"
    )
end)

t.test("a thread that does too much has its trace cut", function()
    local k =
        gpu.kernel "__global__ void k(int *out) { int c = 0; while (c < 150000) c++; *out = c; }"
    local trace = k:trace({ grid = 1, block = 1 }, gpu.zeros(1, "i32"))
    t.equal(trace.is_cut, true)
    t.contains(tostring(trace), "too much to keep")
end)

t.test("an `if` in a loop is not folded as a loop of its own", function()
    local k = gpu.kernel [[
__global__ void k(int *out) {
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            if (a == 2 && b == 2) out[0] = 1;
    int c = 0;
    do {
        if (c > 50) break;
        c++;
    } while (c < 9);
}]]
    local text = tostring(k:trace({ grid = 1, block = 1 }, gpu.zeros(1, "i32")))
    t.equal(select(2, text:gsub("b = 1", "")), 3, text)
    t.equal(select(2, text:gsub("more round", "")), 1, text)
    t.contains(text, "7 more rounds of the loop through line 7")
end)

t.test("an access that is wider or narrower than an element shows true values", function()
    local k = gpu.kernel [[
__global__ void k(uchar4 *image, int *words) {
    uchar4 p = image[1];
    p.y = 200;
    image[0] = p;
    words[1] = ((unsigned char *)words)[1];
}]]
    local image, words = gpu.arange({ 2, 4 }, "u8"), gpu.array({ 0x0302, 0 }, "i32")
    local trace = k:trace({ grid = 1, block = 1 }, image, words)
    t.equal(values_of(trace, "p.y"), { { 2, 5 }, { 3, 200 } })
    t.contains(
        (tostring(trace):gsub("%s+", " ")),
        "reads image[1,0] = 4, reads image[1,1] = 5",
        "writes image[0,1] = 200",
        "reads part of words[0] = 3"
    )
    local why = k:why({ grid = 1, block = 1, at = { image = { 0, 1 } } }, image, words)
    t.contains(tostring(why), "p.x = 4, p.y = 200, p.z = 6")
end)

t.test("every number that the kernel is given is shown once", function()
    local k = gpu.kernel [[
__global__ void k(int *out, int mode, long long big) {
    out[threadIdx.x] = big >> mode;
}]]
    local text = tostring(k:trace({ grid = 1, block = 1 }, gpu.zeros(1, "i32"), 3, 800))
    t.equal(
        { select(2, text:gsub("mode = 3", "")), select(2, text:gsub("big = 800", "")) },
        { 1, 1 }
    )
end)
