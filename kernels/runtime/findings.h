/* findings.h: who the running thread is, and the table in which it leaves what it finds. */
#pragma once

enum { WARP = 32 };

HELPER void widen(RuntimeRange *range, i64 value)
{
    raise_to(range->highest, value ^ RUNTIME_BIAS);
    raise_to(range->lowest, ~(value ^ RUNTIME_BIAS));
}

HELPER u32 smaller(u32 a, u32 b)
{
    return a < b ? a : b;
}

HELPER u32 padded_block_size(void)
{
    return (block_extent(0) * block_extent(1) * block_extent(2) + WARP - 1) / WARP * WARP;
}

HELPER u32 block_index(int axis)
{
    return STATE.wave.first_block[axis] + wave_index(axis);
}

HELPER u64 block_number(void)
{
    const u32 *grid = STATE.wave.grid;
    return ((u64)block_index(2) * grid[1] + block_index(1)) * grid[0] + block_index(0);
}

HELPER u64 thread_number(void)
{
    return block_number() * padded_block_size() + thread_in_block();
}

HELPER u32 line_of(u32 context)
{
    return context & CONTEXT_LINE_MASK;
}

HELPER u64 finding_key(u32 kind, u32 context, u32 region, u32 variant)
{
    return (u64)kind << KEY_KIND_SHIFT | (u64)line_of(context) << KEY_LINE_SHIFT |
           (u64)variant << KEY_VARIANT_SHIFT | region;
}

HELPER u32 hash_of(u64 key)
{
    return key * 0x9e3779b97f4a7c15 >> 40;
}

SLOW_PATH RuntimeFinding *gridsh_probe_for(RuntimeFinding *table, u32 slots, u64 key)
{
    NOT_UNROLLED for (u32 probe = 0; probe < slots; probe++)
    {
        RuntimeFinding *entry = &table[(hash_of(key) + probe) & (slots - 1)];
        u64 held = fresh(entry->key);
        if (!held) {
            held = swap_if(entry->key, 0, key);
            if (!held)
                set_fresh(POINTER(RuntimeMailbox, STATE.mailbox)->has_findings, 1);
        }
        if (!held || held == key)
            return entry;
    }
    return 0;
}

/* The entry for a key, made if it is new; null if the table is full. */
HELPER RuntimeFinding *entry_for(RuntimeFinding *table, u32 slots, u64 key)
{
    RuntimeFinding *likely = &table[hash_of(key) & (slots - 1)];
    return cached(likely->key) == key ? likely : gridsh_probe_for(table, slots, key);
}

HELPER RuntimeFinding *finding_for(u64 key)
{
    return entry_for(POINTER(RuntimeFinding, STATE.findings), RUNTIME_FINDING_SLOTS, key);
}

/* Tells the host that something has happened at least once. */
HELPER void note(RuntimeFindingKind kind)
{
    finding_for(finding_key(kind, 0, 0, 0));
}

HELPER void count_finding(u64 key, int change)
{
    RuntimeFinding *finding = finding_for(key);
    if (finding)
        add_to(finding->count, (i64)change);
}

typedef struct {
    u64 thread;
    i64 offset;
    u32 access;
    u64 detail;
} Example;

HELPER bool is_better(const RuntimeFinding *kept, Example example, bool by_offset)
{
    u64 rank = ~example.thread;
    return fresh(kept->best_rank) <= rank &&
           (fresh(kept->rank) != rank || (by_offset && example.offset < fresh(kept->offset)));
}

HELPER void keep_if_better(RuntimeFinding *kept, Example example, bool by_offset)
{
    while (is_better(kept, example, by_offset)) {
        if (swap_if(kept->lock, 0, 1) != 0)
            continue;
        fence();
        if (is_better(kept, example, by_offset)) {
            set_fresh(kept->offset, example.offset);
            set_fresh(kept->access, example.access);
            set_fresh(kept->detail, example.detail);
            fence();
            set_fresh(kept->rank, ~example.thread);
        }
        fence();
        swap_if(kept->lock, 1, 0);
    }
}

/* Keeps the lowest thread's example. Of that thread's several it keeps the first, or with
 * `by_offset` the one at the lowest offset, for examples that other threads may offer. */
HELPER void offer_example(RuntimeFinding *finding, Example example, bool by_offset)
{
    if (!finding || !is_better(finding, example, by_offset))
        return;
    raise_to(finding->best_rank, ~example.thread);
    LANE_BY_LANE keep_if_better(finding, example, by_offset);
}

/* Counts something that the running thread did. */
SLOW_PATH void gridsh_report(u64 key, i64 offset, u32 access, u64 detail, u32 count)
{
    RuntimeFinding *finding = finding_for(key);
    if (!finding)
        return;
    if (count)
        add_to(finding->count, count);
    widen(&finding->offsets, offset);
    Example example = {thread_number(), offset, access, detail};
    offer_example(finding, example, false);
}
