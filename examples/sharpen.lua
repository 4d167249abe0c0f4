-- From a wrong picture to the line: a filter that breaks no memory rule, but leaves a grid of seams.
-- usage: gridsh examples/sharpen.lua [OUT.png]

local SOURCE = [[
__global__ void sharpen(float *out, const float *in, int side)
{
    __shared__ float tile[16][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
    tile[ty][tx] = in[y * side + x];
    __syncthreads();

#if HAS_HALO
    float left = tx > 0 ? tile[ty][tx - 1] : x > 0 ? in[y * side + x - 1] : 0;
#else
    float left = tx > 0 ? tile[ty][tx - 1] : 0;
#endif
    out[y * side + x] = 2 * tile[ty][tx] - left;
}
]]

local SIDE = 64
local launch = { grid = { SIDE // 16, SIDE // 16 }, block = { 16, 16 } }
local wrong = gpu.kernel(SOURCE, { defines = { HAS_HALO = 0 } })
local right = gpu.kernel(SOURCE, { defines = { HAS_HALO = 1 } })
local picture, out = gpu.rand({ SIDE, SIDE }, { low = 0.5 }), gpu.empty { SIDE, SIDE }
local reference = gpu.empty_like(out)
right:launch(launch, reference, picture, SIDE)

wrong:launch(launch, out, picture, SIDE)
out:save(arg[1] or "seams.png", { zoom = 6 })

print("check says where the wrong elements lie:")
launch.expect = reference
print(wrong:check(launch, out, picture, SIDE))

print("\nwhy follows the first of them back to the inputs:")
local why = wrong:why(launch, out, picture, SIDE)
print(why)

print("\ntrace shows that thread, in which `left` is 0:")
launch.expect, launch.who = nil, { block = why.block, thread = why.thread }
print(wrong:trace(launch, out, picture, SIDE))
