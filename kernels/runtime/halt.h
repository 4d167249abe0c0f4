/* halt.cuh: ending threads early. They leave by `exit`, which barriers and shuffles allow for;
 * a trap would take the whole context with it. */
#pragma once

#include "runtime/bounds.cuh"

constexpr u64 NANOSECONDS_BETWEEN_POLLS = 1000000;

HELPER void halt(RuntimeFindingKind kind, u32 context, u64 detail_address = 0)
{
    gridsh_report(finding_key(kind, context), detail_address, 0, 0, 1);
    asm volatile("exit;");
}

ENTRY_POINT void gridsh_halt(u32 kind, u32 context)
{
    halt((RuntimeFindingKind)kind, context);
}

/* Stands in for __syncthreads. It is one routine because CUDA 13.0 assembles CUB's radix sort into
 * code that gives wrong results when each of its barriers is an unaligned one in place. */
ENTRY_POINT void gridsh_barrier()
{
    asm volatile("barrier.sync 0;" ::: "memory");
}

/* Stands in for __assertfail. */
ENTRY_POINT void gridsh_assert_failed(const char *condition, const char *, u32, const char *, u64,
                                      u32 context)
{
    halt(FINDING_ASSERT, context, (u64)condition);
}

/* Stands in for vprintf where a kernel is run several times over. */
ENTRY_POINT int gridsh_print_nothing(const char *, void *)
{
    return 0;
}

/* The host's flag lies across the bus, so it is read about once a millisecond and passed on. */
HELPER bool must_stop()
{
    if (fresh(gridsh_state.stopped))
        return true;
    u64 now, due = fresh(gridsh_state.next_poll);
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    if (now < due ||
        atomicCAS(&gridsh_state.next_poll, due, now + NANOSECONDS_BETWEEN_POLLS) != due)
        return false;
    if (!fresh(((RuntimeMailbox *)gridsh_state.mailbox)->stop))
        return false;
    atomicExch(&gridsh_state.stopped, 1);
    return true;
}

/* Called now and then from every loop. */
ENTRY_POINT void gridsh_poll(u32 context)
{
    if (must_stop())
        halt(FINDING_STOPPED, context);
}

/* Called on entering a recursive function, with an address in its frame. */
ENTRY_POINT void gridsh_descend(u64 frame, u32 context)
{
    if (distance_from_kernel_frame(frame) > gridsh_state.stack_reach)
        halt(FINDING_STACK_OVERFLOW, context);
    if (must_stop())
        halt(FINDING_STOPPED, context);
}
