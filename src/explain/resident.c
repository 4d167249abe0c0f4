#include "explain/resident.h"

#include "device/emulator/block.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Block *block; /* NULL before it starts, and after it ends */
    bool has_ended;
    uint64_t arrivals; /* at grid.sync() */
    int call_lines[MOST_THREADS];
} Resident;

/* A block also gives way if it spins, since it may be waiting for another block's flag. */
static bool take_turn(Replay *replay, const Program *program, Resident *resident, uint64_t number,
                      Error *err)
{
    if (!resident->block) {
        resident->block = replay_new_block(replay, program, err);
        if (!resident->block)
            return false;
        resident->block->failed = !replay_start_block(replay, resident->block, number);
    }
    Block *block = replay->running = resident->block;
    replay->block = number;
    replay->has_arrived = false;
    memcpy(replay->call_lines, resident->call_lines, sizeof replay->call_lines);
    bool goes_on = !block->failed;
    while (goes_on && (goes_on = block_run(block, 1)) && !replay->has_arrived && !block->has_spun)
        ;
    memcpy(resident->call_lines, replay->call_lines, sizeof replay->call_lines);
    resident->arrivals += replay->has_arrived;
    if (block->failed) {
        *err = block->error;
        return false;
    }
    if (!goes_on) {
        block_free(block);
        resident->block = NULL;
        resident->has_ended = true;
    }
    return true;
}

static bool check_all_can_meet(const Replay *replay, const Resident *all, uint64_t count,
                               Error *err)
{
    uint64_t most = 0;
    for (uint64_t i = 0; i < count; i++)
        most = all[i].arrivals > most ? all[i].arrivals : most;
    const uint64_t *grid = replay->launch.geometry.grid;
    for (uint64_t i = 0; i < count; i++)
        if (all[i].has_ended && all[i].arrivals < most)
            return fail(err, ERROR_DIVERGENCE,
                        "block (%" PRIu64 ",%" PRIu64 ",%" PRIu64
                        ") ends without reaching a grid.sync() at which other blocks wait",
                        index_along(grid, i, 0), index_along(grid, i, 1), index_along(grid, i, 2));
    return true;
}

bool resident_run(Replay *replay, const Program *program, Error *err)
{
    uint64_t count = geometry_blocks(&replay->launch.geometry), left = count;
    Resident *all = memory_new(count, sizeof *all);
    bool ran = true;
    while (ran && left) {
        for (uint64_t number = 0; ran && number < count; number++) {
            if (all[number].has_ended)
                continue;
            ran = take_turn(replay, program, &all[number], number, err);
            left -= all[number].has_ended;
        }
        ran = ran && check_all_can_meet(replay, all, count, err);
    }
    for (uint64_t number = 0; number < count; number++)
        if (all[number].block)
            block_free(all[number].block);
    free(all);
    replay->block = count - 1;
    return ran;
}
