/* access.c: the careful way to memory, which also words the error for a stray access. */
#include "emulator/machine.h"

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

bool warp_locate_each(Warp *warp, const Step *step, unsigned bytes, const char *verb,
                      char *places[WARP_SIZE])
{
    const uint64_t *bases = warp_row(warp, step->in[0]);
    FOR_EACH_LANE_IN (lane, warp->active) {
        uint64_t address = step_address(step, bases[lane]);
        Region region = step_region(warp, step, lane, address);
        places[lane] = region_locate(region, address & OFFSET_MASK, bytes);
        if (!places[lane]) {
            warp_fault(warp, step, lane, ERROR_OUT_OF_BOUNDS, "%s %s, at address 0x%" PRIx64, verb,
                       region_name(address), address);
            return false;
        }
        if (address % bytes) {
            warp_fault(warp, step, lane, ERROR_MISALIGNED,
                       "%s %u bytes at address 0x%" PRIx64 ", which is not a multiple of %u", verb,
                       bytes, address, bytes);
            return false;
        }
    }
    return true;
}
