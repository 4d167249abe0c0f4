-- check inlines the toolkit's wrappers, which must change neither results nor the lines of findings.
local t = require "harness"

local WARP = { grid = 1, block = 32 }

local function kinds_and_lines(report)
    local found = {}
    for _, finding in ipairs(report.findings) do
        table.insert(found, finding.kind .. " " .. tostring(finding.line))
    end
    table.sort(found)
    return found
end

t.test("wrappers of every width give what they give in a launch", function()
    local kernel = gpu.kernel [[
__global__ void k(long long *out, signed char *bytes, const short *in) {
    int i = threadIdx.x;
    long long sum = __ldg(in + i) + min(i, 7) + (int)fmaxf(i, 9.5f);
    sum += __shfl_xor_sync(~0u, i * -0x100000001ll, 1) + (int)__shfl_up_sync(~0u, i * 2.0, 3);
    sum += __popc(__ballot_sync(~0u, i % 3)) + __syncthreads_count(i > 4) + __float_as_int(i);
    __stcg(bytes + i, (signed char)(-i));
    out[i] = sum + __ldcg(bytes + i);
}]]
    local values = t.sequence(32, function(i)
        return -1000 * i
    end)
    local input = gpu.array(values, "i16")
    local launched = gpu.empty(32, "i64")
    kernel:launch(WARP, launched, gpu.empty(32, "i8"), input)
    local options = { grid = 1, block = 32, expect = { out = launched } }
    t.equal(kernel:check(options, gpu.empty(32, "i64"), gpu.empty(32, "i8"), input).findings, {})
end)

t.test("a fault inside a wrapper has the line of the call", function()
    local kernel = gpu.kernel [[
__device__ void count(int *p) {
    atomicAdd(p + 32, 1);
}
__global__ void k(int *a) {
    count(a);
    atomicCAS(a + 33, 0, 1);
    a[threadIdx.x] = __ldcg(a - 1);
}]]
    t.equal(
        kinds_and_lines(kernel:check(WARP, gpu.zeros(32, "i32"))),
        { "out-of-bounds 2", "out-of-bounds 6", "out-of-bounds 7" }
    )
end)

t.test("so has one in a function of a header that loops, and so stays a call", function()
    t.write_file(
        t.path("clear.h"),
        "__device__ void clear(int *p, int n) { for (int i = 0; i < n; i++) atomicExch(p + i, 0); }"
    )
    t.write_file(
        t.path("k.cu"),
        '#include "clear.h"\n__global__ void k(int *a) {\nclear(a + threadIdx.x, 2);\n}'
    )
    local report = gpu.module(t.path("k.cu")).k:check(WARP, gpu.zeros(32, "i32"))
    t.equal(kinds_and_lines(report), { "out-of-bounds 3" })
end)
