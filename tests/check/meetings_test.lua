-- Masks of shuffles, votes and __syncwarp, and the counts of named barriers.
local fake_gpu = require "fake_gpu"
local t = require "harness"

local function source_of(body)
    return "__global__ void k(int *out) {\n    int t = threadIdx.x, v = t;\n"
        .. body
        .. "\n    out[t] = v;\n}"
end

local function check(body, block)
    return gpu.kernel(source_of(body))
        :check({ grid = 1, block = block, timeout = 60 }, gpu.empty(block, "i32"))
end

local function assert_sound(body, block)
    local report = check(body, block)
    assert(report.ok and (#report.unjudged == 0 or not t.on_emulator()), report)
end

local function only_finding(body, block, cause)
    local report = check(body, block)
    local found = report.findings[1]
    t.equal(#report.findings, 1, tostring(report))
    t.equal({ found.kind, found.line, found.causes }, { "barrier-divergence", 3, { cause } })
    return found, report
end

local function needs_emulator()
    if not t.on_emulator() then
        t.skip("a GPU may wait for ever for a lane that does not come")
    end
end

local CALLS = {
    "v = __shfl_sync(%s, v, 0);",
    "v = __ballot_sync(%s, v > 3);",
    "v = __match_any_sync(%s, v / 2);",
    "__syncwarp(%s);",
}

t.test("a lane has to be in its own mask", function()
    for _, call in ipairs(CALLS) do
        local found, report = only_finding(call:format("0xffff"), 64, "mask-too-narrow")
        t.equal({ found.count, found.thread }, { 32, { 16, 0, 0 } })
        t.contains(found.message, "0x0000ffff", "bit 16")
        t.contains(report.unjudged[1], "after a wrong mask")
        assert_sound(call:format("~0u"), 64)
        assert_sound("if (t % 32 < 16) " .. call:format("0xffff") .. "\n__syncthreads();", 64)
    end
end)

t.test("a mask may not name lanes that wait at a barrier", function()
    needs_emulator()
    for _, call in ipairs(CALLS) do
        local body = "if (t < 16) " .. call:format("~0u") .. "\n__syncthreads();"
        local found = only_finding(body, 32, "mask-too-wide")
        t.equal({ found.count, found.thread, found.other.line }, { 16, { 0, 0, 0 }, 4 })
        t.contains(found.message, "lane 16")
    end
end)

t.test("nor lanes that make another kind of call, or pass another mask", function()
    needs_emulator()
    only_finding("if (t < 16) v = __any_sync(~0u, v); else __syncwarp();", 32, "mask-too-wide")
    only_finding("v = __ballot_sync(~0u >> (31 - t), 1);", 32, "masks-differ")
end)

t.test("a mask may name lanes that exit, do not exist, or call from another branch", function()
    assert_sound("if (t >= 16) { out[t] = 0; return; }\n__syncwarp();\n__syncthreads();", 32)
    assert_sound("v = __ballot_sync(~0u, v > 3);\n__syncthreads();", 48)
    assert_sound("v = __shfl_xor_sync(0xffu << (t & 24), v, 1);\n__syncthreads();", 32)
    assert_sound("if (t < 16) { v++; __syncwarp(); } else { __syncwarp(); v--; }", 32)
end)

t.test("a named barrier needs a count that its block can give", function()
    local barrier = 'asm volatile("bar.sync 1, %%0;" :: "r"(blockDim.x + %d));'
    t.contains(only_finding(barrier:format(64), 64, "barrier-count").message, "128", "only 64")
    t.contains(only_finding(barrier:format(0), 48, "barrier-count").message, "multiple of 32")
    assert_sound(barrier:format(0), 64)
    assert_sound(barrier:format(16), 48)
end)

t.test("a GPU's runtime finds a lane outside its mask, and announces those it misses", function()
    local function on_stand_in(body, block)
        local entry = "print(gpu.kernel(%q):check({grid = 1, block = %d}, gpu.zeros(64, 'i32')))"
        return fake_gpu.run("", entry:format(source_of(body), block))
    end
    t.contains(on_stand_in("__syncwarp(0xffff);", 32), "barrier-divergence", "thread 16")
    t.contains(on_stand_in("if (t < 16) __syncwarp();\n__syncthreads();", 32), "mask on line 3")
    t.lacks(on_stand_in("__syncwarp();\n__syncthreads();", 48), "mask on line")
end)
