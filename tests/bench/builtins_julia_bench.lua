-- gpu.julia against a plain kernel at its best block size.
local peers = require "peers"
local report = require "report"

if not report.has_gpu() then
    return
end

local SIDE = 8192

-- It has the advantage of constants where gpu.julia has arguments.
local plain = gpu.kernel [[
__global__ void plain(uchar4 *image, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float re = 1.5f * (width / 2.0f - x) / (width / 2.0f);
    float im = 1.5f * (height / 2.0f - y) / (height / 2.0f);
    int step = 0;
    for (; step < 200; step++) {
        float next = __fadd_rn(__fsub_rn(__fmul_rn(re, re), __fmul_rn(im, im)), -0.8f);
        im = __fmaf_rn(2, __fmul_rn(re, im), 0.156f);
        re = next;
        if (__fadd_rn(__fmul_rn(re, re), __fmul_rn(im, im)) > 1000)
            break;
    }
    image[y * width + x] = make_uchar4(step == 200 ? 255 : 0, 0, 0, 255);
}
]]

local expected <close> = gpu.full({ SIDE, SIDE, 4 }, 1, "u8")
local image <close> = gpu.full({ SIDE, SIDE, 4 }, 2, "u8")

local best, best_block = math.huge, nil
for _, threads in ipairs { 64, 128, 256, 512 } do
    for _, across in ipairs { 4, 8, 16, 32 } do
        local config = { block = { across, threads // across }, over = expected }
        local milliseconds = peers.time(function()
            plain:launch(config, expected, SIDE, SIDE)
        end)
        if milliseconds < best then
            best, best_block = milliseconds, table.concat(config.block, " x ")
        end
    end
end

local milliseconds = peers.time(function()
    gpu.julia(image)
end)
assert(gpu.allclose(image, expected, { rtol = 0, atol = 0 }), "the pixels differ")
report.at_least(
    1.5,
    "julia, 8192 x 8192, times faster than plain",
    best / milliseconds,
    ("%.3f ms against %.3f ms in blocks of %s"):format(milliseconds, best, best_block)
)
