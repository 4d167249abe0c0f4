/* access.c: finds each lane's memory one lane at a time, and words the error for a stray access.
 * This is the slow path behind lanes/footprint.h. */
#include "device/emulator/machine.h"

#include <inttypes.h>

static const char *region_name(uint64_t address)
{
    switch (address >> OFFSET_BITS) {
    case REGION_NULL:
        return "through a null pointer";
    case REGION_SHARED:
        return "outside its block's shared memory";
    case REGION_LOCAL:
        return "outside its local memory";
    default:
        return "outside every array";
    }
}

static bool refuse(Warp *warp, const Step *step, uint32_t lane, unsigned bytes, const char *verb)
{
    uint64_t address = step_address(step, step_base(warp, step, lane));
    if (region_locate(step_region(warp, step, lane, address), address & OFFSET_MASK, bytes))
        warp_fault(warp, step, lane, ERROR_MISALIGNED,
                   "%s %u bytes at address 0x%" PRIx64 ", which is not a multiple of %u", verb,
                   bytes, address, bytes);
    else
        warp_fault(warp, step, lane, ERROR_OUT_OF_BOUNDS, "%s %s, at address 0x%" PRIx64, verb,
                   region_name(address), address);
    return false;
}

bool warp_locate_each(Warp *warp, const Step *step, unsigned bytes, const char *verb,
                      char *places[restrict WARP_SIZE])
{
    uint64_t number = REGION_NULL;
    Region region = {0};
    FOR_EACH_LANE_IN (lane, warp->active) {
        uint64_t address = step_address(step, step_base(warp, step, lane));
        if (address >> OFFSET_BITS != number || number == REGION_LOCAL) {
            number = address >> OFFSET_BITS;
            region = step_region(warp, step, lane, address);
        }
        places[lane] = region_locate(region, address & OFFSET_MASK, bytes);
        if (!places[lane] || address & (bytes - 1))
            return refuse(warp, step, lane, bytes, verb);
    }
    return true;
}
