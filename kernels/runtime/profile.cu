/* profile: the runtime of k:profile. The lanes that make an access together work out what it costs
 * the memory system, and the first of them adds that to the counters. */
#include "runtime/platform.cuh"

#include "runtime/unshadowed.cuh"

constexpr u32 SECTOR_BYTES = 32, BANK_BYTES = 4, BANKS = 32;

HELPER u32 lanes_below()
{
    return (1u << thread_in_block() % WARP) - 1;
}

HELPER bool is_first_of(u32 lanes)
{
    return !(lanes & lanes_below());
}

/* The members of `lanes` that have the same value as this lane. */
HELPER u32 lanes_alike(u32 lanes, u64 value)
{
#if __CUDA_ARCH__ >= 700 && !defined(GRIDSH_LOCKSTEP)
    return __match_any_sync(lanes, value);
#else
    u32 alike = 0;
    for (u32 rest = lanes; rest; rest &= rest - 1)
        alike |= __shfl_sync(lanes, value, __ffs(rest) - 1) == value ? rest & -rest : 0;
    return alike;
#endif
}

/* The first lane with each value. */
HELPER u32 distinct_lanes(u32 lanes, u64 value)
{
    return __ballot_sync(lanes, is_first_of(lanes_alike(lanes, value)));
}

/* Blocks count in different copies, since atomics on one address wait for each other. */
HELPER u32 counter_copy()
{
    return block_number() % RUNTIME_COUNTER_COPIES;
}

/* Shared memory serves 128 bytes at a time, so it takes a warp's wide accesses in halves or
 * quarters; twice as many lanes go together if they read in pairs. */
HELPER u32 lanes_served_together(u32 lanes, u64 address, u32 width)
{
    if (width <= BANK_BYTES)
        return WARP;
    u32 lane = thread_in_block() % WARP, others = lanes & ~lanes_alike(lanes, address);
    bool pairs_with_next = __all_sync(lanes, !(others >> (lane ^ 1) & 1));
    bool pairs_across = __all_sync(lanes, !(others >> (lane ^ 2) & 1));
    return BANKS * BANK_BYTES / width * (pairs_with_next || pairs_across ? 2 : 1);
}

struct Cost {
    u32 taken, fewest;
};

/* Different words of one bank take a turn each. */
HELPER Cost shared_turns(u32 lanes, u64 address, u32 width)
{
    u32 unit = max(width, BANK_BYTES);
    u32 group = thread_in_block() % WARP / lanes_served_together(lanes, address, width);
    u64 word = address / unit, in_group = (u64)group << 56;
    u32 askers = distinct_lanes(lanes, in_group | word);
    Cost cost = {0, (u32)__popc(distinct_lanes(lanes, group))};
    if (askers >> thread_in_block() % WARP & 1) {
        u32 same_bank = lanes_alike(askers, in_group | word % (BANKS * BANK_BYTES / unit));
        cost.taken = __popc(distinct_lanes(askers, in_group | __popc(same_bank & lanes_below())));
    }
    return cost;
}

HELPER void count_traffic(u32 number, u64 address, u32 access, u32 context)
{
    u32 lanes = lanes_alike(__activemask(), (u64)access << 32 | number);
    u32 width = 1u << alignment_shift(access);
    u32 needed = __popc(distinct_lanes(lanes, address)) * width;
    Cost cost = {0, 0};
    if (region_numbered(number)->memory == MEMORY_SHARED)
        cost = shared_turns(lanes, address, width);
    else if (region_numbered(number)->memory == MEMORY_GLOBAL)
        cost = {(u32)__popc(distinct_lanes(lanes, address / SECTOR_BYTES)),
                (needed + SECTOR_BYTES - 1) / SECTOR_BYTES};

    u32 first = lanes & -lanes, second = lanes & first << 1;
    i64 distance = __shfl_sync(lanes, address, __ffs(second ? second : first) - 1) - address;
    if (!is_first_of(lanes))
        return;
    u32 kind = access & (ACCESS_READS | ACCESS_WRITES | ACCESS_ATOMIC);
    RuntimeFinding *entry = finding_for(finding_key(FINDING_TRAFFIC, context, number, kind));
    if (!entry)
        return;
    if (!entry->access)
        entry->access = access;
    if (second && cost.taken > cost.fewest)
        widen(&entry->offsets, distance);

    u32 slot = entry - (RuntimeFinding *)gridsh_state.findings;
    RuntimeTraffic &traffic =
        ((RuntimeTraffic *)gridsh_state.traffic)[counter_copy() * RUNTIME_FINDING_SLOTS + slot];
    atomicAdd(&traffic.requests, 1);
    atomicAdd(&traffic.asked_bytes, __popc(lanes) * width);
    atomicAdd(&traffic.needed_bytes, needed);
    atomicAdd(&traffic.taken, cost.taken);
    atomicAdd(&traffic.fewest, cost.fewest);
}

ENTRY_POINT u32 gridsh_access(u32 number, i64 offset, u64 address, u32 access, u32 context)
{
    count_traffic(number, address, access, context);
    bool inside = is_inside(region_numbered(number), offset, access);
    return is_sound(inside, number, offset, address, access, context);
}

/* Called on entering each basic block. Lanes that call from different places can meet in here. */
ENTRY_POINT void gridsh_visit(u32 basic_block)
{
    u32 lanes = lanes_alike(__activemask(), basic_block);
    if (!is_first_of(lanes))
        return;
    RuntimeVisits &visits =
        ((RuntimeVisits *)
             gridsh_state.visits)[basic_block * RUNTIME_COUNTER_COPIES + counter_copy()];
    atomicAdd(&visits.warps, 1);
    atomicAdd(&visits.lanes, __popc(lanes));
}
