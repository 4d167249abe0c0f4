// usage: callers CASE. Each kernel reads past its array inside a function that it calls.
#include <cuda/std/functional>
#include <string.h>

__device__ float at(const float *a, int i)
{
    return a[i]; // here: at
}

__forceinline__ __device__ float pair(const float *a, int i)
{
    float own = at(a, i);      // here: own
    return own + at(a, i + 1); // here: next
}

__noinline__ __device__ float apart(const float *a, int i)
{
    return a[i + 1]; // here: apart
}

__device__ float descend(const float *a, int depth)
{
    if (depth < 2)
        return a[32 + depth];                             // here: bottom
    return descend(a, depth - 1) * descend(a, depth - 2); // here: descend
}

__global__ void inlined(float *out, const float *a)
{
    out[threadIdx.x] = pair(a, threadIdx.x); // here: inlined
}

__global__ void called(float *out, const float *a)
{
    out[threadIdx.x] = apart(a, threadIdx.x); // here: called
}

__global__ void recursive(float *out, const float *a)
{
    out[threadIdx.x] = descend(a, threadIdx.x % 4); // here: recursive
}

__global__ void through_header(float *out, const float *a)
{
    out[threadIdx.x] = cuda::std::invoke(at, a, threadIdx.x + 1); // here: through_header
}

__global__ void dropped(float *out, const float *a)
{
    at(a, threadIdx.x + 1);                // here: dropped
    out[threadIdx.x] = at(a, threadIdx.x); // here: kept
}

int main(int argc, char **argv)
{
    float *a, *out, result[32];
    cudaMalloc(&a, sizeof result);
    cudaMalloc(&out, sizeof result);
    cudaMemset(a, 0, sizeof result);
    auto kernel = !strcmp(argv[1], "inlined")     ? inlined
                  : !strcmp(argv[1], "called")    ? called
                  : !strcmp(argv[1], "recursive") ? recursive
                  : !strcmp(argv[1], "dropped")   ? dropped
                                                  : through_header;
    kernel<<<1, 32>>>(out, a);
    cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
}
