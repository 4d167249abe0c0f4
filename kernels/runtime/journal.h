/* journal.h: the record of a run in which flags, locks or barriers for part of a block may order
 * the accesses that the shadow found in conflict. src/race judges the record on the host.
 * An event takes its place in the journal before it happens, and a read of a flag notes afterwards
 * how long the journal has become. So a write that the read saw is always an earlier event. */
#pragma once

#include "runtime/bounds.h"
#include "runtime/places.h"

HELPER RuntimeJournal *journal_head(void)
{
    return POINTER(RuntimeJournal, STATE.journal);
}

HELPER RuntimeEvent *event_numbered(u32 number)
{
    return (RuntimeEvent *)(journal_head() + 1) + number;
}

/* The running thread's latest event, or null. */
HELPER RuntimeEvent *last_event(void)
{
    u32 number = thread_state()->last_event - 1;
    return number < STATE.journal_capacity ? event_numbered(number) : 0;
}

HELPER bool is_repeat_of(const RuntimeEvent *last, const RuntimeEvent *event)
{
    return last && last->kind == event->kind && last->offset == event->offset &&
           last->region == event->region && last->access == event->access &&
           last->line == event->line && last->barriers == event->barriers &&
           last->warp_syncs == event->warp_syncs;
}

/* A repeat is left out, so that a thread which spins on a flag fills no more than one event. */
SLOW_PATH void gridsh_record(u32 kind, u32 region, i64 offset, u32 access, u32 context)
{
    RuntimeThread *state = thread_state();
    RuntimeEvent event = {offset,
                          kind,
                          (u32)thread_number(),
                          region,
                          access,
                          line_of(context),
                          state->barriers,
                          state->warp_syncs,
                          0,
                          EFFECT_UNKNOWN,
                          0};
    if (is_repeat_of(last_event(), &event) && kind != EVENT_ARRIVE)
        return;
    state->last_event = 0;
    if (fresh(journal_head()->count) > STATE.journal_capacity)
        return;
    u32 number = add_to(journal_head()->count, 1);
    if (number >= STATE.journal_capacity)
        return;
    *event_numbered(number) = event;
    state->last_event = number + 1;
    set_bits(block_state()->has_events, 1);
    fence();
}

/* Until a block has an event, its fences and signals have nothing to pass on. */
HELPER bool may_pass_on(void)
{
    return fresh(block_state()->has_events);
}

/* A flag that is read by a volatile load is always a suspect, so other such loads are left out. */
HELPER void record_access(u32 region, i64 offset, u32 access, u32 context, bool is_suspect)
{
    bool may_signal = access & ACCESS_WRITES && access & (ACCESS_ATOMIC | ACCESS_VOLATILE);
    bool may_wait =
        access_may_acquire(access) && (access & ACCESS_ATOMIC || region < ORIGIN_FIRST_PARAM);
    if (is_suspect || may_wait || (may_signal && may_pass_on()))
        gridsh_record(is_suspect ? EVENT_SUSPECT : EVENT_ACCESS, region, offset, access, context);
}

/* The toolkit's shared memory starts with a word for each size of tile, from 64 threads up, in
 * which all the tiles of that size have their barriers. Each tile's part is a flag of its own. */
HELPER u64 place_in_reserved(u64 address)
{
    enum { TILE_SIZES = 5, SMALLEST_TILE_SHIFT = 6 };
    u32 offset = offset_in_shared(address) - (u32)base_of(ORIGIN_TRUSTED), word = offset / 4;
    u64 tile = word < TILE_SIZES ? thread_in_block() >> (SMALLEST_TILE_SHIFT + word) : 0;
    return tile << 32 | offset;
}

HELPER void access_outside_regions(u64 address, u32 access, u32 context)
{
    if (!STATE.journal)
        return;
    if (memory_at(address) == MEMORY_SHARED)
        record_access(ORIGIN_TRUSTED, place_in_reserved(address), access, context, false);
    else
        record_access(ORIGIN_UNKNOWN, address, access, context, false);
}

/* Called after each access that may acquire. */
ENTRY_POINT void gridsh_have_read(u32 access, u32 effect, u32 value)
{
    RuntimeEvent *event = STATE.journal ? last_event() : 0;
    if (!event || !access_may_acquire(event->access) || (event->access ^ access) & ACCESS_ATOMIC)
        return;
    fence();
    event->ended = fresh(journal_head()->count);
    event->effect = effect;
    event->value = value;
}

/* Called after each atomic or volatile access that only stores. */
ENTRY_POINT void gridsh_have_stored(u32 access, u32 value)
{
    RuntimeEvent *event = STATE.journal ? last_event() : 0;
    u32 kind = ACCESS_READS | ACCESS_WRITES | ACCESS_ATOMIC | ACCESS_VOLATILE | ACCESS_DISCARDED;
    if (!event || event->effect || (event->access ^ access) & kind)
        return;
    event->effect = EFFECT_STORES;
    event->value = value;
}

/* `how` has the FENCE_ flags. */
ENTRY_POINT void gridsh_fence(u32 how, u32 context)
{
    if (STATE.journal && may_pass_on())
        gridsh_record(EVENT_FENCE, 0, how, 0, context);
}
