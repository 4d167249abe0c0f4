/* evidence.cuh: what a second run gathers to explain the findings of the first: the other side of
 * each race, and how each access depends on the thread that makes it. */
#pragma once

#include "runtime/bounds.cuh"
#include "runtime/order.cuh"

HELPER bool rivals(const RuntimeWatch &watch, const Self &self, bool is_shared)
{
    if (!self.shares_block_with(watch.thread))
        return !is_shared;
    if (self.shares_warp_with(watch.thread))
        return self.sync_time == fresh(watch.sync_time);
    return self.barrier_time == fresh(watch.barrier_time);
}

/* When the watched write happens is known only after a run, so a kernel that synchronises is
 * watched twice. */
static __device__ __noinline__ void gridsh_meet_watch(u32 number, i64 offset, u32 access,
                                                      u32 context)
{
    RuntimeWatch &watch = ((RuntimeWatch *)gridsh_state.watches)[number];
    Self self = find_self();
    if (self.thread == watch.thread && self.time == watch.time) {
        watch.barrier_time = self.barrier_time;
        watch.sync_time = self.sync_time;
    }
    bool is_shared = region_numbered(watch.region).memory == MEMORY_SHARED;
    if (self.thread != watch.thread && rivals(watch, self, is_shared))
        gridsh_report(finding_key(FINDING_RIVAL, 0, watch.region, number), offset, access,
                      context & CONTEXT_LINE_MASK, 1);
}

HELPER void watch(u32 region, i64 offset, u32 access, u32 context)
{
#pragma unroll 1
    for (u32 number = 0; number < gridsh_state.watch_count; number++) {
        const RuntimeWatch &watched = ((const RuntimeWatch *)gridsh_state.watches)[number];
        bool overlaps =
            offset < watched.offset + watched.size && watched.offset < offset + size_of(access);
        if (watched.region == region && overlaps)
            gridsh_meet_watch(number, offset, access, context);
    }
}

/* The running block's place among the sampled ones, x fastest, and how many of those there are. */
HELPER bool find_sampled_block(u32 &place, u32 &count)
{
    bool is_sampled = true;
    place = 0;
    count = 1;
    for (int axis = 0; axis < 3; axis++) {
        u32 extent = gridsh_state.wave.grid[axis], index = block_index(axis);
        is_sampled &= index < RUNTIME_SAMPLED_BLOCKS - 1 || index == extent - 1;
        place += count * min(index, RUNTIME_SAMPLED_BLOCKS - 1);
        count *= min(extent, RUNTIME_SAMPLED_BLOCKS);
    }
    return is_sampled;
}

HELPER void trace_access(u32 region, i64 offset, u32 access, u32 context)
{
    RuntimeFinding *table = (RuntimeFinding *)gridsh_state.traces;
    u64 key = finding_key(FINDING_TRACE, context, region, access >> ACCESS_SITE_SHIFT);
    RuntimeFinding *trace = entry_for(table, RUNTIME_TRACE_SLOTS, key);
    if (!trace)
        return;
    if (fresh(trace->access) != access)
        trace->access = access;
    widen(trace->offsets, offset);
    widen(trace->threads[0], (i64)block_index(0) * blockDim.x + threadIdx.x);
    widen(trace->threads[1], (i64)block_index(1) * blockDim.y + threadIdx.y);
    widen(trace->threads[2], (i64)block_index(2) * blockDim.z + threadIdx.z);

    u32 place, count;
    if (!find_sampled_block(place, count))
        return;
    u64 row = (u64)(trace - table) * count + place;
    RuntimeSample &sample =
        ((RuntimeSample *)gridsh_state.samples)[row * padded_block_size() + thread_in_block()];
    if (sample.count++ == 0)
        sample.first = offset;
    sample.last = offset;
}
