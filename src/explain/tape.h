/* tape.h: the record of a run that is needed to walk it backwards: which lanes ran which site, and
 * where their accesses went. It holds no values, so it costs an entry for a warp, not for a lane.
 */
#pragma once

#include "explain/replay.h"

/* An entry's details are a number for each lane: the address of an access, the source of a shuffle
 * (WARP_SIZE for an absent lane), or the index of the function that a pointer calls. */
typedef enum { DETAILS_NONE, DETAILS_LINEAR, DETAILS_LISTED } DetailsForm;

typedef struct {
    uint32_t site, active;
    uint32_t chosen; /* the lanes in which a selp took its first operand, or a cas succeeded */
    uint8_t warp, details_form;
    bool is_after, starts_block;
} TapeEntry;

typedef struct {
    Listener listener;
    VEC(TapeEntry) entries;
    VEC(uint64_t) details;
    uint64_t dropped; /* a tape that grows too long loses its oldest entries */
    uint64_t last_block;
} Tape;

/* The caller frees the tape after a failure too. */
bool tape_record(Replay *replay, BlockRange blocks, Tape *tape, Error *err);
void tape_free(Tape *tape);

/* One entry, as the tape is read from its end. */
typedef struct {
    TapeEntry entry;
    uint64_t number, block;
    const uint64_t *details;
} TapeCursor;

TapeCursor tape_end(const Tape *tape);
/* False at the start of the tape. */
bool tape_step_back(const Tape *tape, TapeCursor *cursor);
uint64_t tape_detail(const TapeCursor *cursor, uint32_t lane);
