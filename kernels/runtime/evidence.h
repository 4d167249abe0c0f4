/* evidence.h: what a second run gathers to explain the findings of the first: the other side of
 * each race, and how each access depends on the thread that makes it. */
#pragma once

#include "runtime/bounds.h"
#include "runtime/granule.h"

HELPER bool races_with(const RuntimeWatch *watch, const RuntimeRegion *region, u32 access)
{
    View view = view_of(region);
    Actor self = find_actor(&view);
    u32 apart = level_apart(&self, watch->thread - (thread_number() - self.thread));
    if (apart >= watch->levels ||
        (use_of(access, apart) | use_of(watch->access, apart)) != USE_ALONE)
        return false;
    if (apart == AMONG_BLOCKS)
        return region->memory != MEMORY_SHARED;
    return apart < level_cleared(&self, watch->epoch);
}

SLOW_PATH void gridsh_watch(u32 number, i64 offset, u32 access, u32 context)
{
    NOT_UNROLLED for (u32 index = 0; index < STATE.watch_count; index++)
    {
        const RuntimeWatch *watch = POINTER(const RuntimeWatch, STATE.watches) + index;
        bool overlaps =
            offset < watch->offset + watch->size && watch->offset < offset + size_of(access);
        if (watch->region == number && overlaps &&
            races_with(watch, region_numbered(number), access))
            gridsh_report(finding_key(FINDING_OTHER_SIDE, 0, number, index), offset, access,
                          race_detail(0, 0, line_of(context)), 1);
    }
}

/* The running block's place among the sampled ones, x fastest, and the number of sampled blocks. */
HELPER bool find_sampled_block(u32 *place, u32 *count)
{
    bool is_sampled = true;
    *place = 0;
    *count = 1;
    for (int axis = 0; axis < 3; axis++) {
        u32 extent = STATE.wave.grid[axis], index = block_index(axis);
        is_sampled &= index < RUNTIME_SAMPLED_BLOCKS - 1 || index == extent - 1;
        *place += *count * smaller(index, RUNTIME_SAMPLED_BLOCKS - 1);
        *count *= smaller(extent, RUNTIME_SAMPLED_BLOCKS);
    }
    return is_sampled;
}

SLOW_PATH void gridsh_trace(u32 region, i64 offset, u32 access, u32 context)
{
    RuntimeFinding *table = POINTER(RuntimeFinding, STATE.traces);
    u32 site = context >> CONTEXT_LINE_BITS & KEY_VARIANT_MASK;
    RuntimeFinding *trace =
        entry_for(table, RUNTIME_TRACE_SLOTS, finding_key(FINDING_TRACE, context, region, site));
    if (!trace)
        return;
    if (fresh(trace->access) != access)
        set_fresh(trace->access, access);
    widen(&trace->offsets, offset);
    for (int axis = 0; axis < 3; axis++)
        widen(&trace->threads[axis],
              (i64)block_index(axis) * block_extent(axis) + thread_index(axis));

    u32 place, count;
    if (!find_sampled_block(&place, &count))
        return;
    u64 row = (u64)(trace - table) * count + place;
    RuntimeSample *sample =
        POINTER(RuntimeSample, STATE.samples) + (row * padded_block_size() + thread_in_block());
    if (sample->count++ == 0)
        sample->first = offset;
    sample->last = offset;
}
