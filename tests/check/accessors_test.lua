-- Parameters that are PyTorch's accessors: what they take, and the tests of each axis.
local t = require "harness"

local m = gpu.module [[
#include <torch/extension.h>
using Vector = torch::PackedTensorAccessor64<float, 1>;
using Matrix = torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits>;
using Volume = torch::PackedTensorAccessor64<float, 3>;

__global__ void poke(Volume v, long plane, long row, long column) { v[plane][row][column] = 1; }

__global__ void twice(Matrix in, Matrix out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (y < out.size(0) && x < out.size(1))
        out[y][x] = 2 * in[y][x];
}

__global__ void unguarded(Matrix out) { out[blockIdx.y][blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__device__ __noinline__ float sum_of(at::TensorAccessor<float, 1, at::RestrictPtrTraits, int> row, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += row[i];
    return sum;
}

__global__ void sums(Matrix in, Vector out, int n) {
    auto row = in[threadIdx.x];
    if (threadIdx.x < in.size(0))
        out[threadIdx.x] = sum_of(row, n);
}

__global__ void bump(Matrix out, int column) { gpuAtomicAdd(&out[0][column], 1); }
__global__ void tally(Matrix out) { out[1][2] += threadIdx.x; }
__global__ void through_data(const Matrix out, int at) { out[1].data()[at] = 1; }
__global__ void five(torch::PackedTensorAccessor32<float, 5> x) { x[0][0][0][0][0] = 1; }

template <typename scalar_t, int RANK, typename index_t>
__global__ void layout(at::GenericPackedTensorAccessor<scalar_t, RANK, at::DefaultPtrTraits, index_t> x, int *out) {
    for (int axis = 0; axis < RANK; axis++)
        out[axis] = x.size(axis), out[RANK + axis] = x.stride(axis);
}

struct Pair { int pad; Matrix first, second; };
__device__ __noinline__ float second_of(const Pair &pair, int x) { return pair.second[1][x]; }
__device__ __noinline__ void replace(Matrix &m, Matrix other) { m = other; }

__global__ void travels(Matrix in, Matrix other, Vector out) {
    int x = threadIdx.x;
    Pair pair = {0, other, in};
    auto fetch = [&](int y) { return in[y][x]; };
    float sum = second_of(pair, x) + pair.first[1][x] + fetch(1);
    replace(other, in);
    sum += other[2][x];
    auto row = pair.first[0];
    for (int y = 1; y <= 3; y++) {
        sum += row[x];
        row = pair.first[y % 3];
    }
    out[x] = sum;
}

__global__ void beside(Vector out, int at, bool sets) {
    int x;
    if (sets) x = 0;
    float few[2] = {1, 2};
    auto copy = out;
    copy[x] = few[at];
}
]]

local ONE = { grid = 1, block = 1 }

local function flat(report)
    return (tostring(report):gsub("%s+", " "))
end

local function only_finding(report)
    t.equal(#report.findings, 1, tostring(report))
    return report.findings[1]
end

local function pitched(shape)
    return gpu.zeros(shape, "f32", { pitched = true })
end

t.test("sizes and strides are those of the array, with any padding of its rows", function()
    local function layout_of(a)
        local out = gpu.zeros(2 * #a.shape, "i32")
        m.layout:launch(ONE, a, out)
        return out:totable()
    end
    t.equal(layout_of(gpu.zeros { 2, 3, 5 }), { 2, 3, 5, 15, 5, 1 })
    local volume, image = pitched { 2, 3, 5 }, pitched { 2, 5, 3 }
    assert(volume.pitch > 5 * 4)
    t.equal(layout_of(volume), { 2, 3, 5, 3 * volume.pitch // 4, volume.pitch // 4, 1 })
    t.equal(layout_of(image), { 2, 5, 3, image.pitch // 4, 3, 1 })
end)

t.test("an accessor refuses what it cannot describe", function()
    local matrix = gpu.zeros { 2, 2 }
    for text, argument in pairs {
        ["expected an array with 2 axes, got one with 1"] = gpu.zeros(4),
        ["expected an array of f32, got one of f64"] = matrix:astype "f64",
        ["got a pointer into one"] = matrix:ptr(1),
        ["got a null pointer"] = gpu.null,
        ["expected an array, got"] = 3,
    } do
        t.raises(function()
            m.bump:launch(ONE, argument, 0)
        end, "argument 1 of bump (PackedTensorAccessor32<float, 2> out)", text)
    end
    t.raises(function()
        m.five:launch(ONE, matrix)
    end, "it has 5 axes, and an array has at most 4")
end)

t.test("the launch covers the accessors that are written, raw or guarded", function()
    local input = gpu.rand { 40, 50 }
    for _, raw in ipairs { false, true } do
        local out = pitched { 37, 45 }
        m.twice:launch({ raw = raw }, input, out)
        t.equal(out:get(36, 44), 2 * input:get(36, 44))
    end
    local report = m.twice:check({}, input, gpu.empty { 37, 45 })
    assert(report.ok, tostring(report))
    t.equal(report.unjudged, {})
    t.equal({ m.twice.params[1].writable, m.twice.params[2].writable }, { false, true })
    t.equal(m.through_data.params[1].writable, true)
    t.equal(m.bump.params[1].writable, true)
end)

t.test("an index outside its axis is caught, wherever its address would lie", function()
    local volume = gpu.zeros { 3, 4, 5 }
    for _, case in ipairs {
        { at = { 0, 0, 5 }, axis = 2, "past the end of axis 2 of `v`", "`v.size(2)` is 5" },
        { at = { 0, 4, 1 }, axis = 1, "past the end of axis 1", "writes index 4 of axis 1" },
        { at = { 1, -1, 0 }, axis = 1, "before the start of axis 1", "index -1" },
        { at = { 3, -4, 0 }, axis = 0, "past the end of axis 0" },
    } do
        t.raises(function()
            m.poke:launch(ONE, volume, table.unpack(case.at))
        end, "out-of-bounds", table.unpack(case))
        local found = only_finding(m.poke:check(ONE, volume, table.unpack(case.at)))
        local bad = found.bad_axis
        t.equal({ found.arg, found.line, bad.axis }, { "v", 6, case.axis })
        t.equal({ bad.index, bad.extent }, { case.at[case.axis + 1], volume.shape[case.axis + 1] })
        t.equal(found.element, nil)
    end
    t.contains(flat(m.poke:check(ONE, volume, 0, 1 << 50, 0)), "4,294,967,295 or beyond")
    t.equal(volume:sum(), 0)
    m.poke:launch(ONE, volume, 2, 3, 4)
    t.equal(volume:get(2, 3, 4), 1)
end)

t.test("the test follows a row or a reference into a function, and spares unused rows", function()
    local input, out, config = gpu.ones { 3, 4 }, gpu.zeros(3), { grid = 1, block = 32 }
    m.sums:launch(config, input, out, 4)
    t.equal(out:totable(), { 4, 4, 4 })
    assert(m.sums:check(config, input, out, 4).ok)
    t.raises(function()
        m.sums:launch(config, input, out, 5)
    end, "3 reads past the end of axis 1 of `in`")
    t.equal(only_finding(m.sums:check(config, input, out, 5)).causes, { "off-by-one" })
    t.contains(m.bump:check(ONE, input, 4), "1 atomic past the end of axis 1")
end)

t.test("accessors in structs, lambdas and references give a check the raw values", function()
    local input, other, out = gpu.rand { 3, 4 }, gpu.rand { 3, 4 }, gpu.empty(4)
    m.travels:launch({ grid = 1, block = 4, raw = true }, input, other, out)
    local report =
        m.travels:check({ grid = 1, block = 4, expect = { out = out } }, input, other, gpu.empty(4))
    assert(report.ok, tostring(report))
end)

t.test("the variables beside an accessor are still checked", function()
    assert(m.beside:check(ONE, gpu.empty(1), 1, true).ok)
    t.equal(only_finding(m.beside:check(ONE, gpu.zeros(1), 2, true)).kind, "out-of-bounds")
    t.contains(flat(m.beside:check(ONE, gpu.zeros(1), 1, false)), "`x`")
end)

t.test("a pointer from data() is held only to the whole array", function()
    assert(m.through_data:check(ONE, gpu.zeros { 3, 4 }, 7).ok)
    local found = only_finding(m.through_data:check(ONE, gpu.zeros { 3, 4 }, 8))
    t.equal({ found.kind, found.element, found.bad_axis }, { "out-of-bounds", 12 })
end)

t.test("spare threads and swapped axes are named", function()
    local spare = m.unguarded:check({ grid = { 2, 3 }, block = 8 }, gpu.zeros { 3, 13 })
    t.equal(only_finding(spare).causes, { "missing-guard" })
    t.contains(flat(spare), "16 threads in x", "`out.size(1)`")
    local swapped = m.unguarded:check({ grid = { 1, 4 }, block = 8 }, gpu.zeros { 8, 4 })
    t.equal(only_finding(swapped).causes, { "swapped" })
end)

t.test("unwritten elements and races are found through accessors", function()
    local short = m.unguarded:check({ grid = { 1, 3 }, block = 8 }, gpu.empty { 3, 13 })
    t.equal({ only_finding(short).kind, only_finding(short).count }, { "unwritten", 15 })
    local racing = only_finding(m.tally:check({ grid = 1, block = 2 }, gpu.zeros { 2, 3 }))
    t.equal({ racing.kind, racing.arg, racing.element }, { "race", "out", 5 })
end)

t.test("why, trace, profile, time and estimate take accessors", function()
    local input, out = gpu.rand { 3, 4 }, gpu.zeros(3)
    local why = m.sums:why({ grid = 1, block = 3, at = { out = 1 } }, input, out, 4)
    t.equal(why.inputs["in"], { 4, 5, 6, 7 })
    t.lacks(why, "gridsh_")
    t.lacks(m.sums:trace({ grid = 1, block = 3 }, input, out, 4), "gridsh_")

    local a, b = gpu.rand { 64, 64 }, gpu.zeros { 64, 64 }
    t.contains(m.twice:profile({}, a, b), "reads `in`: 16.0 KiB", "writes `out`: 16.0 KiB")
    assert(m.twice:time({}, a, b).median_ms > 0)
    assert(m.twice:estimate({ gpu = "H100" }, a, b).ms > 0)
    t.equal(b:sum(), 0)
end)

t.test("a kernel with accessors may sample a texture", function()
    local k = gpu.kernel [[
#include <torch/extension.h>
__global__ void fetch(torch::PackedTensorAccessor32<float, 1> out, cudaTextureObject_t from) {
    out[threadIdx.x] = tex1Dfetch<float>(from, threadIdx.x);
}]]
    local out, from = gpu.zeros(8), gpu.arange(8, "f32")
    k:launch({ grid = 1, block = 8 }, out, from)
    t.equal(out:totable(), from:totable())
end)
