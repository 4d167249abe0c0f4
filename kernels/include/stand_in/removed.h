/* removed.h: what CUDA 12 and 13 took away, for whole programs that were written before. gridsh
 * includes it when the compiler complains of a name in one of the `supplies:` comments. */
#include <cuda_runtime.h>

#if CUDART_VERSION >= 13000
/* supplies: cudaThreadSynchronize cudaThreadExit cudaThreadSetLimit cudaThreadGetLimit
 * cudaThreadSetCacheConfig */
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetLimit cudaDeviceGetLimit
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig

#ifdef __cplusplus
/* supplies: clockRate memoryClockRate deviceOverlap kernelExecTimeoutEnabled computeMode */
struct cudaDevicePropOfOld : cudaDeviceProp {
    int clockRate, memoryClockRate, deviceOverlap, kernelExecTimeoutEnabled, computeMode;
};

static inline cudaError_t cudaGetDeviceProperties(cudaDevicePropOfOld *all, int device)
{
    cudaError_t status = cudaGetDeviceProperties(static_cast<cudaDeviceProp *>(all), device);
    if (status != cudaSuccess)
        return status;
    cudaDeviceGetAttribute(&all->clockRate, cudaDevAttrClockRate, device);
    cudaDeviceGetAttribute(&all->memoryClockRate, cudaDevAttrMemoryClockRate, device);
    cudaDeviceGetAttribute(&all->deviceOverlap, cudaDevAttrGpuOverlap, device);
    cudaDeviceGetAttribute(&all->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, device);
    return cudaDeviceGetAttribute(&all->computeMode, cudaDevAttrComputeMode, device);
}

#define cudaDeviceProp cudaDevicePropOfOld

/* supplies: cudaMemPrefetchAsync cudaMemAdvise cudaMemLocation */
static inline cudaError_t cudaMemPrefetchAsync(const void *, size_t, int, cudaStream_t = 0)
{
    return cudaSuccess; /* a hint, which gridsh's runtime does not need */
}

static inline cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, int)
{
    return cudaSuccess;
}
#endif
#endif

#if __CUDA_ARCH__ >= 700
/* These are functions, since the toolkit's headers declare the same names for other types.
 * supplies: __shfl __shfl_up __shfl_down __shfl_xor */
#define GRIDSH_SHUFFLE(name)                                                \
    template <typename T>                                                   \
    __device__ __forceinline__ auto name(T value, int lane, int width = 32) \
        ->decltype(name##_sync(0, value, lane))                             \
    {                                                                       \
        return name##_sync(__activemask(), value, lane, width);             \
    }
GRIDSH_SHUFFLE(__shfl)
GRIDSH_SHUFFLE(__shfl_up)
GRIDSH_SHUFFLE(__shfl_down)
GRIDSH_SHUFFLE(__shfl_xor)
#endif
