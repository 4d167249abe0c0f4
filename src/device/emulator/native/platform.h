/* platform.h: what the rules in kernels/runtime need in order to run as native code, for one lane
 * at a time. kernels/runtime/platform.cuh says what each name is for.
 * The runtime's state and regions are the host's own copies, which no kernel can reach. */
#pragma once

#include "base/clock.h"
#include "device/emulator/machine.h"
#include "runtime/abi.h"

typedef uint8_t u8;
typedef uint32_t u32;
typedef int32_t i32;
typedef unsigned long long u64;
typedef long long i64;

static _Thread_local struct {
    RuntimeState *state;
    RuntimeRegion *regions;
    const Region *heap;
    u32 block[3], wave[3], index[3];
    u32 thread;
    u32 ended_lanes;
} running;

#define HELPER static inline __attribute__((always_inline))
#define SLOW_PATH static __attribute__((noinline))
#define ENTRY_POINT static inline __attribute__((unused))
#define NOT_UNROLLED
#define LANE_BY_LANE

enum { ELEMENTS_IN_A_ROW = 1024 };

#define STATE (*running.state)
#define POINTER(Type, address) \
    ((Type *)(running.heap[(address) >> OFFSET_BITS].base + (OFFSET_MASK & (address))))

HELPER RuntimeRegion *region_numbered(u32 number)
{
    return running.regions + (number < STATE.region_count ? number : ORIGIN_UNKNOWN);
}

#define fresh(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define set_fresh(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define cached fresh
#define cached_in_block(place) (place)
#define set_cached set_fresh
#define swap_if(place, expected, wanted) __sync_val_compare_and_swap(&(place), expected, wanted)
/* One worker runs the whole block, so the word cannot have changed. */
#define swap_in_block_if(place, expected, wanted) ((place) = (wanted), (expected))
#define add_to(place, value) __sync_fetch_and_add(&(place), value)
#define set_bits(place, bits) \
    ((void)(~fresh(place) & (bits) && __sync_fetch_and_or(&(place), bits)))
#define raise_to(highest, value) raise_word(&(highest), value)
#define fence() atomic_thread_fence(memory_order_acq_rel)

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin in swap_if writes through it */
HELPER void raise_word(volatile u64 *highest, u64 value)
{
    for (u64 held = fresh(*highest); held < value;)
        held = swap_if(*highest, held, value);
}

HELPER u32 thread_in_block(void)
{
    return running.thread;
}

HELPER u32 block_extent(int axis)
{
    return running.block[axis];
}

HELPER u32 thread_index(int axis)
{
    u32 index = running.thread;
    for (int lower = 0; lower < axis; lower++)
        index /= block_extent(lower);
    return index % block_extent(axis);
}

HELPER u32 wave_index(int axis)
{
    return running.index[axis];
}

HELPER u32 wave_extent(int axis)
{
    return running.wave[axis];
}

HELPER RuntimeMemory memory_at(u64 address)
{
    u64 window = address >> OFFSET_BITS;
    return window == REGION_LOCAL        ? MEMORY_LOCAL
           : window == REGION_SHARED     ? MEMORY_SHARED
           : window >= REGION_FIRST_FREE ? MEMORY_GLOBAL
                                         : MEMORY_NONE;
}

HELPER u64 generic_of_local(u64 address)
{
    return window_address(REGION_LOCAL) + address;
}

HELPER u32 offset_in_shared(u64 address)
{
    return (u32)address;
}

HELPER u64 nanoseconds(void)
{
    return (u64)(clock_seconds() * 1e9);
}

HELPER void end_thread(void)
{
    running.ended_lanes |= 1U << running.thread % WARP_SIZE;
}
