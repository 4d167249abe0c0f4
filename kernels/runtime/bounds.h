/* bounds.cuh: which region an access belongs to, and whether it stays inside.
 * The file that includes this defines gridsh_access, which decides whether an access is performed.
 */
#pragma once

#include "runtime/findings.cuh"

ENTRY_POINT u32 gridsh_access(u32 region, i64 offset, u64 address, u32 access, u32 context);

HELPER RuntimeRegion &region_numbered(u32 number)
{
    return ((RuntimeRegion *)gridsh_state.regions)[number];
}

HELPER u32 size_of(u32 access)
{
    return access & ACCESS_SIZE_MASK;
}

HELPER bool is_inside(const RuntimeRegion &region, i64 offset, u32 size)
{
    if ((u64)offset >= region.size || region.size - offset < size)
        return false;
    return !region.pitch || (u64)offset % region.pitch + size <= region.row_bytes;
}

/* Reports an access that is misaligned or not `inside`. Reads and writes are counted apart. */
HELPER bool is_sound(bool inside, u32 region, i64 offset, u64 address, u32 access, u32 context)
{
    u32 alignment = 1u << (access >> ACCESS_ALIGN_SHIFT & ACCESS_ALIGN_MASK);
    if (inside && address % alignment == 0)
        return true;
    u64 key = finding_key(inside ? FINDING_MISALIGNED : FINDING_OUT_OF_BOUNDS, context, region,
                          access & (ACCESS_READS | ACCESS_WRITES));
    gridsh_report(key, offset, access, address % alignment, 1);
    return false;
}

/* Where shared and local variables lie is known only on the device. It is the same for every
 * thread, so all store the same value, and each reads back at least its own. */
ENTRY_POINT void gridsh_publish(u32 region, u64 base)
{
    if (region_numbered(region).base != base)
        region_numbered(region).base = base;
}

HELPER u64 distance_from_kernel_frame(u64 address)
{
    i64 distance = address - region_numbered(ORIGIN_STACK).base;
    return distance < 0 ? -distance : distance;
}

HELPER bool has_fixed_address(const RuntimeRegion &region)
{
    return region.base && region.memory != MEMORY_LOCAL;
}

/* The region that holds the address, or else the nearest; ORIGIN_UNKNOWN if none is near. */
static __device__ __noinline__ u32 gridsh_region_near(u64 address)
{
    u32 nearest = ORIGIN_UNKNOWN;
    u64 least_gap = ~0ull;
#pragma unroll 1
    for (u32 number = ORIGIN_FIRST_PARAM; number < gridsh_state.region_count; number++) {
        const RuntimeRegion &region = region_numbered(number);
        u64 offset = address - region.base;
        if (!has_fixed_address(region))
            continue;
        if (offset < region.size)
            return number;
        u64 gap = (i64)offset < 0 ? -offset : offset - region.size;
        if (gap < least_gap && gap <= region.size) {
            nearest = number;
            least_gap = gap;
        }
    }
    return nearest;
}

HELPER bool holds(u32 number, u64 address)
{
    return address - region_numbered(number).base < region_numbered(number).size;
}

/* The origin of a value that was loaded from memory, and may be a pointer. It is certain only for
 * the very start of a region that follows no other. */
ENTRY_POINT u64 gridsh_origin_of(u64 value)
{
    u32 number = value >> 32 ? gridsh_region_near(value) : ORIGIN_UNKNOWN;
    if (!holds(number, value))
        return ORIGIN_UNKNOWN;
    bool is_start = value == region_numbered(number).base;
    return is_start && !holds(gridsh_region_near(value - 1), value - 1) ? number
                                                                        : number | ORIGIN_GUESSED;
}

HELPER u32 access_without_region(u64 address, u32 access, u32 context)
{
    if (__isLocal((void *)address)) {
        bool inside = distance_from_kernel_frame(address) <= gridsh_state.stack_reach;
        return is_sound(inside, ORIGIN_STACK, address, address, access, context);
    }
    bool may_be_heap = gridsh_state.allows_unknown && address >> 32 && __isGlobal((void *)address);
    return is_sound(may_be_heap, ORIGIN_UNKNOWN, address, address, access, context);
}

HELPER bool is_reserved(u64 address)
{
    constexpr u32 WITHIN_BLOCK = 0xffffff; /* the rest is the block's rank in its cluster */
    return __isShared((void *)address) && (__cvta_generic_to_shared((void *)address) &
                                           WITHIN_BLOCK) < gridsh_state.reserved_shared;
}

/* For a pointer whose origin is known only at run time, if at all. `address` is generic. */
ENTRY_POINT u32 gridsh_access_via(u64 origin, u64 address, u32 access, u32 context)
{
    u32 number = origin & ORIGIN_NUMBER_MASK;
    if (number == ORIGIN_TRUSTED)
        return true;
    if (number < ORIGIN_FIRST_PARAM && is_reserved(address))
        return true;
    if (number < ORIGIN_FIRST_PARAM || (origin & ORIGIN_GUESSED && !holds(number, address))) {
        u32 near = gridsh_region_near(address);
        if (holds(near, address) || (number < ORIGIN_FIRST_PARAM && !gridsh_state.allows_unknown))
            number = near;
        if (number < ORIGIN_FIRST_PARAM || __isLocal((void *)address))
            return access_without_region(address, access, context);
    }

    const RuntimeRegion &region = region_numbered(number);
    u64 base =
        region.memory == MEMORY_LOCAL ? (u64)__cvta_local_to_generic(origin >> 32) : region.base;
    i64 offset = address - base;
    if (region.memory != MEMORY_GLOBAL && offset >> 32 == 0) /* window addresses wrap at 32 bits */
        offset = (i32)offset;
    return gridsh_access(number, offset, address, access, context);
}
