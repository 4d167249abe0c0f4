/* bounds.h: which region an access belongs to, and whether it stays inside. The file that includes
 * this defines the two functions that are declared first. */
#pragma once

#include "runtime/findings.h"

/* Decides whether an access is performed. */
HELPER u32 access_in_region(u32 number, i64 offset, u64 address, u32 access, u32 context);
/* Told of an access to memory from malloc, or to the toolkit's own shared memory. */
HELPER void access_outside_regions(u64 address, u32 access, u32 context);

HELPER u32 size_of(u32 access)
{
    return access & ACCESS_SIZE_MASK;
}

HELPER u32 alignment_shift(u32 access)
{
    return access >> ACCESS_ALIGN_SHIFT & ACCESS_ALIGN_MASK;
}

/* No part of constant memory is open to a write. */
HELPER bool is_inside(const RuntimeRegion *region, i64 offset, u32 access)
{
    u32 size = size_of(access);
    if (access & ACCESS_WRITES && region->is_constant)
        return false;
    if ((u64)offset >= region->size || region->size - offset < size)
        return false;
    return !region->pitch || (u64)offset % region->pitch + size <= region->row_bytes;
}

/* Reports an access that is misaligned or not `inside`. Reads and writes are counted apart. */
HELPER bool is_sound(bool inside, u32 region, i64 offset, u64 address, u32 access, u32 context)
{
    u32 excess = address & ((1U << alignment_shift(access)) - 1);
    if (inside && !excess)
        return true;
    u64 key = finding_key(inside ? FINDING_MISALIGNED : FINDING_OUT_OF_BOUNDS, context, region,
                          access & (ACCESS_READS | ACCESS_WRITES));
    gridsh_report(key, offset, access, excess, 1);
    return false;
}

HELPER u64 base_of(u32 number)
{
    return cached(region_numbered(number)->base);
}

/* Where shared and local variables lie is known only on the device. It is the same for every
 * thread, so all store the same value, and each reads back at least its own. */
ENTRY_POINT void gridsh_publish(u32 number, u64 base)
{
    if (base_of(number) != base)
        set_cached(region_numbered(number)->base, base);
}

HELPER u64 distance_from_kernel_frame(u64 address)
{
    i64 distance = address - base_of(ORIGIN_STACK);
    return distance < 0 ? -(u64)distance : (u64)distance;
}

/* The place of the last sorted region that starts at or before the address, or of the first. */
HELPER u32 sorted_place_of(u64 address)
{
    u32 low = STATE.first_sorted, high = STATE.region_count;
    NOT_UNROLLED while (low + 1 < high)
    {
        u32 middle = (low + high) / 2;
        if (base_of(region_numbered(middle)->by_address) <= address)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* The region that holds the address, or else the nearest; ORIGIN_UNKNOWN if none is near. Of the
 * sorted regions, only the two on either side of the address are tried. */
SLOW_PATH u32 gridsh_region_near(u64 address)
{
    u32 nearest = ORIGIN_UNKNOWN;
    u64 least_gap = ~0ULL;
    u32 skipped = sorted_place_of(address) - STATE.first_sorted;
    NOT_UNROLLED for (u32 i = ORIGIN_FIRST_PARAM;
                      i < STATE.first_sorted + 2 && i + skipped < STATE.region_count; i++)
    {
        u32 number = i < STATE.first_sorted ? i : region_numbered(i + skipped)->by_address;
        const RuntimeRegion *region = region_numbered(number);
        u64 offset = address - base_of(number);
        if (!base_of(number) || region->memory == MEMORY_LOCAL)
            continue;
        if (offset < region->size)
            return number;
        u64 gap = (i64)offset < 0 ? -offset : offset - region->size;
        if (gap < least_gap && gap <= region->size) {
            nearest = number;
            least_gap = gap;
        }
    }
    return nearest;
}

HELPER bool holds(u32 number, u64 address)
{
    return address - base_of(number) < region_numbered(number)->size;
}

/* The origin of a value that was loaded from memory, and may be a pointer. The origin is certain
 * only for the very start of a region that follows no other, and has one name. */
ENTRY_POINT u64 gridsh_origin_of(u64 value)
{
    u32 number = value >> 32 ? gridsh_region_near(value) : (u32)ORIGIN_UNKNOWN;
    if (!holds(number, value))
        return ORIGIN_UNKNOWN;
    bool is_start = value == base_of(number) && !region_numbered(number)->names;
    return is_start && !holds(gridsh_region_near(value - 1), value - 1) ? number
                                                                        : number | ORIGIN_GUESSED;
}

HELPER u32 access_without_region(u64 address, u32 access, u32 context)
{
    if (memory_at(address) == MEMORY_LOCAL) {
        if (access & ACCESS_INDEXED)
            finding_for(finding_key(FINDING_LOST_LOCAL, context, 0, 0));
        bool inside = distance_from_kernel_frame(address) <= STATE.stack_reach;
        return is_sound(inside, ORIGIN_STACK, address, address, access, context);
    }
    bool may_be_heap = STATE.allows_unknown && address >> 32 && memory_at(address) == MEMORY_GLOBAL;
    if (may_be_heap)
        access_outside_regions(address, access, context);
    return is_sound(may_be_heap, ORIGIN_UNKNOWN, address, address, access, context);
}

HELPER bool is_reserved(u64 address)
{
    return memory_at(address) == MEMORY_SHARED && offset_in_shared(address) < STATE.reserved_shared;
}

HELPER i64 offset_in(u32 number, u64 origin, u64 address)
{
    u32 memory = region_numbered(number)->memory;
    i64 offset =
        address - (memory == MEMORY_LOCAL ? generic_of_local(origin >> 32) : base_of(number));
    bool may_wrap = memory != MEMORY_GLOBAL && offset >> 32 == 0; /* as window addresses do */
    return may_wrap ? (i32)offset : offset;
}

/* For a pointer whose origin is known only at run time, if at all. `address` is generic. */
ENTRY_POINT u32 gridsh_access_via(u64 origin, u64 address, u32 access, u32 context)
{
    u32 number = origin & ORIGIN_NUMBER_MASK;
    if (number == ORIGIN_TRUSTED)
        return true;
    if (number < ORIGIN_FIRST_PARAM && is_reserved(address)) {
        access_outside_regions(address, access, context);
        return true;
    }
    if (number < ORIGIN_FIRST_PARAM || origin & ORIGIN_GUESSED)
        access |= ACCESS_GUESSED;
    if (number < ORIGIN_FIRST_PARAM || (origin & ORIGIN_GUESSED && !holds(number, address))) {
        u32 near = gridsh_region_near(address);
        if (holds(near, address) && number >= ORIGIN_FIRST_PARAM)
            finding_for(finding_key(FINDING_LOST_ORIGIN, context, 0, 0));
        if (holds(near, address) || (number < ORIGIN_FIRST_PARAM && !STATE.allows_unknown))
            number = near;
        if (number < ORIGIN_FIRST_PARAM || memory_at(address) == MEMORY_LOCAL)
            return access_without_region(address, access, context);
    }
    return access_in_region(number, offset_in(number, origin, address), address, access, context);
}
