/* platform.cuh: what the runtime's rules need from a GPU. The rules are the .h files beside this
 * one, which are both C and CUDA. src/device/emulator/native/platform.h gives the same names to the
 * emulator, which runs the rules as native code. */
#pragma once

#include "gridsh_elements.cuh"
#include "runtime/abi.h"

#define HELPER static __device__ __forceinline__
#define SLOW_PATH static __device__ __noinline__
/* Instrumented code calls these by name. */
#define ENTRY_POINT extern "C" __device__ __noinline__ __attribute__((used))
#define NOT_UNROLLED _Pragma("unroll 1")

#define STATE gridsh_state
#define POINTER(Type, address) ((Type *)__cvta_global_to_generic(address))

/* How many neighbouring elements of an array one thread does best to take. */
enum { ELEMENTS_IN_A_ROW = 4 };

extern "C" {
__device__ RuntimeState gridsh_state;
}

HELPER RuntimeRegion *region_numbered(u32 number)
{
    return POINTER(RuntimeRegion, STATE.regions) + number;
}

/* May give a value that another multiprocessor has since replaced. */
template <typename T>
HELPER T cached(const T &place)
{
    return place;
}

template <typename T>
HELPER void set_cached(T &place, T value)
{
    place = value;
}

/* Reads past this multiprocessor's cache. */
template <typename T>
HELPER T fresh(const T &place)
{
    return *(const volatile T *)&place;
}

template <typename T, typename Value>
HELPER void set_fresh(T &place, Value value)
{
    *(volatile T *)&place = value;
}

/* Returns what it found. */
template <typename T, typename Expected, typename Wanted>
HELPER T swap_if(T &place, Expected expected, Wanted wanted)
{
    return atomicCAS(&place, (T)expected, (T)wanted);
}

/* The same, and `cached`, for a word that only the running block uses. */
#define cached_in_block cached
#define swap_in_block_if swap_if

/* Returns what it found. */
template <typename T, typename Value>
HELPER T add_to(T &place, Value value)
{
    return atomicAdd(&place, (T)value);
}

/* Most callers have nothing to add, and a read costs less than an atomic. */
HELPER void raise_to(u64 &highest, u64 value)
{
    if (fresh(highest) < value)
        atomicMax(&highest, value);
}

HELPER void set_bits(u32 &place, u32 bits)
{
    if ((fresh(place) & bits) != bits)
        atomicOr(&place, bits);
}

HELPER void fence()
{
    __threadfence();
}

HELPER u32 thread_in_block()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

HELPER u32 along(uint3 triple, int axis)
{
    return axis == 0 ? triple.x : axis == 1 ? triple.y : triple.z;
}

HELPER u32 thread_index(int axis)
{
    return along(threadIdx, axis);
}

HELPER u32 block_extent(int axis)
{
    return along({blockDim.x, blockDim.y, blockDim.z}, axis);
}

HELPER u32 wave_index(int axis)
{
    return along(blockIdx, axis);
}

HELPER u32 wave_extent(int axis)
{
    return along({gridDim.x, gridDim.y, gridDim.z}, axis);
}

/* In a lockstep warp, a lane that waits for a lock would keep its holder from running. */
#if __CUDA_ARCH__ < 700 || defined(GRIDSH_LOCKSTEP)
#define LANE_BY_LANE                                     \
    NOT_UNROLLED for (u32 lanes = __activemask(); lanes; \
                      lanes &= lanes - 1) if (thread_in_block() % 32 == __ffs(lanes) - 1)
#else
#define LANE_BY_LANE
#endif

HELPER RuntimeMemory memory_at(u64 address)
{
    return __isLocal((void *)address)    ? MEMORY_LOCAL
           : __isShared((void *)address) ? MEMORY_SHARED
           : __isGlobal((void *)address) ? MEMORY_GLOBAL
                                         : MEMORY_NONE;
}

HELPER u64 generic_of_local(u64 address)
{
    return (u64)__cvta_local_to_generic(address);
}

HELPER u32 offset_in_shared(u64 address)
{
    constexpr u32 WITHIN_BLOCK = 0xffffff; /* the rest is the block's rank in its cluster */
    return __cvta_generic_to_shared((void *)address) & WITHIN_BLOCK;
}

HELPER u64 nanoseconds()
{
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* The caller must return at once. Barriers and shuffles allow for a thread that has left by `exit`;
 * a trap would take the whole context with it. */
HELPER void end_thread()
{
    asm volatile("exit;");
}

/* Stands in for __syncthreads. It is one routine because CUDA 13.0 assembles CUB's radix sort into
 * code that gives wrong results when each of its barriers is an unaligned one in place. */
ENTRY_POINT void gridsh_barrier()
{
    asm volatile("barrier.sync 0;" ::: "memory");
}
