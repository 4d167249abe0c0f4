/* shadow.h: keeps each granule's word up to date, and reports races and reads of unwritten memory.
 * A word changes in one compare-and-swap, so of two accesses that race, the later sees the other.
 */
#pragma once

#include "runtime/granule.h"
#include "runtime/journal.h"

/* One access, at one granule. */
typedef struct {
    u32 region, access, line;
    i64 offset;
} Touch;

/* An element's marks are the lines that are blamed for a race and for an unwritten read. */
enum { BLAME_BITS = CONTEXT_LINE_BITS + 1, BLAME_MASK = (1 << BLAME_BITS) - 1 };

HELPER u32 *marks_at(const RuntimeRegion *region, i64 offset)
{
    return POINTER(u32, region->marks) + first_of_block(region, region->element_shift) +
           (offset >> region->element_shift);
}

/* Each element counts once, for the first line in the source that is to blame. */
HELPER void blame(u32 kind, Touch touch)
{
    u32 *place = marks_at(region_numbered(touch.region), touch.offset);
    u32 shift = kind == FINDING_RACE ? 0 : BLAME_BITS, marks = fresh(*place), blamed;
    for (;;) {
        blamed = marks >> shift & BLAME_MASK;
        if (blamed && blamed - 1 <= touch.line)
            return;
        u32 wanted = (marks & ~(BLAME_MASK << shift)) | (touch.line + 1) << shift;
        u32 found = swap_if(*place, marks, wanted);
        if (found == marks)
            break;
        marks = found;
    }
    count_finding(finding_key(kind, touch.line, touch.region, 0), 1);
    if (blamed)
        count_finding(finding_key(kind, blamed - 1, touch.region, 0), -1);
}

SLOW_PATH void gridsh_read_unwritten(u32 region, i64 offset, u32 access, u32 line)
{
    Touch touch = {region, access, line, offset};
    blame(FINDING_UNINITIALIZED, touch);
    gridsh_report(finding_key(FINDING_UNINITIALIZED, line, region, 0), offset, access, 0, 0);
}

/* A race goes under the line of a write. Its example is one side, and a watch finds the other. */
HELPER void report_race(Touch write, Example example)
{
    blame(FINDING_RACE, write);
    offer_example(finding_for(finding_key(FINDING_RACE, write.line, write.region, 0)), example,
                  true);
}

/* The shadow of shared memory lasts for one wave, so all the blocks share these bits. */
HELPER u32 *suspects_word(const RuntimeRegion *region, i64 offset, u32 *bit)
{
    u64 granule = (u64)offset >> region->granule_shift;
    *bit = 1U << granule % 32;
    return POINTER(u32, region->suspects) + granule / 32;
}

HELPER bool is_suspect(const RuntimeRegion *region, i64 offset, u32 access)
{
    u32 bit, found = 0;
    for (i64 at = offset; at < offset + size_of(access); at += 1 << region->granule_shift) {
        const u32 *word = suspects_word(region, at, &bit);
        found |= fresh(*word) & bit;
    }
    return found;
}

/* `word` is what the access found. A plain write is blamed before an atomic. */
SLOW_PATH void gridsh_conflict(u32 number, i64 offset, u32 access, u32 line, u64 word)
{
    const RuntimeRegion *region = region_numbered(number);
    u32 bit, *suspects = suspects_word(region, offset, &bit);
    if (!(fresh(*suspects) & bit)) {
        set_bits(*suspects, bit);
        note(FINDING_NEW_SUSPECT);
    }
    if (STATE.journal)
        return;

    View view = view_of(region);
    Actor self = find_actor(&view);
    Visit visit = visit_granule(word, region->layout, &self, access, line);
    const Granule *last = &visit.before;
    Touch own = {number, access, line, offset}, earlier = {number, access, last->line, offset};
    Example own_side = {thread_number(), offset, access, race_detail(self.epoch, LEVELS, line)};
    Example last_side = {thread_number() - self.thread + last->thread, offset,
                         ACCESS_WRITES | (last->is_atomic ? ACCESS_READS | ACCESS_ATOMIC : 0U),
                         race_detail(last->epoch, last->write_levels, last->line)};
    bool is_plain_racing = !last->is_atomic && visit.conflict < last->write_levels;
    if (is_plain_racing)
        report_race(earlier, last_side);
    if (access & ACCESS_WRITES && !(access & ACCESS_ATOMIC && is_plain_racing))
        report_race(own, own_side);
    else if (!is_plain_racing && visit.apart < last->write_levels)
        report_race(earlier, last_side);
    else if (!is_plain_racing && last->write_levels &&
             (last->has_several_writers || !is_used_by_several(last, visit.conflict)))
        report_race(earlier, own_side); /* a read among atomics that the granule has not kept */
}

/* Whether a write is sure to have given the granule its value. In a run with a journal, a write
 * that came first in time is enough, since only the host can tell if it is in order. So is one
 * further up the source that several threads made, since the reader may be among them. */
HELPER bool finds_value(const Visit *visit, Touch touch)
{
    const Granule *granule = &visit->before;
    return granule->set_levels && (visit->apart >= granule->set_levels || STATE.journal ||
                                   (granule->is_atomic && touch.access & ACCESS_ATOMIC) ||
                                   (granule->has_several_writers && granule->line < touch.line));
}

HELPER bool starts_unwritten(const RuntimeRegion *region, i64 offset, u32 access)
{
    /* Libraries such as CUB load spare elements of their shared storage, to no effect. */
    if (region->memory == MEMORY_SHARED)
        return (access & (ACCESS_IN_HEADER | ACCESS_ATOMIC)) != ACCESS_IN_HEADER;
    return region->written && !POINTER(const u8, region->written)[offset >> region->element_shift];
}

/* Returns whether the access finds a value that this launch wrote. With `only_if_fine`, it returns
 * whether it has recorded the access, which it does unless there may be something to report.
 * A stale word does no harm: it either has this access in it already, or fails the swap. */
HELPER bool update_word(const View *view, Touch touch, bool only_if_fine)
{
    const RuntimeRegion *region = view->region;
    u64 *place = &view->words[touch.offset >> region->granule_shift];
    Actor self = find_actor(view);
    bool is_shared = region->memory == MEMORY_SHARED;
    u64 word;
    if (!is_shared && !(touch.access & ACCESS_READS)) { /* most elements are written just once */
        Visit first = visit_granule(0, region->layout, &self, touch.access, touch.line);
        word = swap_if(*place, 0, pack_granule(&first.after, region->layout));
        if (!word)
            return only_if_fine;
    } else {
        word = cached(*place);
    }
    for (;;) {
        Visit visit = visit_granule(word, region->layout, &self, touch.access, touch.line);
        bool has_value = finds_value(&visit, touch);
        bool may_be_unset =
            !has_value && access_uses_value(touch.access) && (is_shared || region->written);
        if (only_if_fine && (visit.conflict != LEVELS || may_be_unset))
            return false;
        u64 wanted = pack_granule(&visit.after, region->layout), found = word;
        if (wanted != word)
            found =
                is_shared ? swap_in_block_if(*place, word, wanted) : swap_if(*place, word, wanted);
        if (found != word) {
            word = found;
            continue;
        }
        if (!only_if_fine && visit.conflict != LEVELS)
            gridsh_conflict(touch.region, touch.offset, touch.access, touch.line, word);
        return only_if_fine || has_value;
    }
}

HELPER void shadow_access(const View *view, i64 offset, u32 access, u32 context)
{
    const RuntimeRegion *region = view->region;
    Touch touch = {region->canonical, access, line_of(context), offset};
    i64 end = offset + size_of(access);
    NOT_UNROLLED for (; touch.offset < end; touch.offset += 1 << region->granule_shift)
    {
        bool has_value =
            access & ACCESS_QUIET
                ? has_been_set(fresh(view->words[touch.offset >> region->granule_shift]))
                : update_word(view, touch, false);
        if (!has_value && access_uses_value(access) &&
            starts_unwritten(region, touch.offset, access))
            gridsh_read_unwritten(touch.region, touch.offset, access, touch.line);
    }
}
