/* counters.h: whether threads that no index tells apart repeat each other's work. They do not if
 * the kernel counts or draws its work with atomics, or if it has no output to repeat. */
#pragma once

#include "ptx/ptx.h"

/* `among_blocks` asks about threads of different blocks, which shared memory cannot tell apart.
 * The order of instructions is not followed. */
bool ptx_repeats_work(const PtxModule *module, const PtxFunction *entry, bool among_blocks);
