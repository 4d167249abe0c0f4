/* check: the runtime of k:check. It adds races, unwritten memory and barriers to the guard. */
#include "runtime/evidence.cuh"
#include "runtime/halt.cuh"
#include "runtime/shadow.cuh"

/* The host runs the kernel again with a shadow for this region, fine enough for this access. */
HELPER void ask_for_shadow(u32 region, u32 granule_shift)
{
    finding_for(finding_key(FINDING_NEEDS_SHADOW, 0, region, granule_shift));
}

HELPER void visit_granules(const RuntimeRegion &region, i64 offset, u32 access, u32 line)
{
    Self self = find_self();
    if (self.time == LAST_TIME)
        return;
    bool is_shared = region.memory == MEMORY_SHARED;
    u64 block = is_shared ? block_in_wave() : 0;
    auto *granules = (RuntimeGranule *)region.granules +
                     block * (((region.size - 1) >> region.granule_shift) + 1);
    auto *elements = (RuntimeElement *)region.elements +
                     block * (((region.size - 1) >> region.element_shift) + 1);

    bool has_record = region.written && access & ACCESS_READS;
    /* Libraries such as CUB load spare elements of their shared storage, to no effect. */
    bool is_from_library = (access & (ACCESS_IN_HEADER | ACCESS_ATOMIC)) == ACCESS_IN_HEADER;
    i64 end = offset + size_of(access);
#pragma unroll 1
    for (; offset < end; offset += 1 << region.granule_shift) {
        u64 element = offset >> region.element_shift;
        bool starts_unwritten =
            is_shared ? !is_from_library : has_record && !((const u8 *)region.written)[element];
        Visit visit = {&granules[offset >> region.granule_shift],
                       &elements[element],
                       offset,
                       region.canonical,
                       access,
                       line};
        visit_granule(visit, self, starts_unwritten);
    }
}

/* Returns whether the access may be performed. */
HELPER bool shadow_access(const RuntimeRegion &region, i64 offset, u32 access, u32 context)
{
    u32 granule_shift = access >> ACCESS_ALIGN_SHIFT & ACCESS_ALIGN_MASK;
    if (!region.granules) {
        /* It has no copy to be restored from either, so it must not change. */
        if (access & ACCESS_WRITES)
            ask_for_shadow(region.canonical, granule_shift);
        return !(access & ACCESS_WRITES);
    }
    if (gridsh_state.is_inquiry)
        watch(region.canonical, offset, access, context);
    else if (granule_shift < region.granule_shift)
        ask_for_shadow(region.canonical, granule_shift);
    else
        visit_granules(region, offset, access, context & CONTEXT_LINE_MASK);
    return true;
}

ENTRY_POINT u32 gridsh_access(u32 number, i64 offset, u64 address, u32 access, u32 context)
{
    const RuntimeRegion &region = region_numbered(number);
    if (region.is_traced)
        trace_access(number, offset, access, context);
    if (!is_sound(is_inside(region, offset, size_of(access)), number, offset, address, access,
                  context))
        return false;
    if (region.memory == MEMORY_LOCAL)
        return true;

    /* A volatile access may be to a flag, which orders what follows, but not the access itself. */
    if (gridsh_state.has_fences && access & ACCESS_ATOMIC)
        gridsh_signal(access);
    bool may_go_on = shadow_access(region, offset, access, context);
    if (gridsh_state.has_fences && access & ACCESS_VOLATILE)
        gridsh_signal(access);
    return may_go_on;
}

/* 0 for no thread, 1 for one, 2 for several. */
HELPER u8 count_writers(const RuntimeRegion &region, u64 element)
{
    RuntimeElement noted = ((const RuntimeElement *)region.elements)[element];
    u32 writer = noted.atomic_writer, finer = region.element_shift - region.granule_shift;
    bool several = noted.marks & SEVERAL_WRITERS;
    for (u64 granule = element << finer; granule < (element + 1) << finer; granule++) {
        Stamp write = {((const RuntimeGranule *)region.granules)[granule].write};
        if (write.exists()) {
            several |= writer && writer != write.thread() + 1;
            writer = write.thread() + 1;
        }
    }
    return several ? 2 : writer != 0;
}

/* Launch: any grid of one dimension. */
extern "C" __global__ void gridsh_summarise(u8 *coverage, RuntimeCoverage *totals, u64 size,
                                            u32 number)
{
    const RuntimeRegion region = region_numbered(number);
    u64 width = region.row_bytes >> region.element_shift,
        stride = region.pitch >> region.element_shift;
    u64 untouched = 0, unwritten = 0, first = 0, last = 0;
    for (u64 index = thread_x(); index < size; index += (u64)gridDim.x * blockDim.x) {
        u64 element = stride ? index / width * stride + index % width : index;
        u8 writers = count_writers(region, element);
        coverage[index] = writers;
        untouched += !writers;
        if (!writers && region.written && !((const u8 *)region.written)[element]) {
            first = unwritten++ ? first : index;
            last = index;
        }
    }
    if (untouched)
        atomicAdd(&totals->untouched, untouched);
    if (unwritten) {
        atomicAdd(&totals->unwritten, unwritten);
        widen(totals->unwritten_offsets, first);
        widen(totals->unwritten_offsets, last);
    }
}
