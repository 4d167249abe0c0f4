/* check: the runtime of k:check on a GPU. */
#include "runtime/platform.cuh"

#include "runtime/check.h"

/* A function whose address is taken saves the registers that it uses. Otherwise the assembler
 * spills the kernel's own variables, on its usual path, to make room for these rare calls. */
#define CALLED_RARELY(function)                                                         \
    extern "C" {                                                                        \
    __device__ __attribute__((used)) decltype(&function) function##_address = function; \
    }
CALLED_RARELY(gridsh_access)
CALLED_RARELY(gridsh_bad_index)
CALLED_RARELY(gridsh_bad_index_via)
CALLED_RARELY(gridsh_bad_tile)
CALLED_RARELY(gridsh_bad_warp_call)
CALLED_RARELY(gridsh_use_unset)
CALLED_RARELY(gridsh_outside_mask)
CALLED_RARELY(gridsh_missed_lanes)
CALLED_RARELY(gridsh_halt)
CALLED_RARELY(gridsh_poll)
CALLED_RARELY(gridsh_report)

ENTRY_POINT void gridsh_before_barrier(u32 context)
{
    u32 lanes = __activemask(), first = __ffs(lanes) - 1;
    if (__shfl_sync(lanes, context, first) != context || thread_in_block() % WARP == first)
        reach_barrier(context);
}

ENTRY_POINT void gridsh_after_barrier(u32 context)
{
    pass_barrier(thread_state(), block_state(), context);
}

extern "C" __global__ void gridsh_summarise(u64 array, u64 coverage, u64 totals, u64 size)
{
    summarise(array, coverage, totals, size);
}
