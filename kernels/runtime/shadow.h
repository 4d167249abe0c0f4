/* shadow.cuh: races and reads of unwritten memory.
 * A granule remembers its last plain write, and a summary of the reads and atomics that no barrier
 * has settled yet. An access first records itself in its own word and then looks at the other, so
 * of two that race, at least one sees the other. The counts do not depend on which. */
#pragma once

#include "runtime/order.cuh"

/* How widely the summarised readers are spread. */
enum Spread { ONE_THREAD, ONE_WARP, ONE_BLOCK, SEVERAL_BLOCKS };

/* No write is known to come before this one, so a read that races with it may find nothing. */
constexpr u32 FIRST_WRITE = 1 << CONTEXT_LINE_BITS;

/* One word of a granule. The tag of a write is its line and FIRST_WRITE; of reads, their Spread. */
struct Stamp {
    static constexpr u32 TAG_BITS = 13;
    u64 bits;

    __device__ __forceinline__ bool exists() const
    {
        return bits != 0;
    }
    __device__ __forceinline__ u32 thread() const
    {
        return (bits >> (TAG_BITS + TIME_BITS)) - 1;
    }
    __device__ __forceinline__ u32 time() const
    {
        return bits >> TAG_BITS & LAST_TIME;
    }
    __device__ __forceinline__ u32 tag() const
    {
        return bits & ((1 << TAG_BITS) - 1);
    }
};

HELPER Stamp stamp_of(u32 thread, u32 time, u32 tag)
{
    return {((u64)(thread + 1) << TIME_BITS | time) << Stamp::TAG_BITS | tag};
}

/* An element's marks: the lines blamed for a race and for an unwritten read, and two flags. */
constexpr u32 BLAME_BITS = CONTEXT_LINE_BITS + 1, BLAME_MASK = (1 << BLAME_BITS) - 1;
constexpr u32 SEVERAL_WRITERS = 1 << 2 * BLAME_BITS, STORED_ATOMICALLY = 2 * SEVERAL_WRITERS;

/* One access, at one granule. */
struct Visit {
    RuntimeGranule *granule;
    RuntimeElement *element;
    i64 offset;
    u32 region, access, line;
};

/* Each element counts once, for the first line in the source that is to blame. */
static __device__ __noinline__ void gridsh_blame(u32 kind, RuntimeElement *element, u32 region,
                                                 u32 line)
{
    u32 shift = kind == FINDING_RACE ? 0 : BLAME_BITS;
    u32 marks = fresh(element->marks), blamed;
    for (;;) {
        blamed = marks >> shift & BLAME_MASK;
        if (blamed && blamed - 1 <= line)
            return;
        u32 found = atomicCAS(&element->marks, marks,
                              (marks & ~(BLAME_MASK << shift)) | (line + 1) << shift);
        if (found == marks)
            break;
        marks = found;
    }
    count_finding(finding_key((RuntimeFindingKind)kind, line, region), 1);
    if (blamed)
        count_finding(finding_key((RuntimeFindingKind)kind, blamed - 1, region), -1);
}

static __device__ __noinline__ void gridsh_race(RuntimeElement *element, u32 region, i64 offset,
                                                u64 write_bits)
{
    Stamp write = {write_bits};
    u32 line = write.tag() & CONTEXT_LINE_MASK;
    gridsh_blame(FINDING_RACE, element, region, line);
    RuntimeFinding *finding = finding_for(finding_key(FINDING_RACE, line, region));
    offer_example(finding, {write.thread(), offset, ACCESS_WRITES, write.time()}, true);
}

/* In a kernel full of races, most add nothing: the element is counted, and has a lower example. */
HELPER void report_race(const Visit &visit, Stamp write)
{
    u32 line = write.tag() & CONTEXT_LINE_MASK;
    if ((visit.element->marks & BLAME_MASK) == line + 1) {
        const RuntimeFinding *finding = finding_for(finding_key(FINDING_RACE, line, visit.region));
        if (!finding || finding->best_rank > ~(u64)write.thread())
            return;
    }
    gridsh_race(visit.element, visit.region, visit.offset, write.bits);
}

HELPER void mark(RuntimeElement *element, u32 flag)
{
    if (!(fresh(element->marks) & flag))
        atomicOr(&element->marks, flag);
}

HELPER bool are_ordered_before(Stamp reads, const Self &self)
{
    if (reads.tag() == ONE_THREAD)
        return is_ordered_before(reads.thread(), reads.time(), self);
    if (reads.tag() == SEVERAL_BLOCKS || !self.shares_block_with(reads.thread()))
        return false;
    bool own_warp = reads.tag() == ONE_WARP && self.shares_warp_with(reads.thread());
    return reads.time() < (own_warp ? self.sync_time : self.barrier_time);
}

/* Reads that are ordered before this one are forgotten: what races with them races with it. */
HELPER Stamp with_reader(Stamp reads, const Self &self)
{
    if (!reads.exists() || are_ordered_before(reads, self))
        return stamp_of(self.thread, self.time, ONE_THREAD);
    u32 spread = SEVERAL_BLOCKS;
    if (self.shares_block_with(reads.thread()))
        spread = self.shares_warp_with(reads.thread()) ? ONE_WARP : ONE_BLOCK;
    return stamp_of(reads.thread(), max(reads.time(), self.time), max(spread, reads.tag()));
}

/* Reads `word` only once the atomic that returned `result` has been done. A fence would do the same
 * at several times the cost; no stamp has every bit set. */
HELPER Stamp read_after(u64 result, const u64 &word)
{
    return {fresh((&word)[result == ~0ull])};
}

/* Once several blocks have read a granule, every write races, and reports that itself. */
HELPER bool is_contested(Stamp reads)
{
    return reads.tag() == SEVERAL_BLOCKS && !gridsh_state.has_fences;
}

/* Returns whether no write is sure to have come first. */
HELPER bool visit_to_read(const Visit &visit, const Self &self)
{
    RuntimeGranule &granule = *visit.granule;
    Stamp reads = {fresh(granule.reads)}, write = {fresh(granule.write)};
    bool is_news = !is_contested(reads);
    for (Stamp wanted = with_reader(reads, self); wanted.bits != reads.bits;
         wanted = with_reader(reads, self)) {
        u64 found = atomicCAS(&granule.reads, reads.bits, wanted.bits);
        if (found == reads.bits) {
            write = read_after(found, granule.write);
            break;
        }
        reads = {found};
    }

    if (!write.exists())
        return true;
    if (is_ordered_before(write.thread(), write.time(), self))
        return false;
    if (is_news)
        report_race(visit, write);
    return write.tag() & FIRST_WRITE;
}

HELPER void visit_to_write(const Visit &visit, const Self &self)
{
    RuntimeGranule &granule = *visit.granule;
    Stamp before = {0}, own = stamp_of(self.thread, self.time, visit.line | FIRST_WRITE);
    bool races = false;
    u64 found;
    while ((found = atomicCAS(&granule.write, before.bits, own.bits)) != before.bits) {
        before = {found};
        if (before.thread() == self.thread && before.time() == self.time)
            return; /* its earlier write stands for this one too */
        races = !is_ordered_before(before.thread(), before.time(), self);
        own =
            stamp_of(self.thread, self.time, visit.line | (races ? before.tag() & FIRST_WRITE : 0));
    }
    if (before.exists() && before.thread() != self.thread)
        mark(visit.element, SEVERAL_WRITERS);
    Stamp reads = read_after(found, granule.reads);
    if (races && !is_contested(reads))
        report_race(visit, before);

    bool overtakes = reads.exists() && !are_ordered_before(reads, self);
    /* The summary has lost who the several readers were, and an atomic comes after its own fence.
     */
    if (overtakes && has_acquired() &&
        (reads.tag() != ONE_THREAD || fresh(visit.element->atomic_writer)))
        overtakes = !take_on_trust();
    if (races || overtakes)
        report_race(visit, own);
}

HELPER void note_atomic_write(const Visit &visit, const Self &self)
{
    u32 writer = fresh(visit.element->atomic_writer);
    if (!writer)
        writer = atomicCAS(&visit.element->atomic_writer, 0, self.thread + 1);
    if (writer && writer != self.thread + 1)
        mark(visit.element, SEVERAL_WRITERS);
    if (!(visit.access & ACCESS_READS))
        mark(visit.element, STORED_ATOMICALLY);
}

/* An atomic that updates unwritten memory counts as reading it, whether or not it is the first. */
HELPER bool was_set_by_atomic(const Visit &visit)
{
    if (visit.access & ACCESS_WRITES)
        return fresh(visit.element->marks) & STORED_ATOMICALLY;
    return fresh(visit.element->atomic_writer);
}

HELPER void visit_granule(const Visit &visit, const Self &self, bool starts_unwritten)
{
    if ((visit.access & (ACCESS_WRITES | ACCESS_ATOMIC)) == ACCESS_WRITES) {
        visit_to_write(visit, self);
        return;
    }
    bool may_find_nothing = visit_to_read(visit, self) && starts_unwritten;
    bool uses_value = (visit.access & (ACCESS_READS | ACCESS_PADDING)) == ACCESS_READS;
    if (may_find_nothing && uses_value && !was_set_by_atomic(visit)) {
        gridsh_blame(FINDING_UNINITIALIZED, visit.element, visit.region, visit.line);
        u64 key = finding_key(FINDING_UNINITIALIZED, visit.line, visit.region);
        gridsh_report(key, visit.offset, visit.access, 0, 0);
    }
    if (visit.access & ACCESS_WRITES)
        note_atomic_write(visit, self);
}
