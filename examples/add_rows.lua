-- Adding a vector to each row of a matrix: with a thread for each row, or for each element.

local kernels = gpu.module [[
__global__ void by_row(float *out, const float *in, const float *v, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n)
        return;
    for (int col = 0; col < n; col++)
        out[row * n + col] = in[row * n + col] + v[col];
}

__global__ void by_element(float *out, const float *in, const float *v, int n)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && col < n)
        out[row * n + col] = in[row * n + col] + v[col];
}
]]

local n = gpu.device().backend == "cuda" and 4096 or 256
local a, v, out = gpu.rand { n, n }, gpu.rand(n), gpu.empty { n, n }
local expect = { out = gpu.add_rows(a, v) }

-- A loop along a row suits a CPU. On a GPU, it is neighbouring threads that should touch
-- neighbouring elements, at the same moment.
for _, attempt in ipairs { { kernels.by_row, n }, { kernels.by_element, out } } do
    local kernel, over = table.unpack(attempt)
    assert(kernel:check({ over = over, expect = expect }, out, a, v, n).ok)
    print(kernel:profile({ over = over }, out, a, v, n))
    print()
end
