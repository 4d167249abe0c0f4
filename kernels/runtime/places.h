/* places.h: what check keeps for the running thread and its block, in the memory of the wave. */
#pragma once

#include "runtime/findings.h"

HELPER u32 block_in_wave(void)
{
    return (u32)STATE.first_place +
           (wave_index(2) * wave_extent(1) + wave_index(1)) * wave_extent(0) + wave_index(0);
}

/* Those of the running block. */
HELPER RuntimeThread *thread_states(void)
{
    return POINTER(RuntimeThread, STATE.threads) + (u64)block_in_wave() * padded_block_size();
}

HELPER RuntimeThread *thread_state(void)
{
    return thread_states() + thread_in_block();
}

HELPER RuntimeBlock *block_state(void)
{
    return POINTER(RuntimeBlock, STATE.blocks) + block_in_wave();
}

/* A region, and what the running block's accesses to it have in common. In the shadow of shared
 * memory, threads are numbered within their block. */
typedef struct {
    const RuntimeRegion *region;
    u64 *words;                   /* its shadow, if it has one */
    const RuntimeThread *threads; /* null where nothing synchronises */
    u32 first_thread, block_size;
} View;

/* Where the running block's part starts, in a shadow with an item for every 1 << `shift` bytes. */
HELPER u64 first_of_block(const RuntimeRegion *region, u32 shift)
{
    return region->memory == MEMORY_SHARED
               ? block_in_wave() * (u64)(u32)(((region->size - 1) >> shift) + 1)
               : 0;
}

HELPER View view_of(const RuntimeRegion *region)
{
    View view = {region, 0, 0, 0, padded_block_size()};
    if (region->granules)
        view.words = POINTER(u64, region->granules) + first_of_block(region, region->granule_shift);
    if (STATE.threads)
        view.threads = thread_states();
    if (region->memory != MEMORY_SHARED)
        view.first_thread = (u32)block_number() * view.block_size;
    return view;
}
