// The kernels and variables that the messages of sender.c can name.
#include <cstdint>

__device__ int counts[8];
__managed__ int total;

__global__ void scale(float *out, const float *in, long long n)
{
    if (threadIdx.x < n)
        out[threadIdx.x] = 2 * in[threadIdx.x] + counts[0];
}

__global__ void sample(float **out, cudaTextureObject_t texture)
{
    out[0][threadIdx.x] = tex2D<float>(texture, threadIdx.x, total);
}

extern "C" void name_device_code(void (*define)(const char *, uint64_t))
{
    define("scale", (uint64_t)scale);
    define("sample", (uint64_t)sample);
    define("counts", (uint64_t)counts);
    define("total", (uint64_t)&total);
}
