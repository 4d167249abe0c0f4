-- Everything that the emulator's workers share. `make test-threads` runs this under ThreadSanitizer.
local t = require "harness"

local WIDE = { grid = 96, block = 64 }

local function with(config, more)
    for key, value in pairs(config) do
        more[key] = value
    end
    return more
end

t.test("launches of every size follow one another", function()
    local k = gpu.kernel "__global__ void k(int *counts) { counts[blockIdx.x] += 1; }"
    local counts = gpu.zeros(40, "i32")
    for round = 0, 399 do
        k:launch({ grid = 1 + round % 40, block = 1, raw = round % 3 == 0 }, counts)
        gpu.zeros(1 + round):free()
    end
    t.equal(
        counts:totable(),
        t.sequence(40, function(block)
            return 10 * (40 - block)
        end)
    )
end)

t.test("blocks share a lock, atomics and the heap, raw and checked", function()
    local k = gpu.kernel [[__global__ void k(int *lock, volatile int *total, float *sum) {
        int *own = new int(blockIdx.x);
        atomicAdd(sum, 0.5f);
        if (threadIdx.x == 0) {
            while (atomicCAS(lock, 0, 1)) {}
            __threadfence(); *total = *total + *own; __threadfence();
            atomicExch(lock, 0);
        }
        delete own;
    }]]
    local lock, total, sum = gpu.zeros(1, "i32"), gpu.zeros(1, "i32"), gpu.zeros(1)
    t.equal(k:check(WIDE, lock, total, sum).findings, {})
    k:launch(with(WIDE, { raw = true }), lock, total, sum)
    t.equal({ total:get(0), sum:get(0) }, { 95 * 48, 96 * 32 })
end)

t.test("a fault in many blocks at once is reported once", function()
    local k = gpu.kernel "__global__ void k(int *out) { out[blockIdx.x] = threadIdx.x; }"
    local short = gpu.zeros(10, "i32")
    for _, raw in ipairs { false, t.on_emulator() } do
        local err = t.raises(function()
            k:launch(with(WIDE, { raw = raw }), short)
        end)
        t.equal(err.kind, "out-of-bounds")
    end
end)

t.test("a timeout stops every worker", function()
    local k = gpu.kernel [[__global__ void k(int *out) {
        for (long long start = clock64(); clock64() - start < 5000000000; ) atomicAdd(out, threadIdx.x + blockIdx.x);
    }]]
    local err = t.raises(function()
        k:launch(with(WIDE, { timeout = 0.05 }), gpu.zeros(1, "i32"))
    end)
    t.equal(err.kind, "timeout")
end)

t.test("what blocks print comes out in their order", function()
    if not t.on_emulator() then
        t.skip("a GPU promises no order")
    end
    local source = [[__global__ void k() { printf("%d\n", blockIdx.x); }]]
    local output, status =
        t.gridsh("-e", ("gpu.kernel(%q):launch { grid = 300, block = 1 }"):format(source))
    t.equal({ output, status }, { table.concat(t.sequence(300, tostring), "\n") .. "\n", 0 })
end)
