/* order.cuh: which accesses are ordered before which, by barriers, __syncwarp, and fences with
 * atomics. An access is known by its thread and that thread's time. */
#pragma once

#include "runtime/findings.cuh"

constexpr u32 TIME_BITS = 20, LAST_TIME = (1 << TIME_BITS) - 1;

HELPER u32 block_in_wave()
{
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

HELPER u32 thread_in_wave()
{
    return block_in_wave() * padded_block_size() + thread_in_block();
}

HELPER RuntimeThread &thread_state(u32 place = thread_in_wave())
{
    return ((RuntimeThread *)gridsh_state.threads)[place];
}

HELPER RuntimeBlock &block_state(u32 place = block_in_wave())
{
    return ((RuntimeBlock *)gridsh_state.blocks)[place];
}

/* By lane: the time before which that lane's accesses are ordered before this thread's. */
HELPER u32 *lanes_known(u32 place = thread_in_wave())
{
    return (u32 *)gridsh_state.lanes_known + (u64)place * WARP;
}

/* The running thread. */
struct Self {
    u32 thread, first_of_block;
    u32 time, barrier_time, sync_time;

    __device__ __forceinline__ bool shares_block_with(u32 other) const
    {
        return other - first_of_block < padded_block_size();
    }
    __device__ __forceinline__ bool shares_warp_with(u32 other) const
    {
        return other / WARP == thread / WARP;
    }
};

HELPER Self find_self()
{
    u32 thread = thread_number();
    Self self = {thread, thread - thread_in_block(), 0, 0, 0};
    if (gridsh_state.threads) {
        const RuntimeThread &state = thread_state();
        self.time = state.time;
        self.barrier_time = state.barrier_time;
        self.sync_time = state.sync_time;
    }
    return self;
}

/* Whether this thread's block has looked at a flag or counter that a fence could stand behind.
 * Which one it was is not tracked, so relying on it is reported as unjudged. */
HELPER bool has_acquired()
{
    return gridsh_state.has_fences && fresh(block_state().has_acquired);
}

HELPER bool take_on_trust()
{
    finding_for(finding_key(FINDING_TRUSTED_FENCE, 0));
    return true;
}

/* A kernel with fences runs as one wave, so a thread's number is also its place. */
static __device__ __noinline__ bool gridsh_was_released(u32 thread, u32 time, u32 scope)
{
    const RuntimeBlock &block = block_state(thread / padded_block_size());
    bool released =
        time < fresh(thread_state(thread).released[scope]) || time < fresh(block.released[scope]);
    return released && take_on_trust();
}

HELPER bool is_ordered_before(u32 thread, u32 time, const Self &self)
{
    bool same_block = self.shares_block_with(thread);
    if (thread == self.thread || (same_block && time < self.barrier_time))
        return true;
    if (self.shares_warp_with(thread) && time < self.sync_time &&
        (time < thread_state().whole_warp_time || time < lanes_known()[thread % WARP]))
        return true;
    return has_acquired() &&
           gridsh_was_released(thread, time, same_block ? SCOPE_BLOCK : SCOPE_DEVICE);
}

/* Past the last time that the shadow can hold, order is no longer judged. */
HELPER u32 tick(u32 time)
{
    if (time + 1 >= LAST_TIME)
        finding_for(finding_key(FINDING_OUT_OF_TIME, 0));
    return min(time + 1, LAST_TIME);
}

/* The next barrier must come later than this, even if the thread exits before it. */
HELPER void advance_past(RuntimeThread &state, u32 time)
{
    state.time = tick(time);
    raise_to(block_state().latest_time[state.barriers % 2], state.time);
}

ENTRY_POINT void gridsh_before_barrier(u32 context)
{
    u32 number = thread_state().barriers;
    u64 generation = (u64)(number + 1) << 32;
    /* The line goes on top, so that the sites sort as the source does. */
    u32 site = __funnelshift_r(context, context, CONTEXT_LINE_BITS);
    raise_to<u64>(block_state().highest_site[number % 2], generation | site);
    raise_to<u64>(block_state().lowest_site[number % 2], generation | ~site);
}

/* Where threads waited at different barriers, those at the first and the last are reported, under
 * the same pair of lines. */
ENTRY_POINT void gridsh_after_barrier(u32 context)
{
    RuntimeThread &state = thread_state();
    const RuntimeBlock &block = block_state();
    u32 side = state.barriers++ % 2;
    state.time = tick(max(fresh(block.latest_time[side]), state.barrier_time));
    state.barrier_time = state.sync_time = state.time;

    u32 site = __funnelshift_r(context, context, CONTEXT_LINE_BITS);
    u32 highest = fresh(block.highest_site[side]), lowest = ~fresh(block.lowest_site[side]);
    if (highest != lowest && (site == highest || site == lowest)) {
        constexpr u32 TO_LINE = 32 - CONTEXT_LINE_BITS;
        u64 key =
            finding_key(FINDING_DIVERGENCE, lowest >> TO_LINE, site == highest, highest >> TO_LINE);
        gridsh_report(key, 0, 0, 0, 1);
    }
}

/* Stands in for __syncwarp. Between its two meetings the members pool what they know. */
ENTRY_POINT void gridsh_sync_warp(u32 members)
{
    u32 first_of_warp = thread_in_wave() / WARP * WARP, latest = 0;
    __syncwarp(members);
#pragma unroll 1
    for (u32 rest = members; rest; rest &= rest - 1) {
        u32 member = first_of_warp + __ffs(rest) - 1;
        latest = max(latest, fresh(thread_state(member).time));
#pragma unroll 1
        for (u32 others = ~members; others; others &= others - 1) {
            u32 lane = __ffs(others) - 1;
            lanes_known()[lane] = max(lanes_known()[lane], fresh(lanes_known(member)[lane]));
        }
    }
    __syncwarp(members);

    RuntimeThread &state = thread_state();
    advance_past(state, max(latest, state.time));
    state.sync_time = state.time;
    if (members == ~0u) {
        state.whole_warp_time = state.time;
        return;
    }
#pragma unroll 1
    for (u32 rest = members; rest; rest &= rest - 1)
        lanes_known()[__ffs(rest) - 1] = state.time;
}

ENTRY_POINT void gridsh_fence(u32 widest_scope)
{
    RuntimeThread &state = thread_state();
    advance_past(state, state.time);
    for (u32 scope = 0; scope <= widest_scope; scope++) {
        state.fence_time[scope] = state.time;
        raise_to(block_state().has_fenced[scope], 1u);
    }
}

/* A write after a fence releases what the thread did before the fence, and what its block did
 * before they last met. This has to be visible before that write is. */
static __device__ __noinline__ void gridsh_signal(u32 access)
{
    RuntimeThread &state = thread_state();
    RuntimeBlock &block = block_state();
    if (access & ACCESS_READS)
        raise_to(block.has_acquired, 1u);
    if (!(access & ACCESS_WRITES))
        return;
    for (u32 scope = 0; scope < RUNTIME_SCOPES; scope++) {
        state.released[scope] = state.fence_time[scope];
        if (fresh(block.has_fenced[scope]))
            raise_to(block.released[scope], state.sync_time);
    }
    __threadfence();
}
