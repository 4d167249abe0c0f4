/* sync.h: barriers and __syncwarp. Those of a whole block or warp are only counted, and the counts
 * make a thread's epoch. Those of a part of one go into the journal. */
#pragma once

#include "runtime/copies.h"
#include "runtime/journal.h"

/* The line goes on top, so that the sites sort as the source does. */
HELPER u32 barrier_site(u32 context)
{
    return context >> CONTEXT_LINE_BITS | context << (32 - CONTEXT_LINE_BITS);
}

/* Threads that have the same context do the same here, so one of them may stand for all. */
HELPER void reach_barrier(u32 context)
{
    u32 number = thread_state()->barriers, site = barrier_site(context);
    u64 generation = (u64)(number + 1) << 32;
    raise_to(block_state()->highest_site[number % 2], generation | site);
    raise_to(block_state()->lowest_site[number % 2], generation | ~site);
}

/* Where threads waited at different barriers, those at the first and the last are reported, under
 * the same pair of lines. */
HELPER void pass_barrier(RuntimeThread *state, const RuntimeBlock *block, u32 context)
{
    u32 side = state->barriers++ % 2, site = barrier_site(context);
    state->warp_syncs = 0;
    if (state->barriers == STATE.most_barriers)
        note(FINDING_NEEDS_JOURNAL);

    u32 highest = cached_in_block(block->highest_site[side]),
        lowest = ~cached_in_block(block->lowest_site[side]);
    if (highest != lowest && (site == highest || site == lowest)) {
        enum { TO_LINE = 32 - CONTEXT_LINE_BITS };
        u64 key =
            finding_key(FINDING_DIVERGENCE, lowest >> TO_LINE, site == highest, highest >> TO_LINE);
        gridsh_report(key, 0, 0, 0, 1);
    }
}

HELPER void meet(u32 kind, u64 meeting, u32 threads, u32 context)
{
    if (STATE.journal)
        gridsh_record(kind, threads, meeting, 0, context);
    else
        note(FINDING_NEEDS_JOURNAL);
}

HELPER u32 launched_lanes(void)
{
    u32 first = thread_in_block() / WARP * WARP;
    u32 lanes = smaller(block_extent(0) * block_extent(1) * block_extent(2) - first, WARP);
    return ~0U >> (WARP - lanes);
}

HELPER bool is_whole_warp(u32 members)
{
    return !(launched_lanes() & ~members);
}

HELPER void report_meeting(MeetingFault fault, u32 asked, u64 detail, u32 context)
{
    gridsh_report(finding_key(FINDING_BAD_MEETING, context, 0, fault), asked, 0, detail, 1);
}

ENTRY_POINT void gridsh_outside_mask(u32 members, u32 context)
{
    report_meeting(MEETING_OUTSIDE_MASK, members, thread_in_block() % WARP, context);
    end_thread();
}

ENTRY_POINT void gridsh_bad_warp_call(u32 variant, u32 alike, u32 context)
{
    gridsh_report(finding_key(FINDING_BAD_MEETING, context, 0, variant), alike, 0, 0, 1);
    end_thread();
}

/* Called after each of the two barriers in grid.sync(). They do not wait for a thread that has
 * exited. Any other has by now counted the barrier before this one, so each thread looks at the
 * next. */
ENTRY_POINT void gridsh_in_grid_sync(u32 context)
{
    u32 next = (thread_in_block() + 1) % (block_extent(0) * block_extent(1) * block_extent(2));
    if (fresh(thread_states()[next].barriers) + 1 < thread_state()->barriers)
        report_meeting(MEETING_PART_OF_GRID, next, 0, context);
}

/* Lanes of a mask that did not come. They may have exited, which is no fault. */
ENTRY_POINT void gridsh_missed_lanes(u32 missed, u32 context)
{
    if (missed & launched_lanes())
        finding_for(finding_key(FINDING_MISSED_LANES, context, 0, 0));
}

ENTRY_POINT void gridsh_before_warp_sync(u32 members, u32 context)
{
    if (!is_whole_warp(members) || STATE.other_orders & ORDERS_BY_NAMED_BARRIERS)
        announce_copies();
    if (!is_whole_warp(members))
        meet(EVENT_ARRIVE, members, 0, context);
}

ENTRY_POINT void gridsh_after_warp_sync(u32 members, u32 context)
{
    if (!is_whole_warp(members))
        meet(EVENT_LEAVE, members, 0, context);
    else if (++thread_state()->warp_syncs == STATE.most_warp_syncs)
        note(FINDING_NEEDS_JOURNAL);
}

/* `kind` is EVENT_ARRIVE or EVENT_LEAVE. A thread ends instead of waiting for a count that cannot
 * be. */
ENTRY_POINT void gridsh_named_barrier(u32 kind, u32 name, u32 threads, u32 context)
{
    if (threads <= padded_block_size() && threads % WARP == 0) {
        announce_copies();
        meet(kind, MEETING_OF_WARPS | name, threads, context);
        return;
    }
    report_meeting(MEETING_BARRIER_COUNT, threads, 0, context);
    end_thread();
}
