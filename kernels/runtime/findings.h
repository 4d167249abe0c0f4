/* findings.cuh: who the running thread is, and the table in which it leaves what it finds. */
#pragma once

#include "gridsh_elements.cuh"
#include "runtime/abi.h"

#define HELPER static __device__ __forceinline__
/* Instrumented code calls these by name. */
#define ENTRY_POINT extern "C" __device__ __noinline__ __attribute__((used))

extern "C" {
__device__ RuntimeState gridsh_state;
}

constexpr u32 WARP = 32;

/* Reads past this multiprocessor's cache. */
template <typename T>
HELPER T fresh(const T &value)
{
    return *(const volatile T *)&value;
}

/* Most callers have nothing to add, and a read costs less than an atomic. */
template <typename T>
HELPER void raise_to(T &highest, T value)
{
    if (fresh(highest) < value)
        atomicMax(&highest, value);
}

HELPER void widen(RuntimeRange &range, i64 value)
{
    raise_to<u64>(range.highest, value ^ RUNTIME_BIAS);
    raise_to<u64>(range.lowest, ~(value ^ RUNTIME_BIAS));
}

HELPER u32 thread_in_block()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

HELPER u32 padded_block_size()
{
    return (blockDim.x * blockDim.y * blockDim.z + WARP - 1) / WARP * WARP;
}

HELPER u32 block_index(int axis)
{
    return gridsh_state.wave.first_block[axis] + (axis == 0   ? blockIdx.x
                                                  : axis == 1 ? blockIdx.y
                                                              : blockIdx.z);
}

HELPER u64 block_number()
{
    const u32 *grid = gridsh_state.wave.grid;
    return ((u64)block_index(2) * grid[1] + block_index(1)) * grid[0] + block_index(0);
}

HELPER u64 thread_number()
{
    return block_number() * padded_block_size() + thread_in_block();
}

HELPER u64 finding_key(RuntimeFindingKind kind, u32 context, u32 region = 0, u32 variant = 0)
{
    return (u64)kind << KEY_KIND_SHIFT | (u64)(context & CONTEXT_LINE_MASK) << KEY_LINE_SHIFT |
           (u64)variant << KEY_VARIANT_SHIFT | region;
}

HELPER u32 hash_of(u64 key)
{
    return key * 0x9e3779b97f4a7c15 >> 40;
}

static __device__ __noinline__ RuntimeFinding *gridsh_probe_for(RuntimeFinding *table, u32 slots,
                                                                u64 key)
{
#pragma unroll 1
    for (u32 probe = 0; probe < slots; probe++) {
        RuntimeFinding *entry = &table[(hash_of(key) + probe) & (slots - 1)];
        u64 held = fresh(entry->key);
        if (!held) {
            held = atomicCAS(&entry->key, 0, key);
            if (!held)
                ((volatile RuntimeMailbox *)gridsh_state.mailbox)->has_findings = 1;
        }
        if (!held || held == key)
            return entry;
    }
    return nullptr;
}

/* The entry for a key, made if it is new; null if the table is full. */
HELPER RuntimeFinding *entry_for(RuntimeFinding *table, u32 slots, u64 key)
{
    RuntimeFinding *likely = &table[hash_of(key) & (slots - 1)];
    return likely->key == key ? likely : gridsh_probe_for(table, slots, key);
}

HELPER RuntimeFinding *finding_for(u64 key)
{
    return entry_for((RuntimeFinding *)gridsh_state.findings, RUNTIME_FINDING_SLOTS, key);
}

HELPER void count_finding(u64 key, int change)
{
    if (RuntimeFinding *finding = finding_for(key))
        atomicAdd(&finding->count, (i64)change);
}

struct Example {
    u64 thread;
    i64 offset;
    u32 access, detail;
};

/* Keeps the lowest thread's example. Of that thread's several it keeps the first, or with
 * `by_offset` the one at the lowest offset, for examples that other threads may offer. */
HELPER void offer_example(RuntimeFinding *finding, Example example, bool by_offset)
{
    volatile RuntimeFinding *kept = finding;
    u64 rank = ~example.thread;
    auto is_better = [&] {
        return kept->best_rank <= rank &&
               (kept->rank != rank || (by_offset && example.offset < kept->offset));
    };
    if (!finding || !is_better())
        return;
    atomicMax(&finding->best_rank, rank);
    while (is_better()) {
        if (atomicCAS(&finding->lock, 0, 1) != 0)
            continue;
        __threadfence();
        if (is_better()) {
            kept->offset = example.offset;
            kept->access = example.access;
            kept->detail = example.detail;
            __threadfence();
            kept->rank = rank;
        }
        __threadfence();
        atomicExch(&finding->lock, 0);
    }
}

/* Counts something that the running thread did. */
static __device__ __noinline__ void gridsh_report(u64 key, i64 offset, u32 access, u32 detail,
                                                  u32 count)
{
    RuntimeFinding *finding = finding_for(key);
    if (!finding)
        return;
    if (count)
        atomicAdd(&finding->count, count);
    widen(finding->offsets, offset);
    offer_example(finding, {thread_number(), offset, access, detail}, false);
}
