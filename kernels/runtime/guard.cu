/* guard: the runtime of an ordinary launch. Most accesses pass an inline test and never get here.
 */
#include "runtime/platform.cuh"

#include "runtime/unshadowed.cuh"

ENTRY_POINT u32 gridsh_access(u32 number, i64 offset, u64 address, u32 access, u32 context)
{
    const RuntimeRegion *region = region_numbered(number);
    u32 size = size_of(access);
    if (!is_sound(is_inside(region, offset, access), number, offset, address, access, context))
        return false;

    if (region->written && access & ACCESS_WRITES) {
        u64 last = (offset + size - 1) >> region->element_shift;
#pragma unroll 1
        for (u64 element = offset >> region->element_shift; element <= last; element++)
            ((u8 *)region->written)[element] = 1;
    }
    return true;
}
