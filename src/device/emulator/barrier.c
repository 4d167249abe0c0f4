/* barrier.c: a block's barriers. As on Volta and later GPUs, lanes arrive one by one, at any
 * instruction that names the barrier, and those that have exited are not waited for. */
#include "device/emulator/machine.h"

#include <string.h>

static unsigned uniform_input(const Warp *warp, Group group, int input)
{
    const uint32_t *values = warp_row(warp, group.at->in[input]);
    return values[first_lane(group.lanes)];
}

static unsigned barrier_number(const Warp *warp, Group group)
{
    return uniform_input(warp, group, 0) % BARRIER_COUNT;
}

const Step *step_barrier(Warp *warp, const Step *step)
{
    Group group = {step, warp->active};
    unsigned number = barrier_number(warp, group);
    Barrier *barrier = &warp->block->barriers[number];
    warp->has_met = true;
    warp->block->barriers_in_use |= 1U << number;
    barrier->arrived[warp->index] |= warp->active;
    barrier->expected_threads = uniform_input(warp, group, 1);

    if (step->variant == BARRIER_ARRIVE)
        return step + 1;
    if (step->variant != BARRIER_SYNC) {
        barrier->votes += (unsigned)__builtin_popcount(warp->active);
        uint32_t in_favour = warp_predicate(warp, step->in[2]) & warp->active;
        barrier->votes_for += (unsigned)__builtin_popcount(in_favour);
    }
    return warp_park(warp, &warp->at_barrier, step);
}

static bool is_complete(const Block *block, const Barrier *barrier)
{
    unsigned whole_warps = 0;
    bool anyone_missing = false;
    for (int i = 0; i < block->warp_count; i++) {
        bool missing = (block->warps[i].live & ~barrier->arrived[i]) != 0;
        whole_warps += barrier->arrived[i] && !missing;
        anyone_missing |= missing;
    }
    unsigned expected = barrier->expected_threads;
    return !anyone_missing || (expected && whole_warps * WARP_SIZE >= expected);
}

static void deliver_votes(Warp *warp, Group group, const Barrier *barrier)
{
    const Step *step = group.at;
    if (step->variant == BARRIER_COUNT_VOTES) {
        uint32_t *counts = warp_row(warp, step->out[0]);
        FOR_EACH_LANE_IN (lane, group.lanes)
            counts[lane] = barrier->votes_for;
    } else if (step->variant != BARRIER_SYNC) {
        unsigned needed = step->variant == BARRIER_ALL ? barrier->votes : 1;
        uint32_t carried = barrier->votes_for >= needed ? ALL_LANES : 0;
        warp_set_predicate(warp, step->out[0], group.lanes, carried);
    }
}

static void release_warp(Warp *warp, unsigned number)
{
    Groups *waiting = &warp->at_barrier;
    int kept = 0;
    for (int i = 0; i < waiting->count; i++) {
        Group group = waiting->items[i];
        if (barrier_number(warp, group) != number) {
            waiting->items[kept++] = group;
            continue;
        }
        deliver_votes(warp, group, &warp->block->barriers[number]);
        warp_make_ready(warp, group.at + 1, group.lanes);
    }
    waiting->count = kept;
}

void block_release_barriers(Block *block)
{
    FOR_EACH_LANE_IN (number, block->barriers_in_use) {
        Barrier *barrier = &block->barriers[number];
        if (!is_complete(block, barrier))
            continue;
        for (int i = 0; i < block->warp_count; i++)
            release_warp(&block->warps[i], number);
        memset(barrier, 0, sizeof *barrier);
        block->barriers_in_use &= ~(1U << number);
    }
}
