/* memory.c: loads and stores of `count` elements a lane. A load fills out[0...], zero-extended; a
 * store takes in[1...]. Most warps touch one run of bytes, or at least one region, and are checked
 * once rather than lane by lane. */
#include "emulator/lanes/lanes.h"

/* The start of the run, if all 32 lanes touch neighbouring bytes in order. */
ALWAYS_INLINE char *locate_run(const Warp *warp, const Step *step, u64 bytes)
{
    const u64 *bases = warp_row(warp, step->in[0]);
    bool ends_fit = bases[WARP_SIZE - 1] - bases[0] == (WARP_SIZE - 1) * bytes;
    if (warp->active != ALL_LANES || !ends_fit)
        return NULL;
    u64 strays = 0;
    FOR_EACH_LANE (lane)
        strays |= (bases[lane] - bases[0]) ^ ((u64)lane * bytes);

    u64 address = step_address(step, bases[0]);
    if (strays || address % bytes || address >> OFFSET_BITS == REGION_LOCAL)
        return NULL;
    return region_locate(step_region(warp, step, 0, address), address & OFFSET_MASK,
                         WARP_SIZE * bytes);
}

/* Idle lanes are given the start of the region, so that a load need not skip them. */
ALWAYS_INLINE bool locate_in_one_region(const Warp *warp, const Step *step, u64 bytes,
                                        char **places)
{
    const u64 *bases = warp_row(warp, step->in[0]);
    u32 active = warp->active;
    u64 address = step_address(step, bases[first_lane(active)]);
    Region region = step_region(warp, step, 0, address);
    if (region.size < bytes)
        return false;

    u64 shift = (address & OFFSET_MASK) - bases[first_lane(active)], last = region.size - bytes;
    u64 outside = 0, all_offsets = 0;
    FOR_EACH_LANE (lane) {
        u64 offset = blend_u64(active, lane, bases[lane] + shift, 0);
        outside |= offset | (last - offset); /* the top bit is set if either is negative */
        all_offsets |= offset;
        places[lane] = (char *)((uintptr_t)region.base + offset);
    }
    if (outside >> 63 || all_offsets & (bytes - 1))
        return false;
    if (address >> OFFSET_BITS == REGION_LOCAL) {
        u64 stride = warp->block->local_stride;
        FOR_EACH_LANE (lane)
            places[lane] += (u64)lane * stride;
    }
    return true;
}

static bool locate(Warp *warp, const Step *step, unsigned bytes, const char *verb, char **places)
{
    if (locate_in_one_region(warp, step, bytes, places))
        return true;
    if (!warp_locate_each(warp, step, bytes, verb, places))
        return false;
    FOR_EACH_LANE_IN (lane, ~warp->active)
        places[lane] = places[first_lane(warp->active)];
    return true;
}

#define DEFINE_ACCESS(bits, Element, Word, COUNT)                                             \
    static const Step *load_##bits##_x##COUNT(Warp *warp, const Step *step)                   \
    {                                                                                         \
        const Element *run = (const Element *)locate_run(warp, step, sizeof(Element[COUNT])); \
        char *places[WARP_SIZE];                                                              \
        if (!run && !locate(warp, step, sizeof(Element[COUNT]), "reads", places))             \
            return STEP_SUSPEND;                                                              \
        for (int part = 0; part < (COUNT); part++) {                                          \
            if (run)                                                                          \
                STORE_LANES_IN(step->out[part], Word, run[lane * (COUNT) + part]);            \
            else                                                                              \
                STORE_LANES_IN(step->out[part], Word, ((const Element *)places[lane])[part]); \
        }                                                                                     \
        return step + 1;                                                                      \
    }                                                                                         \
    static const Step *store_##bits##_x##COUNT(Warp *warp, const Step *step)                  \
    {                                                                                         \
        Element *run = (Element *)locate_run(warp, step, sizeof(Element[COUNT]));             \
        char *places[WARP_SIZE];                                                              \
        if (!run && !locate(warp, step, sizeof(Element[COUNT]), "writes", places))            \
            return STEP_SUSPEND;                                                              \
        for (int part = 0; part < (COUNT); part++) {                                          \
            const Word *values = warp_row(warp, step->in[1 + part]);                          \
            if (run) {                                                                        \
                VECTORISED FOR_EACH_LANE (lane) run[lane * (COUNT) + part] =                  \
                    (Element)values[lane];                                                    \
            } else {                                                                          \
                FOR_EACH_LANE_IN (lane, warp->active)                                         \
                    ((Element *)places[lane])[part] = (Element)values[lane];                  \
            }                                                                                 \
        }                                                                                     \
        return step + 1;                                                                      \
    }

/* Columns: bits, element, the word of its row, elements a lane. */
#define OF_SIZE(X, bits, Element, Word) \
    X(bits, Element, Word, 1) X(bits, Element, Word, 2) X(bits, Element, Word, 4)
#define ACCESSES(X)               \
    OF_SIZE(X, 8, uint8_t, u32)   \
    OF_SIZE(X, 16, uint16_t, u32) \
    OF_SIZE(X, 32, u32, u32)      \
    OF_SIZE(X, 64, u64, u64)

ACCESSES(DEFINE_ACCESS)

#define AS_ACCESS(bits, Element, Word, COUNT)                                            \
    {"load_" #bits "_x" #COUNT, load_##bits##_x##COUNT, (bits) == 64 ? ROW_64 : ROW_32}, \
        {"store_" #bits "_x" #COUNT, store_##bits##_x##COUNT, ROW_NONE},

OPERATION_TABLE(memory) = {ACCESSES(AS_ACCESS){0}};
