/* indices.h: reports an inner index that is outside its extent, such as the 17 of tile[0][17].
 * Instrumented code makes the test itself. */
#pragma once

#include "runtime/evidence.h"

/* `what` has the subscript's number above the access. An access that neither reads nor writes is a
 * reference on its way to another function, which has its own test for leaving the whole region. */
ENTRY_POINT void gridsh_bad_index(u64 number, i64 offset, i64 index, u64 what, u32 context)
{
    const RuntimeRegion *region = region_numbered(number);
    u32 access = what, use = access & (ACCESS_READS | ACCESS_WRITES);
    if (!use && number >= ORIGIN_FIRST_PARAM && !is_inside(region, offset, access))
        return;
    if (use && region->is_traced)
        gridsh_trace(number, offset, access, context);
    u32 variant = (u32)(what >> 32) << SUBSCRIPT_SHIFT | use / ACCESS_READS;
    u64 key = finding_key(FINDING_BAD_INDEX, context, number, variant & KEY_VARIANT_MASK);
    gridsh_report(key, offset, access, index, 1);
    RuntimeFinding *finding = finding_for(key);
    if (finding)
        widen(&finding->threads[0], index);
}

ENTRY_POINT void gridsh_bad_index_via(u64 origin, u64 address, i64 index, u64 what, u32 context)
{
    u32 number = origin & ORIGIN_NUMBER_MASK;
    bool is_local = memory_at(address) == MEMORY_LOCAL;
    if (number == ORIGIN_TRUSTED)
        number = ORIGIN_UNKNOWN;
    else if (number < ORIGIN_FIRST_PARAM)
        number = is_local ? (u32)ORIGIN_STACK : gridsh_region_near(address);
    i64 offset = number < ORIGIN_FIRST_PARAM ? (i64)address : offset_in(number, origin, address);
    gridsh_bad_index(number, offset, index, what, context);
}
