-- relu in C against CUDA, over sizes: from where does the GPU win, and does it with the copies?

local kernel = gpu.kernel [[
__global__ void relu(float *out, const float *in, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = fmaxf(in[i], 0.0f);
}
]]

local on_cpu = gpu.cfunc [[
void relu(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = in[i] > 0 ? in[i] : 0;
}
]]

local c, cuda, copying = { name = "C" }, { name = "kernel" }, { name = "kernel and copies" }
local is_gpu = gpu.device().backend == "cuda"
for power = 8, is_gpu and 24 or 12, 2 do
    local n = 1 << power
    local out, a = gpu.empty(n), gpu.randn(n)
    local timed = kernel:time({ transfers = true }, out, a, n)
    table.insert(c, { n, on_cpu:time({}, out, a, n).median_ms })
    table.insert(cuda, { n, timed.median_ms })
    table.insert(copying, { n, timed.upload_ms + timed.median_ms + timed.download_ms })
end

local title = is_gpu and "relu" or "relu; the emulator's times say nothing about a GPU"
gpu.plot(
    { c, cuda, copying },
    { title = title, xlabel = "n", ylabel = "ms", logx = true, logy = true }
)

for _, series in ipairs { cuda, copying } do
    local from
    for i, point in ipairs(series) do
        from = point[2] < c[i][2] and (from or point[1]) or nil
    end
    print(
        series.name .. (from and ": faster than C from n = " .. from or ": never stays ahead of C")
    )
end
