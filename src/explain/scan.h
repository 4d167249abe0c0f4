/* scan.h: quick runs that look for the blocks which matter. */
#pragma once

#include "explain/replay.h"

typedef struct {
    uint64_t address, block;
    uint32_t thread, site;
} Write;

typedef struct {
    Listener listener;
    /* What to look for: an element of an array. */
    uint64_t array_start, array_bytes, address;
    unsigned element_bytes;
    bool lists_writes;
    uint64_t most_work; /* no further block is started after this; 0 for no limit */

    BlockRange blocks; /* a run may have others too */
    uint64_t hits;     /* writes to the element */
    Write first_hit, last_hit;
    Write nearest;     /* among the writes to the array; its address is 0 if there were none */
    VEC(Write) writes; /* the first few thousand to the array, an element at a time */
} WriteScan;

/* The caller frees the writes' items. */
bool scan_for_writes(Replay *replay, BlockRange blocks, WriteScan *scan, Error *err);

typedef struct {
    Listener listener;
    uint64_t array_start, array_bytes;
    PtxType type; /* of the array's elements, a float */
    uint64_t most_work;

    uint64_t block_with_birth; /* 1 + its number */
    VEC(uint64_t) addresses;
} NonFiniteScan;

/* Runs blocks until one may have made a NaN or an infinity by arithmetic, and has also stored such
 * values in the array. Lists where; the caller frees the items. */
bool scan_for_non_finite(Replay *replay, BlockRange blocks, NonFiniteScan *scan, Error *err);
