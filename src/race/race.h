/* race.h: judges the journal of a run (kernels/runtime/journal.h) for races. The order of two
 * accesses follows from barriers, and from fences on both sides of a flag that was really read. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "runtime/abi.h"

typedef struct {
    const RuntimeEvent *events;
    uint32_t count;
    const RuntimeRegion *regions;
    size_t region_count;
    uint32_t block_size; /* padded to whole warps */
} Journal;

/* Columns: id, the name that Lua sees. Each but the last two is a change that the journal is judged
 * with once more, and is named only if the race is then gone. */
#define RACE_CURES(X)                                                             \
    X(SCOPE, "scope")         /* every fence and atomic is the whole device's */  \
    X(RELEASE, "release")     /* a fence before each signal */                    \
    X(ACQUIRE, "acquire")     /* a fence after each wait */                       \
    X(GATHER, "gather")       /* a barrier and a fence before each signal */      \
    X(BROADCAST, "broadcast") /* a fence and a barrier after each wait */         \
    X(LOCK, "lock")           /* one side holds a lock that the other does not */ \
    X(CLAIM, "claim")         /* both hold a lock that is not taken atomically */

#define AS_CURE_BIT(id, name) CURE_BIT_##id,
#define AS_CURE(id, name) CURE_##id = 1 << CURE_BIT_##id,
enum { RACE_CURES(AS_CURE_BIT) };
enum { RACE_CURES(AS_CURE) };

/* The races on one region that go under one line. The events are the journal's own. */
typedef struct {
    uint64_t elements;
    const RuntimeEvent *write, *other; /* an example */
    int64_t offset;
    unsigned cures; /* all are needed */
    /* The accesses to a flag or a lock beside which the cures belong. Either may be NULL. */
    const RuntimeEvent *signal, *wait;
    bool is_lock; /* `wait` takes a lock, and `signal` releases it */
} Race;

typedef struct {
    VEC(Race) races;
    bool is_partial; /* the journal was too involved to be followed to its end */
} Verdict;

/* Fails only after Ctrl-C. The caller frees the races' items. */
bool race_judge(const Journal *journal, Verdict *out, Error *err);
