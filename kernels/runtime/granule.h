/* granule.h: the rule for races, as the changes of one word of shadow.
 * Two threads are apart at one of three levels: in different blocks, warps or lanes. For each level
 * the word says how the granule has been used, and whether by several parties. A barrier clears the
 * levels of warps and lanes, and a __syncwarp that of lanes. An access is in conflict if another
 * party at some level has used the granule, unless all only read or all are atomic. */
#pragma once

#include "runtime/places.h"

enum { AMONG_BLOCKS, AMONG_WARPS, AMONG_LANES, LEVELS };
/* USE_ALONE stands for a plain write, and for any mixture of uses. */
enum { USE_NONE, USE_READ, USE_ATOMIC, USE_ALONE, USE_MASK = 3, BY_SEVERAL = 4, USE_BITS = 3 };

typedef struct {
    u32 uses;
    /* Threads that are apart from `thread` at one of the first so many levels are in no order with
     * the write that is kept, and with the first write that gave a value. 0 if there has been none.
     */
    u32 write_levels, set_levels;
    u32 is_atomic, has_several_writers;
    u32 user; /* within its block, the thread that the uses are counted from */
    u32 epoch, line;
    u32 thread; /* of the write that is kept, or else of the first access */
} Granule;

HELPER u32 take_field(u64 *word, u32 bits)
{
    u32 field = *word & ((1ULL << bits) - 1);
    *word >>= bits;
    return field;
}

HELPER Granule unpack_granule(u64 word, RuntimeLayout layout)
{
    Granule granule;
    granule.set_levels = take_field(&word, 2);
    granule.write_levels = take_field(&word, 2);
    granule.has_several_writers = take_field(&word, 1);
    granule.is_atomic = take_field(&word, 1);
    granule.uses = take_field(&word, LEVELS * USE_BITS);
    granule.user = take_field(&word, RUNTIME_USER_BITS);
    granule.epoch = take_field(&word, layout.epoch_bits);
    granule.line = take_field(&word, layout.line_bits);
    granule.thread = word;
    return granule;
}

HELPER u64 pack_granule(const Granule *granule, RuntimeLayout layout)
{
    u64 high = ((u64)granule->thread << layout.line_bits | granule->line) << layout.epoch_bits;
    u32 low = granule->user << LEVELS * USE_BITS | granule->uses;
    low = (low << 1 | granule->is_atomic) << 1 | granule->has_several_writers;
    low = (low << 2 | granule->write_levels) << 2 | granule->set_levels;
    return (high | granule->epoch) << RUNTIME_FIXED_BITS | low;
}

HELPER bool has_been_set(u64 word)
{
    return word & RUNTIME_SET_MASK;
}

/* The running thread, as a view numbers it. */
typedef struct {
    u32 thread, first_of_block, block_size;
    u32 epoch, warp_sync_bits;
} Actor;

HELPER Actor find_actor(const View *view)
{
    RuntimeLayout layout = view->region->layout;
    Actor self = {view->first_thread + thread_in_block(), view->first_thread, view->block_size, 0,
                  layout.warp_sync_bits};
    if (view->threads) {
        const RuntimeThread *state = &view->threads[thread_in_block()];
        u32 warp_syncs = state->warp_syncs & ((1U << layout.warp_sync_bits) - 1);
        self.epoch = (state->barriers << layout.warp_sync_bits | warp_syncs) &
                     ((1U << layout.epoch_bits) - 1);
    }
    return self;
}

/* The level at which a thread is apart from this one; LEVELS if they are the same. */
HELPER u32 level_apart(const Actor *self, u32 thread)
{
    if (thread - self->first_of_block >= self->block_size)
        return AMONG_BLOCKS;
    return (thread ^ self->thread) >= WARP ? AMONG_WARPS
           : thread != self->thread        ? AMONG_LANES
                                           : LEVELS;
}

/* The first level that has been cleared since this thread's warp was in `epoch`, or LEVELS. */
HELPER u32 level_cleared(const Actor *self, u32 epoch)
{
    u32 changed = epoch ^ self->epoch;
    return changed >> self->warp_sync_bits ? AMONG_WARPS : changed ? AMONG_LANES : LEVELS;
}

HELPER bool is_used_by_several(const Granule *granule, u32 level)
{
    return granule->uses >> level * USE_BITS & BY_SEVERAL;
}

/* Forgets what the barriers of the granule's own block have put in order since the last access. */
HELPER void catch_up(Granule *granule, const Actor *self)
{
    u32 level = level_cleared(self, granule->epoch);
    bool is_settled = is_used_by_several(granule, AMONG_BLOCKS) && granule->write_levels <= 1;
    bool has_other_warp =
        (granule->user ^ thread_in_block()) >= WARP || is_used_by_several(granule, AMONG_WARPS);
    if (level == LEVELS || is_settled || (level == AMONG_LANES && has_other_warp))
        return;
    granule->uses &= (1U << level * USE_BITS) - 1;
    granule->write_levels = smaller(granule->write_levels, level);
    granule->set_levels = smaller(granule->set_levels, level);
    granule->epoch = self->epoch;
}

/* An atomic whose scope is its block is no better than a plain access to other blocks. */
HELPER u32 use_of(u32 access, u32 level)
{
    if (access & ACCESS_ATOMIC && !(access & ACCESS_BLOCK_SCOPE && level == AMONG_BLOCKS))
        return USE_ATOMIC;
    return access & ACCESS_WRITES ? USE_ALONE : USE_READ;
}

/* Returns the level of the conflict, or LEVELS for none. `apart` is from the granule's user. */
HELPER u32 add_use(Granule *granule, u32 apart, u32 access)
{
    for (u32 level = 0; level < LEVELS; level++) {
        u32 shift = level * USE_BITS, own = use_of(access, level);
        u32 held = granule->uses >> shift & USE_MASK;
        granule->uses |= own << shift;
        if (held && (apart == level || is_used_by_several(granule, level))) {
            granule->uses |= BY_SEVERAL << shift;
            return (held | own) == USE_ALONE ? level : (u32)LEVELS;
        }
    }
    granule->user = thread_in_block();
    return LEVELS;
}

/* The granule keeps the last plain write. If there is none, it keeps the lowest thread's atomic. */
HELPER void add_write(Granule *granule, const Actor *self, u32 apart, u32 access, u32 line)
{
    bool is_atomic = access & ACCESS_ATOMIC, is_unordered = apart < granule->write_levels;
    if (granule->write_levels && apart != LEVELS)
        granule->has_several_writers = true;
    bool is_repeat = apart == LEVELS && granule->write_levels == LEVELS && !granule->is_atomic;
    bool yields = is_atomic && granule->write_levels &&
                  (!granule->is_atomic || (is_unordered && granule->thread < self->thread));
    if (!access_uses_value(access) && (!granule->set_levels || apart < granule->set_levels))
        granule->set_levels = LEVELS;
    if (is_repeat || yields)
        return;
    granule->write_levels = LEVELS;
    granule->is_atomic = is_atomic;
    granule->thread = self->thread;
    granule->epoch = self->epoch;
    granule->line = line;
}

/* What one access finds at one granule. */
typedef struct {
    Granule before, after; /* `before` has caught up with the barriers */
    u32 apart;             /* from the thread of `before` */
    u32 conflict;
} Visit;

HELPER Visit visit_granule(u64 word, RuntimeLayout layout, const Actor *self, u32 access, u32 line)
{
    Visit visit;
    visit.before = unpack_granule(word, layout);
    if (!word) {
        visit.before.thread = self->thread;
        visit.before.epoch = self->epoch;
    }
    visit.apart = level_apart(self, visit.before.thread);
    u32 from_user = AMONG_BLOCKS;
    if (visit.apart != AMONG_BLOCKS) {
        catch_up(&visit.before, self);
        from_user = level_apart(self, self->first_of_block + visit.before.user);
    }
    visit.after = visit.before;
    visit.conflict = add_use(&visit.after, from_user, access);
    if (access & ACCESS_WRITES)
        add_write(&visit.after, self, visit.apart, access, line);
    return visit;
}
