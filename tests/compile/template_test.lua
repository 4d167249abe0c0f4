-- Templates whose arguments come from a launch, or from the space of tune.
local t = require "harness"
local typing = require "typing"

local COUNT = [[
template <int TILE, class T> __global__ void k(T *o, int n) {
    static_assert(TILE >= 32, "too small");
    int i = blockIdx.x * TILE + threadIdx.x;
    if (i < n) o[i] = i;
}
]]

t.test("a template is given 16-bit floats without their header", function()
    local output = typing.results [[
template <class T> __global__ void k(T *o) { o[0] = 1.5f; }
h, b = gpu.empty(1, "f16"), gpu.empty(1, "bf16")
k<<<1, 1>>>(h) k<<<1, 1>>>(b) print(h:get(0), b:get(0))
check k<half><<<1, 1>>>(h)]]
    t.equal(output, "1.5\t1.5\nno faults in k<__half><<<1, 1>>>\n")
end)

t.test("a template of a whole program is given 16-bit floats too", function()
    if not require("gridsh.native").try_nvcc() then
        t.skip("nvcc does not work here")
    end
    local program = [[
#include <algorithm>
template <class T> __global__ void k(T *o) { o[0] = std::max(1.5f, 1.0f); }
int main() { k<float><<<1, 1>>>(0); }]]
    local m = gpu.module(t.write_file(t.path("program.cu"), program))
    for dtype, instance in pairs { f16 = "k<half>", bf16 = "k<nv_bfloat16>" } do
        local o = gpu.zeros(1, dtype)
        m[instance]:launch({ grid = 1, block = 1 }, o)
        t.equal(o:get(0), 1.5)
    end
end)

t.test("`half` in < > is CUDA's type, unless the source declares it outside a function", function()
    local m = gpu.module [[
template <class T> __global__ void k(T *o, int n) { int half = n / 2; o[0] = 1.0f * half; }]]
    local h = gpu.zeros(1, "f16")
    m["k<half>"]:launch({ grid = 1, block = 1 }, h, 6)
    t.equal(h:get(0), 3)

    t.write_file(t.path("parts.h"), "constexpr int half = 2;")
    for i, own in ipairs {
        "enum Part { whole = 1, half };",
        "const int whole = 1, half(2);",
        "#define half 2",
        '#include "parts.h"',
    } do
        local source = own .. "\ntemplate <int PART> __global__ void k(int *o) { *o = PART; }"
        local path, o = t.write_file(t.path(i .. ".cu"), source), gpu.zeros(1, "i32")
        gpu.kernel_file(path, { name = "k<half>" }):launch({ grid = 1, block = 1 }, o)
        t.equal(o:get(0), 2, own)
    end
end)

t.test("a template's arguments come from < >, then defines, then the arrays", function()
    local output = typing.results(COUNT .. [[
o = gpu.zeros(64, "i32")
k<32><<<2, 32>>>(o, 64) print(o:get(63))
check k<<<1, 64>>>(o, 64) defines={TILE = 64}]])
    t.equal(output, "63\nno faults in k<64, int><<<1, 64>>>\n")
    typing.fails(COUNT .. "k<<<1, 1>>>(gpu.zeros(1), 1)", "do not tell `int TILE`")
end)

t.test("a module's template is tuned from the first instance that compiles", function()
    local k, o = gpu.module(COUNT).k, gpu.zeros(256)
    local function block(defines)
        return defines.TILE
    end
    local tuning = k:tune({ space = { TILE = { 16, 64, 128 } }, block = block, over = o }, o, 256)
    local is_ranked = {}
    for _, candidate in ipairs(tuning.results) do
        is_ranked[candidate.defines.TILE] = candidate.reason == nil
    end
    t.equal(is_ranked, { [16] = false, [64] = true, [128] = true })
    k:launch(tuning.best, o, 256)
    t.equal(o:get(255), 255)
end)

t.test("a typed template is tuned by its method and by the command", function()
    local output = typing.run(COUNT .. [[
o = gpu.empty(256)
result = k:tune({space = {TILE = {64, 128}}, block = function(d) return d.TILE end, over = o}, o, 256)
tune k(o, 256) space={TILE={32, 64, 128}} block=function(d) return d.TILE end over=o
print("tried", #result.results, #_.results)]])
    t.contains(output, "tried\t2\t3")
end)
