-- What check costs on PyTorch's accessors, against the same kernels on pointers.
local costs = require "costs"
local report = require "report"

local m = gpu.module [[
#include <torch/extension.h>
using Matrix = torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits>;
#define PLACE int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
__global__ void add(Matrix c, const Matrix a, const Matrix b) {
    PLACE;
    if (y < c.size(0) && x < c.size(1)) c[y][x] = a[y][x] + b[y][x];
}
__global__ void plain_add(float *c, const float *a, const float *b, int n) {
    PLACE;
    if (y < n && x < n) c[y * n + x] = a[y * n + x] + b[y * n + x];
}
__global__ void product(Matrix c, const Matrix a, const Matrix b) {
    PLACE;
    float sum = 0;
    for (int k = 0; k < a.size(1); k++) sum += a[y][k] * b[k][x];
    c[y][x] = sum;
}
__global__ void plain_product(float *c, const float *a, const float *b, int n) {
    PLACE;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}]]

local function compare(name, side)
    local config = { grid = { side // 16, side // 16 }, block = { 16, 16 } }
    local a, b, c = gpu.rand { side, side }, gpu.rand { side, side }, gpu.zeros { side, side }
    local function time(kernel, ...)
        local arguments = { c, a, b, ... }
        return report.median(7, function()
            return (costs.wall_time(kernel.check, kernel, config, table.unpack(arguments)))
        end)
    end
    local own, plain = time(m[name]), time(m["plain_" .. name], side)
    local detail = costs.ms(own) .. " against " .. costs.ms(plain)
    report.at_most(3, name .. ", check on accessors over pointers", own / plain, detail)
end

compare("add", 1024)
compare("product", 192)
