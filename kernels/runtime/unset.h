/* unset.h: reports the use of a marked value, and keeps the marks of values that are not in
 * registers: one for every four bytes of shared memory, local memory and parameters. */
#pragma once

#include "runtime/mark.h"
#include "runtime/places.h"

/* A finding stands for one source. Its example has the line and the kind of the use. */
ENTRY_POINT void gridsh_use_unset(u32 mark, u32 use, u32 context)
{
    u32 detail = mark_source(mark) == SOURCE_LOCAL ? mark_detail(mark) : 0;
    u64 key = finding_key(FINDING_UNSET_VALUE, mark_line(mark), 0,
                          mark_new(mark_source(mark), detail) >> MARK_DETAIL_SHIFT);
    gridsh_report(
        key, 0, 0,
        (u64)use << EXAMPLE_USE_SHIFT | (u64)line_of(context) << EXAMPLE_LINE_SHIFT | mark, 1);
}

HELPER u32 at_line(u32 mark, u32 context)
{
    return mark_line(mark) ? mark : mark | line_of(context) << MARK_LINE_SHIFT;
}

/* The mark of what a shuffle gets from a lane that takes no part in it. */
ENTRY_POINT u32 gridsh_absent_lane(u32 lane, u32 members, u32 context)
{
    u32 thread = thread_in_block() / WARP * WARP + lane;
    u32 why = thread >= block_extent(0) * block_extent(1) * block_extent(2) ? LANE_NOT_LAUNCHED
              : members >> lane & 1                                         ? LANE_NOT_THERE
                                                                            : LANE_NOT_NAMED;
    return at_line(mark_new(SOURCE_LANE, why << LANE_ABSENCE_SHIFT | lane), context);
}

/* Marks in memory, which starts as zeros. They are kept as mark ^ `initial`. */
typedef struct {
    u32 *words; /* null where none are kept */
    u32 stride, initial;
    u32 offset; /* in bytes, of the value that is wanted */
} MarkPlace;

/* A block has the marks of its shared memory, and then its threads', a word of each in turn. */
HELPER u32 *marks_of_block(void)
{
    u64 of_thread = MARKS_HEAD_BYTES + STATE.param_mark_bytes + STATE.local_mark_bytes;
    u64 of_block = STATE.shared_mark_bytes + of_thread * padded_block_size();
    return POINTER(u32, STATE.value_marks + block_in_wave() * of_block);
}

HELPER MarkPlace place_in_thread(u32 offset)
{
    MarkPlace place = {marks_of_block() + STATE.shared_mark_bytes / 4 + thread_in_block(),
                       padded_block_size(), 0, offset};
    return place;
}

HELPER MarkPlace place_of_address(u64 address)
{
    MarkPlace place = {0, 1, mark_new(SOURCE_SHARED, 0), 0};
    if (memory_at(address) == MEMORY_LOCAL && STATE.local_mark_bytes)
        return place_in_thread(MARKS_HEAD_BYTES + STATE.param_mark_bytes +
                               ((u32)address & (STATE.local_mark_bytes - 1)));
    if (memory_at(address) == MEMORY_SHARED) {
        place.offset = offset_in_shared(address);
        if (place.offset >= STATE.reserved_shared && place.offset < STATE.shared_mark_bytes)
            place.words = marks_of_block();
    }
    return place;
}

HELPER u32 *mark_word(MarkPlace place, u32 ahead)
{
    return place.words + (u64)((place.offset + ahead) / 4) * place.stride;
}

/* A bit for each of `size` bytes from `first` on: whether it is set. */
HELPER u32 set_bytes(u32 mark, u32 first, u32 size)
{
    return (mark ? mark >> first % 8 : ~0U) & ((1U << size) - 1);
}

HELPER u32 read_mark(MarkPlace place, u32 size)
{
    u32 piece = smaller(size, 4), found = 0, set = 0;
    NOT_UNROLLED for (u32 done = 0; done < size; done += piece)
    {
        u32 mark = fresh(*mark_word(place, done)) ^ place.initial;
        u32 bytes = set_bytes(mark, place.offset % 4, piece);
        set |= bytes << done;
        if (bytes != set_bytes(0, 0, piece) && mark > found)
            found = mark;
    }
    return found ? (found & ~MARK_SET_BYTES) | (set & MARK_SET_BYTES) : 0;
}

/* The mark of a word, once `size` of its bytes from `first` on have been stored. */
HELPER u32 merged_mark(u32 held, u32 first, u32 size, u32 mark, u32 set)
{
    u32 all = set_bytes(0, 0, size);
    u32 now_set = (set_bytes(held, 0, 4) & ~(all << first)) | set << first;
    return now_set == set_bytes(0, 0, 4) ? 0
                                         : ((set == all ? held : mark) & ~MARK_SET_BYTES) | now_set;
}

HELPER void write_mark(MarkPlace place, u32 size, u32 mark)
{
    u32 piece = smaller(size, 4);
    NOT_UNROLLED for (u32 done = 0; done < size; done += piece)
    {
        u32 *word = mark_word(place, done), set = set_bytes(mark, done, piece);
        if (piece == 4) {
            set_fresh(*word, merged_mark(0, 0, 4, mark, set) ^ place.initial);
            continue;
        }
        for (u32 held = fresh(*word), expected = ~held; held != expected;) {
            expected = held;
            u32 wanted = merged_mark(held ^ place.initial, place.offset % 4, piece, mark, set);
            held = swap_in_block_if(*word, expected, wanted ^ place.initial);
        }
    }
}

ENTRY_POINT u32 gridsh_load_mark(u64 address, u32 move, u32 context)
{
    MarkPlace place = place_of_address(address);
    u32 mark = place.words ? read_mark(place, move & MOVE_SIZE_MASK) : 0;
    /* The kernel's own read of unwritten shared memory is a finding already. */
    if (!mark || (!(move & MOVE_IN_HEADER) && (mark & ~MARK_SET_BYTES) == place.initial))
        return 0;
    if ((mark & ~MARK_SET_BYTES) == place.initial)
        mark |= MARK_MAY_BE_PADDING;
    if (move & MOVE_OF_MEMBER && !(mark & MARK_SET_BYTES))
        mark &= ~MARK_MAY_BE_PADDING;
    return at_line(mark, context);
}

/* Libraries such as CUB pass spare values through their shared storage, to no effect. */
ENTRY_POINT void gridsh_store_mark(u64 address, u32 move, u32 mark, u32 context)
{
    u32 size = move & MOVE_SIZE_MASK, memory = memory_at(address);
    bool is_passing = memory == MEMORY_LOCAL || (memory == MEMORY_SHARED && move & MOVE_IN_HEADER);
    if (!is_passing) {
        u32 judged = smaller(size, 8);
        if (!(mark & MARK_MAY_BE_PADDING) && set_bytes(mark, 0, judged) != set_bytes(0, 0, judged))
            gridsh_use_unset(mark, REACHES_MEMORY, context);
        mark = 0;
    }
    MarkPlace place = place_of_address(address);
    if (place.words)
        write_mark(place, size, mark);
}

/* Each function's parameters and result have a place of their own. */
ENTRY_POINT void gridsh_pass_mark(u32 offset, u32 size, u32 mark)
{
    write_mark(place_in_thread(MARKS_HEAD_BYTES + offset), size, mark);
}

ENTRY_POINT u32 gridsh_receive_mark(u32 offset, u32 size)
{
    return read_mark(place_in_thread(MARKS_HEAD_BYTES + offset), size);
}

/* Only the assembler knows how far apart frames lie. If two could share their marks, the host runs
 * the kernel again with more room. */
HELPER void note_frame(u32 start, u32 bytes)
{
    u32 *lowest = mark_word(place_in_thread(0), 0), *highest = mark_word(place_in_thread(0), 4);
    *lowest = ~smaller(~*lowest, start);
    *highest = ~smaller(~*highest, ~(start + bytes));
    u32 span = *highest - ~*lowest + 8;
    if (span > STATE.local_mark_bytes)
        gridsh_report(finding_key(FINDING_NEEDS_MARKS, 0, 0, 0), span, 0, 0, 1);
}

/* Gives one mark to a frame or a local variable. `padding` has a bit for each word of an item. */
ENTRY_POINT void gridsh_mark_local(u64 address, u32 bytes, u32 mark, u32 item_bytes, u64 padding)
{
    if (!STATE.local_mark_bytes || memory_at(address) != MEMORY_LOCAL)
        return;
    note_frame((u32)address, bytes);
    NOT_UNROLLED for (u32 done = 0, piece; done < bytes; done += piece)
    {
        piece = (address + done) % 4 == 0 && bytes - done >= 4 ? 4 : 1;
        bool may_be_padding = padding && padding >> done % item_bytes / 4 % 64 & 1;
        write_mark(place_of_address(address + done), piece,
                   may_be_padding ? mark | MARK_MAY_BE_PADDING : mark);
    }
}
