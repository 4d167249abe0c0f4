/* check.h: the runs behind k:check. Arrays hold the kernel's results until check_end puts them
 * back. */
#pragma once

#include "launch/harness.h"

/* A region that is watched for races and unwritten reads. */
typedef struct {
    uint32_t region;
    unsigned granule_shift;
    Array *array; /* NULL for a variable */
    DevPtr saved; /* the array's contents; 0 until they are saved */
} Shadow;

typedef struct {
    /* The caller sets these in a zeroed Check. */
    Harness *harness;
    const Call *call;
    Geometry geometry;
    Array **maps; /* as for harness_describe; they are only read. check_end frees the list */
    double timeout;

    Findings findings;
    double milliseconds; /* of the kernel, in the run that gave the findings */

    /* From check_investigate. A rival's variant is the index of its race in `watched`. */
    VEC(size_t) watched; /* indices of findings */
    Findings rivals, traces;
    RuntimeSample *samples; /* by trace, sampled block and thread */
    size_t samples_a_trace;

    VEC(Shadow) shadows;
    DevPtr workspace;
    uint64_t workspace_bytes;
    DevPtr coverage_totals;
} Check;

bool check_run(Check *check, Error *err);
/* Fills `coverage`, a u8 array of the parameter's shape without padding, from the last run. */
bool check_cover(Check *check, size_t param, Array *coverage, RuntimeCoverage *totals, Error *err);
/* Runs again, to find the other side of each race and to trace every region that has a finding or
 * whose parameter is `wanted`. */
bool check_investigate(Check *check, const bool *wanted, Error *err);
/* Restores the arrays. Accepts a check that has ended already. */
void check_end(Check *check);
