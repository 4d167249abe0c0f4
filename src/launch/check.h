/* check.h: the runs behind k:check. Arrays hold the kernel's results until check_end puts them
 * back. */
#pragma once

#include "launch/harness.h"
#include "race/race.h"

/* A region that is watched for races and unwritten reads. */
typedef struct {
    uint32_t region;
    unsigned granule_shift;
    Array *array; /* NULL for a variable */
    DevPtr saved; /* the array's contents; 0 until they are saved */
} Shadow;

/* Whose word the races of a check are. */
typedef enum {
    RACES_BY_SHADOW,    /* those in `findings`. The verdict may have cures for them */
    RACES_BY_JOURNAL,   /* those of the verdict */
    RACES_PARTLY_KNOWN, /* the same, but not all of the run was judged */
} RaceSource;

typedef struct {
    /* The caller sets these in a zeroed Check. */
    Harness *harness;
    const Call *call;
    Geometry geometry;
    Slots *slots; /* their maps are only read. check_end frees the list */
    double timeout;

    Findings findings;
    double milliseconds; /* of the kernel, in the run that gave the findings */

    /* From check_order. */
    RaceSource race_source;
    RuntimeEvent *events;
    Verdict verdict;

    /* From check_investigate. An other side's variant is its race's index in `watched`. */
    VEC(size_t) watched; /* indices of findings */
    Findings other_sides, traces;
    RuntimeSample *samples; /* by trace, sampled block and thread */
    size_t samples_a_trace;

    VEC(Shadow) shadows;
    DevPtr workspace;
    uint64_t workspace_bytes;
    DevPtr coverage_totals;
} Check;

/* check.c. check_run finds every fault, but takes only the barriers of whole blocks and warps for
 * order. */
bool check_run(Check *check, Error *err);
/* Fills `coverage`, a u8 array of the slot's shape without padding, and `totals`, from the last
 * run. Either may be NULL. The slot must have had a shadow. */
bool check_coverage(Check *check, size_t slot, Array *coverage, RuntimeCoverage *totals,
                    Error *err);
/* Restores the arrays. Accepts a check that has ended already. */
void check_end(Check *check);

/* journal.c: if check_run saw conflicts, and the kernel has other means of order, runs it again
 * with a journal and has that judged. */
bool check_order(Check *check, Error *err);

/* evidence.c: runs again, to find the other side of each race and to trace every region that has a
 * finding or whose slot is `wanted`. */
bool check_investigate(Check *check, const bool *wanted, Error *err);
