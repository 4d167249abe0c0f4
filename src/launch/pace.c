#include "launch/pace.h"

#include <math.h>
#include <string.h>

/* A wave cannot be paused, and cheap blocks say nothing of the blocks after them. So a wave aims at
 * a small share of the limit, grows by steps, and never fills the card more than a few times. */
#define TARGET_SHARE (1.0 / 32)
enum { MOST_GROWTH = 4, MOST_FILLS = 16 };

static bool count_resident_blocks(Harness *harness, const Geometry *geometry, uint64_t *out,
                                  Error *err)
{
    Backend *device = harness_context(harness)->device;
    int each = 1; /* a core of the emulator runs one block at a time */
    if (!device->info.is_emulator &&
        !device->occupancy(device, &harness->device_kernel, (int)geometry_threads(geometry),
                           geometry->shared_bytes, &each, err))
        return false;
    *out = (uint64_t)device->info.multiprocessors * (uint64_t)(each ? each : 1);
    return true;
}

bool pace_start(Pace *pace, Harness *harness, const Geometry *geometry, uint64_t most_blocks,
                Error *err)
{
    double limit = harness_context(harness)->device->info.watchdog_seconds;
    *pace = (Pace){most_blocks, most_blocks, most_blocks, TARGET_SHARE * limit};
    /* A wave's edge must not cut through a cluster of blocks. */
    if (limit == 0 || strstr(harness->ptx->text, ".reqnctapercluster"))
        return true;

    /* Blocks that the card holds together may wait for each other, so they share a wave. */
    uint64_t resident;
    if (!count_resident_blocks(harness, geometry, &resident, err))
        return false;
    if (resident < most_blocks)
        pace->blocks = pace->fewest = resident;
    if (MOST_FILLS * resident < most_blocks)
        pace->most = MOST_FILLS * resident;
    return true;
}

void pace_adjust(Pace *pace, uint64_t blocks, double seconds)
{
    double wanted = (double)(MOST_GROWTH * pace->blocks);
    if (seconds > 0)
        wanted = fmin(wanted, (double)blocks * pace->target_seconds / seconds);
    pace->blocks = (uint64_t)fmax((double)pace->fewest, fmin(wanted, (double)pace->most));
}
