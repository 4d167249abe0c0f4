/* cooperative.h: launches of a kernel that syncs its grid, whose blocks must all run at once. */
#pragma once

#include "launch/call.h"
#include "ptx/expand.h"

/* How a launch that is within its limits is made. A kernel may hold a grid.sync() that it never
 * reaches, so a grid that is too large to be resident still runs, but not cooperatively. */
PtxGridMode cooperative_mode(const Call *call, const Geometry *geometry);

static inline bool call_is_cooperative(const Call *call, const Geometry *geometry)
{
    return call->kernel->usage.syncs_grid && cooperative_mode(call, geometry) == GRID_RESIDENT;
}

/* How many such blocks can be resident. The kernel is loaded, and the block within its limits. */
bool cooperative_most_blocks(Kernel *kernel, int threads, uint64_t shared_bytes, uint64_t *out,
                             Error *err);
/* Fails with ERROR_BAD_LAUNCH if the mode is GRID_TOO_LARGE. */
bool cooperative_check(const Call *call, const Geometry *geometry, Error *err);
/* Comes before the call runs in `loaded`. A launch that was stopped leaves the barrier half full.
 */
bool cooperative_reset_barrier(const Call *call, PtxGridMode mode, void *loaded, Error *err);
/* Comes after a raw launch. If its grid was too large, waits for it, and fails as cooperative_check
 * does if a thread reached grid.sync(). */
bool cooperative_confirm_raw(const Call *call, const Geometry *geometry, Error *err);
