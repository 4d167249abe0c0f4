/* half and bfloat16 in memory, in pairs, across a warp and in atomics. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename Half, typename Pair>
__device__ long long exercise()
{
    __shared__ Half singles[64];
    __shared__ Pair total;
    int t = threadIdx.x;
    singles[t] = Half(t * 0.5f);
    if (t == 0)
        total = Pair(Half(0.0f), Half(1.0f));
    __syncthreads();

    Pair pair(singles[63 - t], Half(2.0f));
    pair = __hfma2(pair, Pair(Half(2.0f), Half(3.0f)), __shfl_xor_sync(~0u, pair, 1) - pair);
    Pair is_large = __hgt2(pair, Pair(Half(40.0f), Half(5.0f)));
    atomicAdd(&total, is_large);
    __syncthreads();
    return (int)(2 * (float)pair.x) + 1000 * (int)pair.y + 10000 * (int)total.x +
           1000000ll * (int)total.y;
}

__global__ void with_half(long long *out)
{
    out[threadIdx.x] = exercise<__half, __half2>();
}

__global__ void with_bfloat16(long long *out)
{
    out[threadIdx.x] = exercise<__nv_bfloat16, __nv_bfloat162>();
}
