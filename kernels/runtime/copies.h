/* copies.h: finds uses of shared memory that an asynchronous copy may still be writing. A thread
 * commits its copies in groups. A copy has landed for that thread once it has waited for the group,
 * for its warp at the next __syncwarp, and for its block at the next barrier. */
#pragma once

#include "runtime/bounds.h"
#include "runtime/granule.h"

enum { COPY_GROUP_BITS = 23, COPY_SYNC_BITS = 18 };

/* A thread's waits, among the syncs of its block or of its warp. Others read them while it runs on,
 * so they are kept in one word. */
typedef struct {
    u32 landed;  /* groups that it has waited for */
    u32 syncs;   /* that it had passed at its last wait */
    u32 settled; /* groups that it had waited for before the last of those */
} Waits;

HELPER Waits unpack_waits(u64 word)
{
    Waits waits;
    waits.landed = take_field(&word, COPY_GROUP_BITS);
    waits.settled = take_field(&word, COPY_GROUP_BITS);
    waits.syncs = word;
    return waits;
}

/* The groups that had been waited for before sync number `syncs`. */
HELPER u32 settled_by(Waits waits, u32 syncs)
{
    return waits.syncs == (syncs & ((1U << COPY_SYNC_BITS) - 1)) ? waits.settled : waits.landed;
}

HELPER u64 pack_waits(u32 landed, u32 syncs, u32 settled)
{
    return ((u64)syncs << COPY_GROUP_BITS | settled) << COPY_GROUP_BITS | landed;
}

ENTRY_POINT void gridsh_commit_copies(void)
{
    thread_state()->commits++;
}

/* The latest `left` groups may still be under way. */
ENTRY_POINT void gridsh_await_copies(u32 left)
{
    RuntimeThread *self = thread_state();
    Waits in_block = unpack_waits(fresh(self->block_waits));
    u32 landed = self->commits > in_block.landed + left ? self->commits - left : in_block.landed;
    u32 for_block = settled_by(in_block, self->barriers);
    u32 for_warp = settled_by(unpack_waits(fresh(self->warp_waits)), self->warp_syncs);
    set_fresh(self->warp_waits, pack_waits(landed, self->warp_syncs, for_warp));
    set_fresh(self->block_waits, pack_waits(landed, self->barriers, for_block));
}

/* Called before a meeting whose effect on copies is not followed. */
HELPER void announce_copies(void)
{
    RuntimeThread *self = thread_state();
    set_fresh(self->announced, (u64)unpack_waits(fresh(self->block_waits)).landed);
}

/* A granule's word describes the last copy to it. It is 0 if there has been none. */
HELPER u64 describe_copy(u32 context)
{
    u64 groups = thread_state()->commits + 1;
    return (groups << RUNTIME_USER_BITS | thread_in_block()) << CONTEXT_LINE_BITS |
           line_of(context);
}

/* Whether the shadow is about to find a race here, which no journal can clear. */
HELPER bool is_plain_race(const RuntimeRegion *region, i64 offset, u32 access)
{
    if (STATE.journal || STATE.other_orders)
        return false;
    View view = view_of(region);
    Actor self = find_actor(&view);
    u64 word = fresh(view.words[offset >> region->granule_shift]);
    return visit_granule(word, region->layout, &self, access, 0).conflict != LEVELS;
}

/* Returns the kind of finding for an access to the granule at `offset`, if it has one. */
HELPER u32 judge_use(u64 copy, const RuntimeRegion *region, i64 offset, u32 access)
{
    take_field(&copy, CONTEXT_LINE_BITS);
    u32 thread = take_field(&copy, RUNTIME_USER_BITS), groups = copy;
    const RuntimeThread *self = thread_state(), *copier = &thread_states()[thread];
    Waits waits = unpack_waits(fresh(copier->block_waits));
    bool is_in_warp = (thread ^ thread_in_block()) < WARP, has_waited = groups <= waits.landed;
    if (thread == thread_in_block() || (is_in_warp && !has_waited))
        return has_waited ? FINDING_NONE : FINDING_MISSING_WAIT;
    if (groups <= settled_by(waits, self->barriers) ||
        (is_in_warp &&
         groups <= settled_by(unpack_waits(fresh(copier->warp_waits)), self->warp_syncs)))
        return FINDING_NONE;

    bool may_have_met = groups <= fresh(copier->announced) &&
                        (is_in_warp || STATE.other_orders & ORDERS_BY_NAMED_BARRIERS);
    if (may_have_met || (has_waited && STATE.other_orders & ORDERS_BY_FLAGS))
        return FINDING_DOUBTFUL_WAIT;
    return is_plain_race(region, offset, access) ? FINDING_NONE : FINDING_MISSING_WAIT;
}

/* The detail of the finding is the copy's thread, above its line. A copy is itself a use, since two
 * that are under way together may land in either order. */
SLOW_PATH void gridsh_follow_copies(u32 number, i64 offset, u32 access, u32 context)
{
    /* A short copy has stored zeros over its whole target before it comes to these bytes. */
    if (access & ACCESS_ASYNC && size_of(access) == 1)
        return;
    const RuntimeRegion *region = region_numbered(number);
    u32 shift = region->granule_shift;
    u64 *words = POINTER(u64, region->copies) + first_of_block(region, shift), early = 0;
    NOT_UNROLLED for (i64 at = offset; at < offset + size_of(access); at += 1 << shift)
    {
        u64 copy = fresh(words[at >> shift]);
        u32 kind = copy && !early ? judge_use(copy, region, at, access) : (u32)FINDING_NONE;
        if (kind == FINDING_MISSING_WAIT)
            early = copy;
        if (kind == FINDING_DOUBTFUL_WAIT)
            finding_for(finding_key(kind, context, 0, 0));
        if (access & ACCESS_ASYNC)
            set_fresh(words[at >> shift], describe_copy(context));
    }
    if (early)
        gridsh_report(finding_key(FINDING_MISSING_WAIT, context, number, 0), offset, access,
                      take_field(&early, RUNTIME_USER_BITS + CONTEXT_LINE_BITS), 1);
}
