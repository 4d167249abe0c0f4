/* direction.h: along which thread index a kernel's accesses to global memory are contiguous. */
#pragma once

#include "ptx/ptx.h"

/* Each is indexed by axis: x or y. It counts the accesses that are contiguous along that axis, and
 * that jump along the other. */
typedef struct {
    unsigned loads[2], stores[2];
    bool loads_any;
} PtxDirections;

/* A hint and no more: only the kernel's own body is read, in one pass. */
PtxDirections ptx_directions(const PtxModule *module, const PtxFunction *entry);
