/* sample.h: runs a sample of a launch's blocks on the emulator, and scales what they do up to the
 * whole grid. Nothing here depends on a card: lua/gridsh/measure/estimate turns it into a time. */
#pragma once

#include "estimate/traffic.h"

/* A site's work in the whole launch. */
typedef struct {
    double visits, lanes;
    double counts[ACCESS_COUNT_KINDS];
} SiteWork;

/* Sums over blocks. */
typedef struct {
    SiteWork *sites;
    SpanTraffic *spans;
    double gaps[GAP_CLASSES];
    double local_sectors;
    double requests; /* to global or local memory, by the warp of each block that makes most */
    Delay path;
} Work;

typedef struct {
    Work work;
    Cost *costs;          /* by site */
    SpanSharing *sharing; /* among neighbouring blocks, by the mirror's spans */
    Delay longest_path;
    double atomic_queue; /* turns at the busiest slice of the L2 cache */
    uint64_t blocks;     /* that were run for `work` */
    uint64_t skipped_accesses;
    bool has_passed_grid_sync; /* without waiting */
    bool has_cut_loops;
    bool has_halted; /* a failed assert or a trap ended a thread */
    /* Lines of loops that spoil the sample, or -1; 0 for one with no line. */
    int unfinished_line; /* it had not ended when the time ran out */
    int dependent_line;  /* how long it runs depends on other blocks */
} Sample;

/* `effort` is 1 for a sample that takes about half a second. The sample ends early if it reaches
 * `seconds`, and is otherwise the same on every machine. The caller frees it after a failure too.
 */
bool sample_take(Replay *replay, double effort, double seconds, Sample *sample, Error *err);
void sample_free(Sample *sample);
