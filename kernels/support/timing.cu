/* What runs on the device just before a sample is timed. */
#include "gridsh_elements.cuh"

__device__ u64 now()
{
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

/* Keeps the device busy while the host queues the timer and the work, so that the host's delay
 * falls outside the measurement. Unlike waiting for a flag, this cannot deadlock. Launch: one
 * thread. */
__global__ void hold_stream(u64 nanoseconds)
{
    u64 end = now() + nanoseconds;
    while (now() < end)
        continue;
}

/* Pushes everything out of the L2 cache. It reads, since the lines of a write would still have to
 * go to memory while the sample is being timed. `filler` holds zeros, so the store never runs; it
 * only stops the compiler from dropping the loads. Launch: a thread for each uint4. */
__global__ void flush_cache(uint4 *filler, u64 count)
{
    u64 i = thread_x();
    if (i < count && filler[i].x + filler[i].y + filler[i].z + filler[i].w != 0)
        filler[i].x = 0;
}
