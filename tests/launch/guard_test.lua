-- Ordinary launches: a wrong kernel ends in an error, and harms nothing.
local native = require "gridsh.native"
local t = require "harness"
local written = require "gridsh.array.written"

local ONE = { grid = 1, block = 1 }

local poke = gpu.kernel [[
__global__ void poke(float *out, long long index) {
    out[index] = 7;
}]]

t.test("the error names the line, the argument, the thread and the index", function()
    local k = gpu.kernel [[
__global__ void shift(float *out, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[(y + 1) * width + x] = 1;
}]]
    local out = gpu.zeros { 4, 8 }
    local err = t.raises(function()
        k:launch({ grid = { 2, 2 }, block = { 4, 2 } }, out, 8)
    end, "`out` (4 x 8 f32)", "line 3", "thread (0,1) of block (0,1)", "32 = [4, 0]", "[3, 7]")
    t.equal({ err.kind, err.line, err.arg, err.count }, { "out-of-bounds", 3, "out", 8 })
    t.equal(out:sum(), 24, "the sound writes")
end)

t.test("no address is wild enough to do harm, another array's included", function()
    local address_of =
        gpu.kernel "__global__ void f(long long *out, const float *p) { *out = (long long)p; }"
    local a, other, cell = gpu.zeros(100), gpu.zeros(100), gpu.zeros(1, "i64")
    address_of:launch(ONE, cell, other)
    local target = cell:get(0)
    address_of:launch(ONE, cell, a)
    local into_other = (target - cell:get(0)) // 4 + 5
    for _, index in ipairs {
        -1,
        100,
        into_other,
        1 << 30,
        1 << 40,
        -(1 << 50),
        (1 << 61) - 1,
    } do
        local err = t.raises(function()
            poke:launch(ONE, a, index)
        end, "`out`")
        t.equal(err.kind, "out-of-bounds")
    end
    t.equal({ a:sum(), other:sum() }, { 0, 0 })
    poke:launch(ONE, a, 99)
    t.equal(a:sum(), 7)
end)

t.test("null pointers, row padding and pointers into an array are judged", function()
    t.raises(function()
        poke:launch(ONE, gpu.null, 0)
    end, "null pointer `out`")
    local padded = gpu.zeros({ 3, 5 }, "f32", { pitched = true })
    t.raises(function()
        poke:launch(ONE, padded, 5)
    end, "row padding", "[0, 5]")
    poke:launch(ONE, padded, padded.pitch // 4)
    t.equal(padded:get(1, 0), 7)
    local a = gpu.zeros(10)
    poke:launch(ONE, a:ptr(4), -4)
    t.raises(function()
        poke:launch(ONE, a:ptr(4), 6)
    end, "element 10")
    t.equal(a:get(0), 7)
end)

t.test("a pointer keeps its array through choices, calls and memory", function()
    local k = gpu.kernel [[
struct View { float *data; int start; };
__device__ __noinline__ float *later(float *p, int n) { return p + n; }
__device__ __noinline__ void put(const View &view, int i) { view.data[view.start + i] = 1; }
__global__ void k(float *a, float *b, int way, int i) {
    float *chosen = way % 2 ? b : a;
    if (way < 2) chosen[i] = 1;
    else if (way < 4) *later(chosen, i) = 1;
    else put(View{chosen, 0}, i);
}]]
    for way = 0, 5 do
        local a, b = gpu.zeros(4), gpu.zeros(8)
        local size = way % 2 == 0 and 4 or 8
        k:launch(ONE, a, b, way, size - 1)
        local err = t.raises(function()
            k:launch(ONE, a, b, way, size)
        end)
        t.equal(
            { err.kind, err.arg },
            { "out-of-bounds", way % 2 == 0 and "a" or "b" },
            "way " .. way
        )
        t.equal(a:sum() + b:sum(), 1)
    end
end)

t.test("shared, local and constant memory are guarded too", function()
    local k = gpu.kernel [[
__constant__ int table[4] = {1, 2, 3, 4};
__global__ void k(int *out, int s, int d, int l, int c) {
    __shared__ int fixed[4], beside[4];
    extern __shared__ int dynamic[];
    int own[16];
    for (int i = 0; i < 16; i++) own[i] = i * c;
    fixed[s] = 1; beside[d & 3] = 2; dynamic[d] = 3; own[l] = 4;
    __syncthreads();
    *out = fixed[d & 3] + beside[s & 3] + dynamic[s & 3] + own[s & 3] + table[c];
}]]
    local out, config = gpu.zeros(1, "i32"), { grid = 1, block = 1, shared = 16 }
    k:launch(config, out, 3, 3, 3, 3)
    t.equal(out:get(0), 14)
    for name, arguments in pairs {
        ["`fixed`"] = { 4, 3, 3, 3 },
        ["`dynamic`"] = { 3, 4, 3, 3 },
        ["local"] = { 3, 3, 1 << 20, 3 },
        ["`table`"] = { 3, 3, 3, -1 },
    } do
        local err = t.raises(function()
            k:launch(config, out, table.unpack(arguments))
        end, name)
        t.equal(err.kind, "out-of-bounds")
    end
end)

t.test("loads that share a test are judged one by one when it fails", function()
    local k = gpu.kernel [[
__global__ void k(float *out, const float *in, int i, int step) {
    *out = in[i - 1] + 10 * in[i] + 100 * in[i + 1] + 1000 * in[i + step];
}]]
    local out, a = gpu.zeros(1), gpu.array { 1, 2, 3, 4 }
    k:launch(ONE, out, a, 1, 2)
    t.equal(out:get(0), 4321)
    for sum, arguments in pairs { [3210] = { 0, 2 }, [1043] = { 3, -3 }, [321] = { 1, 3 } } do
        local err = t.raises(function()
            k:launch(ONE, out, a, table.unpack(arguments))
        end)
        t.equal({ err.count, out:get(0) }, { 1, sum })
    end
end)

t.test("a misaligned access is not performed", function()
    local k =
        gpu.kernel "__global__ void k(float *a, int i) { *(float4 *)(a + i) = make_float4(1, 1, 1, 1); }"
    local a = gpu.zeros(8)
    local err = t.raises(function()
        k:launch(ONE, a, 1)
    end, "multiple of 16")
    t.equal({ err.kind, a:sum() }, { "misaligned", 0 })
end)

t.test("asserts, traps and runaway recursion are errors with their line", function()
    local k = gpu.kernel [[
__device__ int depth(volatile int *n) { volatile int here = *n; return here ? depth(n) + here : 0; }
__global__ void k(int *out, int what) {
    assert(what != 1 || threadIdx.x < 3);
    if (what == 2 && threadIdx.x == 40) __trap();
    __syncthreads();
    if (what == 3) out[threadIdx.x] = depth(out + 64);
}]]
    local out = gpu.ones(65, "i32")
    local wanted = {
        { "assert", 3, "threadIdx.x < 3" },
        { "trap", 4, "thread 40 of block 0" },
        { "stack-overflow", 1, "recursed" },
    }
    for what, case in ipairs(wanted) do
        local err = t.raises(function()
            k:launch({ grid = 1, block = 64 }, out, what)
        end, case[3])
        t.equal({ err.kind, err.line }, { case[1], case[2] })
    end
    t.equal(out:sum(), 65)
end)

-- It ends by itself after 20 s, so that a failure cannot hang the GPU.
local SPIN = [[
__device__ long long now() { long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
__global__ void spin(int *finished, int style) {
    long long end = now() + 20000000000;
    if (style == 0 || blockIdx.x + threadIdx.x == 0)
        while (now() < end) continue;
    if (style == 2)
        while (__syncthreads_and(now() < end)) continue;
    __syncthreads();
    if (now() >= end) *finished = 1;
}]]

t.test("timeout stops a loop, with barriers or without", function()
    local spin, finished = gpu.kernel(SPIN), gpu.zeros(1, "i32")
    for style = 0, 2 do
        for _, method in ipairs { "launch", "check", "time" } do
            local err = t.raises(function()
                spin[method](spin, { grid = 5000, block = 96, timeout = 0.05 }, finished, style)
            end, "in a loop at line")
            t.equal({ err.kind, finished:get(0) }, { "timeout", 0 })
        end
    end
end)

t.test("Ctrl-C stops a loop", function()
    local script = t.write_file(
        t.path("spin.lua"),
        ([[
        local spin, finished = gpu.kernel(%q), gpu.zeros(1, "i32")
        pcall(spin.launch, spin, {grid = 1, block = 1, timeout = 0.01}, finished, 1)
        local pid = io.open("/proc/self/stat"):read("n")
        os.execute("(sleep 0.3; kill -INT " .. pid .. ") &")
        spin:launch({grid = 5000, block = 96}, finished, 2)
        print("finished")]]):format(SPIN)
    )
    local output, status = t.gridsh(script)
    t.equal(status, 130, output)
    t.contains(output, "interrupted", "in a loop at line")
end)

t.test("a loop that only faults gives up", function()
    local k = gpu.kernel "__global__ void k(int *a) { int i = 0; while (a[i] != 5) i++; a[0] = i; }"
    local err = t.raises(function()
        k:launch({ grid = 1, block = 1, timeout = 20 }, gpu.zeros(4, "i32"))
    end, "element 4")
    t.equal(err.kind, "out-of-bounds")
end)

t.test("a kernel with many registers still launches with its largest block", function()
    local k = gpu.kernel [[
__global__ void k(float *out, const float *in) {
    float v[44], sum = 0;
    for (int i = 0; i < 44; i++) v[i] = ((const volatile float *)in)[i * 1024 + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 44; i++) sum += v[i] * v[43 - i];
    out[threadIdx.x] = sum;
}]]
    local out, config = gpu.zeros(k.max_threads), { grid = 1, block = k.max_threads }
    k:launch(config, out, gpu.ones(44 * 1024))
    t.equal(out:min(), 44)
    assert(k:check(config, out, gpu.ones(44 * 1024)).ok)
end)

t.test("a grid of several waves sees its own indices", function()
    local k = gpu.kernel [[
__device__ __noinline__ unsigned place() { return blockIdx.y * gridDim.x + blockIdx.x; }
__global__ void k(unsigned *out) { if (blockIdx.x == gridDim.x - 1) out[blockIdx.y] = place(); }]]
    local out = gpu.zeros(3, "u32")
    k:launch({ grid = { 800000, 3 }, block = 1 }, out)
    t.equal(out:totable(), { 799999, 1599999, 2399999 })
end)

t.test("a kernel may use the names that the runtime does", function()
    local k = gpu.kernel [[
constexpr unsigned WARP = 3, LAST_TIME = 4, BANKS = 5;
__device__ __noinline__ unsigned thread_number() { return WARP * LAST_TIME * BANKS; }
__global__ void k(unsigned *out) { *out = thread_number(); }]]
    local out = gpu.zeros(1, "u32")
    k:launch(ONE, out)
    t.equal({ out:get(0), k:check(ONE, out).ok, k:profile(ONE, out).sectors }, { 60, true, 1 })
end)

t.test("an unused dimension warns once", function()
    local output, status = t.gridsh(
        "-e",
        [[local k = gpu.kernel "__global__ void k(float *a) { a[threadIdx.x] = 1; }"
        for _ = 1, 3 do k:launch({grid = 1, block = {4, 2}}, gpu.zeros(4)) end]]
    )
    t.equal({ status, select(2, output:gsub("warning: k never reads threadIdx.y", "")) }, { 0, 1 })
end)

t.test("an empty array remembers what launches and the host have written", function()
    local a = gpu.empty(4)
    poke:launch(ONE, a, 1)
    pcall(poke.launch, poke, ONE, a, 4)
    poke:time(ONE, a, 2)
    poke:check(ONE, a, 2)
    t.equal(written.record(a):totable(), { 0, 1, 0, 0 })
    a:set(3, 1)
    t.equal(poke:check(ONE, a, 2).findings[1].count, 1)
    poke:launch(ONE, a, 0)
    poke:launch(ONE, a, 2)
    t.equal(written.record(a), nil)

    local b = gpu.empty(4)
    poke:launch({ grid = 1, block = 1, raw = true }, b, 0)
    t.equal(written.record(b), nil)
end)

t.test("raw launches leave a kernel's later launches guarded, and checked for mistakes", function()
    local k, a = gpu.kernel "__global__ void k(int *a, int i) { a[i] = 1; }", gpu.zeros(4, "i32")
    for i = 0, 1 do
        k:launch({ grid = 1, block = 1, raw = true }, a, i)
    end
    t.equal(a:totable(), { 1, 1, 0, 0 })
    t.equal(select(2, pcall(k.launch, k, ONE, a, 4)).kind, "out-of-bounds")
    t.contains(tostring(select(2, pcall(k.launch, k, 5, a, 0))), "It got the number 5")
end)

t.test("wide, narrow and untyped writes are marked by element", function()
    local k = gpu.kernel [[
__global__ void k(unsigned char *bytes, float4 *vectors, void *any) {
    ((uint4 *)bytes)[1] = make_uint4(1, 1, 1, 1);
    vectors[1] = make_float4(1, 1, 1, 1);
    ((int *)any)[1] = 1;
}]]
    local bytes, vectors, any = gpu.empty(48, "u8"), gpu.empty(12), gpu.empty(6, "i16")
    k:launch(ONE, bytes, vectors, any)
    for _, a in ipairs { bytes, vectors, any } do
        local third = a.size // 3
        local middle = t.sequence(a.size, function(i)
            return i // third == 1 and 1 or 0
        end)
        t.equal(written.record(a):totable(), middle, a.dtype)
    end
end)

t.test("time tries a launch guarded first, and leaves the array alone", function()
    local a = gpu.zeros(4)
    local err = t.raises(function()
        poke:time(ONE, a, 1 << 40)
    end)
    t.equal({ err.kind, a:sum() }, { "out-of-bounds", 0 })
end)

t.test("after a raw fault the shell lives on, and restart brings the device back", function()
    local lines = {
        "__global__ void wild(float *a) { a[1ll << 38] = 1; }",
        "a, kept = gpu.ones(4), 42",
        "print(pcall(function() wild:launch({grid = 1, block = 1, raw = true}, a); gpu.sync() end))",
        "print(pcall(a.sum, a))",
        "print('kept', kept)",
        "restart",
        "print('sum', gpu.ones(4):sum())",
    }
    local input = t.write_file(t.path("raw.gsh"), table.concat(lines, "\n") .. "\n")
    local output, status = t.shell(("cat %s | %s"):format(t.quote(input), t.quote(t.program)))
    t.equal(status, 0, output)
    t.contains(output, "kept\t42", "sum\t4")
    if native.device().backend == "cuda" then
        t.equal(select(2, output:gsub("context is gone[^\n]*restart", "")), 2, output)
    else
        t.contains(output, "outside every array", "true\t4")
    end
end)
