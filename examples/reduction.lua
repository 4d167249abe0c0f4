-- Adding up an array: a race, its slow cure, and the usual fast one.

local kernels = gpu.module [[
__global__ void racing(int *total, const int *in, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        *total += in[i];
}

__global__ void queueing(int *total, const int *in, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(total, in[i]);
}

// Each thread adds up its share, then each warp, and only then do they meet.
__global__ void by_warp(int *total, const int *in, int n)
{
    int sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += in[i];
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}
]]

local n = gpu.device().backend == "cuda" and 1 << 26 or 1 << 16
local a, total = gpu.rand(n, "i32", { high = 10 }), gpu.zeros(1, "i32")
local expect = { total = gpu.full(1, a:sum(), "i32") }

print(kernels.racing:check({ over = 1000 }, total, a, 1000))

for _, attempt in ipairs { { "queueing", n }, { "by_warp", n // 256 } } do
    local kernel, threads = kernels[attempt[1]], attempt[2]
    print()
    print(kernel:check({ over = threads, expect = expect }, total, a, n))
    print(kernel:time({ over = threads }, total, a, n))
end
