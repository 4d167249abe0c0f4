/* What CUDA has removed, beside the toolkit's headers that have the same names for other things. */
#include <cstdio>
#include <cuda/std/functional>
#include <cuda_fp16.h>

__global__ void poll(int *out)
{
    int below = __shfl_down((int)threadIdx.x, 3), votes = __ballot(threadIdx.x < 4);
    int is_split = __any(threadIdx.x == 9) && !__all(threadIdx.x == 9);
    if (threadIdx.x == 0)
        *out = 1000 * is_split + 100 * below + votes;
}

int main()
{
    int *out;
    cudaMallocManaged(&out, sizeof *out);
    poll<<<1, 32>>>(out);
    cudaThreadSynchronize();
    printf("%d\n", *out);
}
