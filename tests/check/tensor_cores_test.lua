-- wmma, mma and ldmatrix: what the guard, check, why, profile and estimate see of them.
local every_way = require "every_way"
local fake_gpu = require "fake_gpu"
local t = require "harness"

local N = 32

local function needs_tensor_cores()
    every_way.needs_header("mma.h")
    if tonumber(gpu.device().capability) < 8 then
        t.skip("it needs compute capability 8.0")
    end
end

local module

local function kernels()
    needs_tensor_cores()
    module = module or gpu.module(t.read_file("tests/data/kernels/tensor_cores.cu"))
    return module
end

local function left(row, column)
    return (3 * row + column) % 7 - 3
end

local function right(row, column)
    return (row + 5 * column) % 9 - 4
end

local function operands(factor, sum)
    local a, b = gpu.array(t.matrix(N, N, left), factor), gpu.array(t.matrix(N, N, right), factor)
    return gpu.empty({ N, N }, sum), a, b
end

local function product_of(a, b)
    a, b = a:totable(), b:totable()
    local c = {}
    for row = 1, N do
        c[row] = {}
        for column = 1, N do
            c[row][column] = 0
            for k = 1, N do
                c[row][column] = c[row][column] + a[row][k] * b[k][column]
            end
        end
    end
    return c
end

local function summary(report)
    local found = {}
    for _, each in ipairs(report.findings) do
        table.insert(found, ("%s %s %s"):format(each.kind, each.arg, each.causes[1]))
    end
    return table.concat(found, ", ")
end

local PRODUCTS = {
    of_halves = { "f16", "f32", grid = { 2, 2 } },
    into_halves = { "f16", "f16", grid = { 1, 4 } },
    of_bfloats = { "bf16", "f32", grid = { 4, 1 } },
    of_tf32 = { "f32", "f32", grid = { 2, 2 } },
    of_doubles = { "f64", "f64", grid = { 4, 4 } },
    of_bytes = { "i8", "i32", grid = { 2, 2 } },
    by_ldmatrix = { "f16", "f32", grid = { 4, 2 } },
}

for name, how in pairs(PRODUCTS) do
    t.test(name .. " is right when raw, guarded and checked, and why gives its terms", function()
        local kernel, c, a, b = kernels()[name], operands(how[1], how[2])
        local expected = gpu.array(product_of(a, b), how[2])
        for _, raw in ipairs { true, false } do
            local out = gpu.empty({ N, N }, how[2])
            kernel:launch({ grid = how.grid, block = 32, raw = raw }, out, a, b, N)
            t.equal(out:totable(), expected:totable())
        end
        local report = kernel:check({ grid = how.grid, block = 32, expect = expected }, c, a, b, N)
        t.equal({ summary(report), report.unjudged }, { "", {} })

        local story =
            kernel:why({ grid = how.grid, block = 32, at = { c = { 9, 21 } } }, c, a, b, N)
        t.equal(story.value, expected:get(9, 21))
        t.contains(story.formula, "a[9,0]*b[0,21] + a[9,1]*b[1,21] + ... + a[9,31]*b[31,21]")
        t.equal({ #story.inputs.a, #story.inputs.b }, { N, N })
    end)
end

t.test("on a card with other layouts, wmma gives the raw numbers, and is not judged", function()
    needs_tensor_cores()
    local entries = [[
k = gpu.module(io.open(%q):read "a").of_halves
a, b = gpu.rand{32, 32}:astype "f16", gpu.rand{32, 32}:astype "f16"
raw, guarded = gpu.empty{32, 32}, gpu.empty{32, 32}
k:launch({grid = {2, 2}, block = 32, raw = true}, raw, a, b, 32)
k:launch({grid = {2, 2}, block = 32}, guarded, a, b, 32)
print("alike:", raw:get(9, 21) == guarded:get(9, 21))
print(k:check({grid = {2, 2}, block = 32}, guarded, a, b, 32))
]]
    entries = entries:format(t.shell("realpath tests/data/kernels/tensor_cores.cu"):match "[^\n]+")
    local usual, other = fake_gpu.run("", entries), fake_gpu.run("FAKE_OTHER_WMMA=1", entries)
    t.contains(usual, "alike:\ttrue", "no faults")
    t.lacks(usual, "not judged")
    t.contains(other, "alike:\ttrue", "not judged: the accesses of `wmma.load")
end)

local function check_staged(fault)
    local c, a, b = operands("f16", "f32")
    return kernels().staged:check({ grid = 1, block = 64 }, c:slice { 0, 16 }, a, b, fault)
end

t.test("a tile past the end of an array stops an ordinary launch", function()
    local c, a, b = operands("f16", "f32")
    local err = t.raises(function()
        kernels().of_halves:launch({ grid = { 2, 3 }, block = 32 }, c, a, b, N)
    end, "past the end of `a`")
    t.equal(err.kind, "out-of-bounds")
end)

t.test("tiles that no warp stores are unwritten, and those that two store are a race", function()
    local c, a, b = operands("f16", "f32")
    local report = kernels().of_halves:check({ grid = { 2, 1 }, block = 64 }, c, a, b, N)
    local counts = {}
    for _, found in ipairs(report.findings) do
        counts[found.kind] = found.count
    end
    t.equal(counts, { race = 512, unwritten = 512 })
end)

t.test("faults around a tile in shared memory are found, and its right twin has none", function()
    local FAULTS = { "race tile", "misaligned tile tile-stride", "misaligned tile tile-start" }
    t.equal(summary(check_staged(0)), "")
    for fault, expected in ipairs(FAULTS) do
        t.contains(summary(check_staged(fault)), expected)
    end
    t.contains(summary(check_staged(4)), "uninitialized")
end)

t.test("a misaligned tile stops an ordinary launch, and is counted once for a warp", function()
    local c, a, b = operands("f16", "f32")
    t.raises(function()
        kernels().of_halves:launch({ grid = 1, block = 32 }, c, a, b, 20)
    end, "2 reads of a misaligned wmma tile in `a`", "line 15", "40 bytes")
end)

t.test("a kernel that only uses wmma is not told that its lanes repeat their work", function()
    needs_tensor_cores()
    local c, a, b = operands("f16", "f32")
    local kernel = gpu.module(t.read_file("tests/data/kernels/tensor_cores.cu")).of_halves
    local warnings = t.warnings(function()
        kernel:launch({ grid = { 2, 2 }, block = 32 }, c, a, b, N)
    end)
    t.lacks(warnings, "threadIdx")
end)

t.test("a product by half a warp is a finding", function()
    if not t.on_emulator() then
        t.skip("a GPU may hang")
    end
    t.contains(summary(check_staged(5)), "barrier-divergence")
end)

t.test("profile counts the bank conflicts of ldmatrix", function()
    local c, a, b = operands("f16", "f32")
    local profile = kernels().by_ldmatrix:profile({ grid = { 4, 2 }, block = 32 }, c, a, b, N)
    t.contains(tostring(profile), "reads `left`: 8.0 KiB shared, 192 bank conflicts (4-way)")
end)

t.test("estimate holds tensor cores to the card's peak, and refuses a card without them", function()
    local rounds, blocks, warps = 4096, 108 * 8, 8
    local function estimate(card)
        local config = { grid = blocks, block = 32 * warps, gpu = card }
        return kernels().busy:estimate(config, gpu.empty(256), rounds)
    end
    local result = estimate("A100")
    local flops = 2 * 16 ^ 3 * rounds * blocks * warps
    t.equal(result.limit, "tensor")
    t.near(result.flops / flops, 1, 0.01)
    t.near(flops / result.limits.tensor / 1e9, 312, 5, "TFLOPS")
    t.raises(function()
        estimate("GTX 1080")
    end, "lacks the tensor cores")
end)

t.test("what the emulator lacks of tensor cores is refused by name", function()
    if not t.on_emulator() then
        t.skip("a GPU runs these")
    end
    local cases = {
        ["shape or type"] = "mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {%0, %0}, {%0}, {%0}, {%0, %0};",
        sparse = "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %0}, {%0, %0}, {%0, %0}, {%0, %0}, %0, 0;",
        ["capability 9.0"] = "wgmma.fence.sync.aligned;",
    }
    for name, text in pairs(cases) do
        local err = t.raises(function()
            gpu.kernel(
                ('__global__ void k(int *p) {\nasm volatile("%s" : "+r"(*p));\n}'):format(text)
            )
        end, name, text:match("^[^ ;]+"))
        t.equal({ err.kind, err.line }, { "unsupported", 2 })
    end
end)
