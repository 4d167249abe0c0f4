-- Kernels that never read an index: some repeat their work, and some count or draw it by atomics.
local t = require "harness"

local SOURCE = [[
__device__ int next, lock;
__device__ __noinline__ int draw() { return atomicAdd(&next, 1); }
__device__ __noinline__ void put(int *p, int value) { *p = value; }
__global__ void k(int *out, int *count, const int *in, float *sum, int n) {
    __shared__ int s[64], first;
    int t = threadIdx.x;
    %s
}]]

local LOCKED = "if (!t) { while (atomicCAS(&lock, 0, 1)) {} __threadfence(); %s "
    .. "__threadfence(); atomicExch(&lock, 0); }"
local BLOCK_DRAWS = "if (!t) first = atomicAdd(count, 64); __syncthreads(); "

local function arguments()
    local ints = { gpu.zeros(256, "i32"), gpu.zeros(256, "i32"), gpu.ones(256, "i32") }
    return ints[1], ints[2], ints[3], gpu.zeros(1), 64
end

local function check(body, grid)
    return gpu.kernel(SOURCE:format(body)):check({ grid = grid or 4, block = 64 }, arguments())
end

local function warnings(body)
    local k = gpu.kernel(SOURCE:format(body))
    return t.warnings(function()
        k:launch({ grid = 4, block = 64 }, arguments())
    end)
end

for _, body in ipairs {
    "atomicAdd(count, 1);",
    "atomicAdd(count, n);",
    "atomicAdd(sum, 0.5f);",
    "atomicAdd(count, *in);",
    "atomicInc((unsigned *)count, 1000);",
    "atomicAdd(&count[blockIdx.x], 1);",
    "atomicAdd(&count[t % 10], 1);",
    "if (t % 32 == 0) atomicAdd(count, __popc(__activemask()));",
    "s[t] = 1; __syncthreads(); if (!t) { int c = 0; while (n--) c += s[n]; atomicAdd(count, c); }",
    "out[atomicAdd(count, 1)] = t;",
    "for (int i; (i = draw()) < n;) out[i] = 2 * in[i];",
    "for (int i; (i = atomicAdd(count, 1)) < n;) atomicAdd(sum, in[i]);",
    "for (int i; (i = draw()) < n;) { int v = 0; for (int j = 0; j < n; j++) v += in[j] * i; out[i] = v; }",
    BLOCK_DRAWS .. "out[first + t] = in[first + t];",
    BLOCK_DRAWS .. "s[t] = in[t]; __syncthreads(); out[first + t] = s[in[first + t]];",
    "for (int i = 0; i < n; i++) if (!atomicExch(&count[i], 1)) out[i] = in[i];",
    LOCKED:format("*count += 1;"),
} do
    t.test("no finding for " .. body, function()
        local report = check(body)
        assert(report.ok, report)
    end)
end

for _, body in ipairs {
    "atomicAdd(&count[in[t]], 1);",
    "atomicAdd(count, in[t]);",
    "atomicMax(count, in[t]);",
    "if (in[t] > 0) atomicAdd(count, 1);",
    "for (int i = 0; i < n; i++) atomicAdd(count, in[i]);",
    "for (int i = 0; i < 4; i++) atomicAdd(count, in[i]);",
    "for (int i = t; i < n; i += blockDim.x) atomicAdd(&count[in[i]], 1);",
    "s[t] = 0; __syncthreads(); atomicAdd(&s[in[t]], 1); __syncthreads(); atomicAdd(&count[t], s[t]);",
    "if (in[t] > 0) out[atomicAdd(count, 1)] = in[t];",
    "if (in[t] > 0) out[atomicAdd(count, 1)] = t;",
    "atomicAdd(sum, 4 / (1 + (t + 0.5f) / n));",
    "if (sinf(t) > 0) atomicAdd(count, 1);",
    "atomicAdd(count, t * t);",
    "out[t] = atomicAdd(count, 1);",
    "atomicAdd(count, in[t]); __syncthreads(); if (!t && draw() == 3) atomicAdd(out, 1);",
    "if (!t) first = 0; __syncthreads(); atomicAdd(count, in[atomicAdd(&first, 1)]);",
    LOCKED:format("for (int i = 0; i < n; i++) *count += in[i];"),
} do
    t.test("every block repeats " .. body, function()
        t.contains(check(body), "unused-dimension", "blockIdx.x")
    end)
end

for _, body in ipairs {
    "",
    'if (n < 0) printf("hello from the GPU\\n");',
    'if (n < 0) printf("%d\\n", in[t]);',
    "assert(in[t] == 1);",
    "((volatile int *)s)[t] = in[t];",
    "put(s + t, in[t]);",
    "int own[8]; for (int i = 0; i < n; i++) put(own + in[i], i);",
    "atomicAdd(&s[t], (s[t] = 0) + in[t]);",
} do
    t.test("no output, and so no finding or warning, for {" .. body .. "}", function()
        local report = check(body)
        assert(report.ok, report)
        t.equal(warnings(body), "")
    end)
end

t.test("a store in another function is an output", function()
    t.contains(warnings("put(out + t, 1);"), "never reads blockIdx.x")
    t.contains(warnings("put(s + t, 1); out[t] = s[t];"), "never reads blockIdx.x")
end)

t.test("a counter in shared memory tells the threads of one block apart", function()
    local k = gpu.kernel [[
__global__ void k(int *out) {
    __shared__ int next;
    if (!threadIdx.y) atomicExch(&next, 0);
    __syncthreads();
    for (int i; (i = atomicAdd(&next, 1)) < 100;) out[i] = i;
}]]
    assert(k:check({ grid = 1, block = { 8, 2 } }, gpu.empty(100, "i32")).ok)
end)

t.test("the guard warns only of work that is repeated", function()
    t.equal(warnings("atomicAdd(count, 1);"), "")
    t.contains(warnings("atomicAdd(count, in[t]);"), "never reads blockIdx.x")
end)

t.test("an index counts as read even if the optimiser removes its uses", function()
    for _, body in ipairs {
        "int i = blockIdx.x * 64 + t, v = out[i]; out[i] = v;",
        "s[t] = in[blockIdx.x];",
    } do
        local report = check(body)
        assert(report.ok, report)
    end
    t.contains(check("int i = blockIdx.x; atomicAdd(count, in[t]);"), "never reads blockIdx.x")
end)
