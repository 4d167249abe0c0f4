/* coverage.h: works out from an array's shadow which elements the launch wrote. */
#pragma once

#include "runtime/granule.h"

/* 0 for no thread, 1 for one, 2 for several. */
HELPER u8 count_writers(const RuntimeRegion *region, const u64 *words, u64 element)
{
    u32 finer = region->element_shift - region->granule_shift, writer = 0;
    bool several = false;
    NOT_UNROLLED for (u64 index = element << finer; index < (element + 1) << finer; index++)
    {
        Granule granule = unpack_granule(words[index], region->layout);
        if (granule.write_levels) {
            several |= granule.has_several_writers || (writer && writer != granule.thread + 1);
            writer = granule.thread + 1;
        }
    }
    return several ? 2 : writer != 0;
}

/* A float's exponent lies in its last two bytes. `exponent` has those bits, or is 0 for integers.
 */
HELPER bool is_non_finite(const RuntimeRegion *region, u64 element, u32 exponent)
{
    const unsigned short *halves = POINTER(const unsigned short, region->base);
    return exponent && !(~halves[((element + 1) << region->element_shift) / 2 - 1] & exponent);
}

/* Each element is written once, and is finite. There is no early exit, so that all the loads are
 * under way at once. */
HELPER bool is_row_plain(const RuntimeRegion *region, const u64 *words, u64 start, u32 exponent)
{
    bool is_plain = true;
    for (int i = 0; i < ELEMENTS_IN_A_ROW; i++) {
        Granule granule = unpack_granule(words[start + i], region->layout);
        is_plain &= (granule.write_levels != 0) & !granule.has_several_writers;
    }
    for (int i = 0; exponent && i < ELEMENTS_IN_A_ROW; i++)
        is_plain &= !is_non_finite(region, start + i, exponent);
    return is_plain;
}

/* A count of elements, with the first and the last of them. */
typedef struct {
    u64 count, first, last;
} Tally;

HELPER void add_to_tally(Tally *tally, u64 index)
{
    tally->first = tally->count++ ? tally->first : index;
    tally->last = index;
}

HELPER void hand_in_tally(Tally tally, u64 *total, RuntimeRange *range)
{
    if (!tally.count)
        return;
    add_to(*total, tally.count);
    widen(range, tally.first);
    widen(range, tally.last);
}

/* The running thread's share, in any grid of one dimension. `coverage` has `size` bytes, and either
 * it or the totals may be left out with an address of 0. `array` has the number of a region, below
 * the bits of its elements' exponent. */
HELPER void summarise(u64 array, u64 coverage, u64 totals_address, u64 size)
{
    const RuntimeRegion region = *region_numbered((u32)array);
    u32 exponent = array >> 32;
    const u64 *words = POINTER(const u64, region.granules);
    u8 *counts = coverage ? POINTER(u8, coverage) : 0;
    u64 width = region.row_bytes >> region.element_shift,
        stride = region.pitch >> region.element_shift;
    u64 threads = (u64)wave_extent(0) * block_extent(0),
        own = (u64)wave_index(0) * block_extent(0) + thread_in_block();
    bool may_skip_rows = !coverage && !stride && region.element_shift == region.granule_shift;
    u64 untouched = 0, by_several = 0;
    Tally unwritten = {0, 0, 0}, non_finite = {0, 0, 0};
    for (u64 start = own * ELEMENTS_IN_A_ROW; start < size; start += threads * ELEMENTS_IN_A_ROW) {
        if (may_skip_rows && start + ELEMENTS_IN_A_ROW <= size &&
            is_row_plain(&region, words, start, exponent))
            continue;
        for (u64 index = start; index < start + ELEMENTS_IN_A_ROW && index < size; index++) {
            u64 element = stride ? index / width * stride + index % width : index;
            u8 writers = count_writers(&region, words, element);
            if (coverage)
                counts[index] = writers;
            by_several += writers == 2;
            untouched += !writers;
            if (!writers && region.written && !POINTER(const u8, region.written)[element])
                add_to_tally(&unwritten, index);
            if (writers && is_non_finite(&region, element, exponent))
                add_to_tally(&non_finite, index);
        }
    }
    if (!totals_address)
        return;
    RuntimeCoverage *totals = POINTER(RuntimeCoverage, totals_address);
    if (by_several)
        add_to(totals->written_by_several, by_several);
    if (untouched)
        add_to(totals->untouched, untouched);
    hand_in_tally(unwritten, &totals->unwritten, &totals->unwritten_offsets);
    hand_in_tally(non_finite, &totals->non_finite, &totals->non_finite_offsets);
}
