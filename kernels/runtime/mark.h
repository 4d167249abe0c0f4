/* mark.h: the word that check keeps beside a value which may be unset. A mark is 0 for a proper
 * value, and otherwise says where the value came from. It is both C and CUDA. */
#pragma once

#include "runtime/abi.h"

/* Of two marks the larger is kept, so a division by an unset zero is blamed on what was unset.
 * Columns: id, the name that Lua sees. */
#define MARK_SOURCES(X)     \
    X(DIVISION, "division") \
    X(SHARED, "shared")     \
    X(LANE, "lane")         \
    X(LOCAL, "local")

#define AS_MARK_SOURCE(id, name) SOURCE_##id,
typedef enum { SOURCE_NONE, MARK_SOURCES(AS_MARK_SOURCE) } MarkSource;

/* The fields, from the lowest bit. The detail of a local is 1 + its place among the declared ones,
 * or 0. That of a lane is its number, below its LaneAbsence. That of a division is 1 for a
 * remainder. The line is an index, as in a context. */
enum {
    MARK_SET_BYTES = 0xff,        /* a bit for each byte of the value that is set all the same */
    MARK_MAY_BE_PADDING = 1 << 8, /* so it may be copied, though not computed on */
    MARK_LINE_SHIFT = 9,
    MARK_DETAIL_SHIFT = MARK_LINE_SHIFT + CONTEXT_LINE_BITS,
    MARK_DETAIL_MASK = 0x1ff,
    MARK_SOURCE_SHIFT = 29,
};

typedef enum { LANE_NOT_NAMED, LANE_NOT_THERE, LANE_NOT_LAUNCHED } LaneAbsence;
enum { LANE_ABSENCE_SHIFT = 5 };

typedef enum { REACHES_MEMORY, REACHES_ADDRESS, REACHES_BRANCH } MarkUse;
/* The detail of a finding's example has the use and its line, above the mark. */
enum { EXAMPLE_LINE_SHIFT = 32, EXAMPLE_USE_SHIFT = 48 };

/* What the runtime is told of a load or a store, above its size. */
enum { MOVE_SIZE_MASK = 0xff, MOVE_IN_HEADER = 1 << 8, MOVE_OF_MEMBER = 1 << 9 };

/* Each thread keeps the lowest and the highest address of its frames, before its marks. */
enum { MARKS_HEAD_BYTES = 8 };

RUNTIME_INLINE unsigned mark_new(MarkSource source, unsigned detail)
{
    return (unsigned)source << MARK_SOURCE_SHIFT | detail << MARK_DETAIL_SHIFT;
}

RUNTIME_INLINE MarkSource mark_source(unsigned mark)
{
    return (MarkSource)(mark >> MARK_SOURCE_SHIFT);
}

RUNTIME_INLINE unsigned mark_detail(unsigned mark)
{
    return mark >> MARK_DETAIL_SHIFT & MARK_DETAIL_MASK;
}

RUNTIME_INLINE unsigned mark_line(unsigned mark)
{
    return mark >> MARK_LINE_SHIFT & CONTEXT_LINE_MASK;
}
