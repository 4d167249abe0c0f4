/* bounds.c: the steps behind the inline test of an access. in[0] is a row of addresses, and the
 * other inputs are the same in every active lane. */
#include "device/emulator/lanes/lanes.h"

#define UNIFORM(Word, n) (((const Word *)warp_row(warp, step->in[n]))[first_lane(warp->active)])

/* An address passes if its distances up from in[1] and down from in[2] have no bit of in[3]. That
 * is the sign, and the bits below the alignment. Nearly always the whole warp passes. */
#define DEFINE_WITHIN(Word)                                                                       \
    static __attribute__((noinline)) const Step *each_within_##Word(Warp *warp, const Step *step) \
    {                                                                                             \
        const Word *addresses = warp_row(warp, step->in[0]);                                      \
        Word first = UNIFORM(Word, 1), last = UNIFORM(Word, 2), forbidden = UNIFORM(Word, 3);     \
        _Alignas(32) Word masks[WARP_SIZE];                                                       \
        VECTORISED FOR_EACH_LANE (lane)                                                           \
        {                                                                                         \
            Word distances = (addresses[lane] - first) | (last - addresses[lane]);                \
            masks[lane] = -(Word)((distances & forbidden) == 0);                                  \
        }                                                                                         \
        return store_predicate(warp, step, bits_of_masks_##Word(masks));                          \
    }                                                                                             \
    static const Step *within_##Word(Warp *warp, const Step *step)                                \
    {                                                                                             \
        typedef Word Vector __attribute__((vector_size(VECTOR_BYTES)));                           \
        const Vector *addresses = warp_row(warp, step->in[0]);                                    \
        Word first = UNIFORM(Word, 1), last = UNIFORM(Word, 2), forbidden = UNIFORM(Word, 3);     \
        Vector distances = {0};                                                                   \
        for (size_t i = 0; i < sizeof(Word[WARP_SIZE]) / VECTOR_BYTES; i++)                       \
            distances |= (addresses[i] - first) | (last - addresses[i]);                          \
        if (!is_zero((Bits)(distances & forbidden)))                                              \
            return each_within_##Word(warp, step);                                                \
        return store_predicate(warp, step, ALL_LANES);                                            \
    }
DEFINE_WITHIN(u32)
DEFINE_WITHIN(u64)

ALWAYS_INLINE const Step *mark_from(Warp *warp, const Step *step, u32 lanes, u64 marks)
{
    const u64 *addresses = warp_row(warp, step->in[0]);
    u64 start = UNIFORM(u64, 1), map = UNIFORM(u64, 2);
    FOR_EACH_LANE_IN (lane, lanes) {
        u64 address = map + ((addresses[lane] - start) >> step->variant);
        char *place = heap_locate(warp->block->heap, address, marks);
        if (!place)
            return warp_fault(warp, step, lane, ERROR_OUT_OF_BOUNDS, "marks outside its record");
        memset(place, 1, marks);
    }
    return step + 1;
}

/* The usual counts are constants here, so that they need no call of memset. */
static __attribute__((noinline)) const Step *mark_map(Warp *warp, const Step *step)
{
    if (step->immediate != 1)
        return mark_from(warp, step, warp->active, step->immediate);
    if (warp->active == ALL_LANES && is_one_run(warp_row(warp, step->in[0]), step->variant))
        return mark_from(warp, step, 1, WARP_SIZE);
    return mark_from(warp, step, warp->active, 1);
}

/* The array starts at in[1], and its elements have 2 to the power of `variant` bytes. The map at
 * in[2], if there is one, has a byte for each. Every lane sets `immediate` of those to 1. */
static const Step *mark_u64(Warp *warp, const Step *step)
{
    return UNIFORM(u64, 2) ? mark_map(warp, step) : step + 1;
}

OPERATION_TABLE(bounds) = {
    {"within_u32", within_u32, ROW_PREDICATE},
    {"within_u64", within_u64, ROW_PREDICATE},
    {"mark_u64", mark_u64, ROW_NONE},
    {0},
};
