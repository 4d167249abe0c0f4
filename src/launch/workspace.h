/* workspace.h: the device memory behind a check, and one run of the kernel over it. */
#pragma once

#include "launch/check.h"

/* What a run gathers besides findings. A zeroed one asks for nothing. */
typedef struct {
    DevPtr journal;
    uint32_t journal_capacity;
    const bool *is_traced; /* by canonical region; asks for evidence */
    const RuntimeWatch *watches;
} RunExtras;

static inline uint64_t check_block_size(const Check *check)
{
    return round_up(geometry_threads(&check->geometry), WARP_SIZE);
}

/* The most threads that a word of shadow can tell apart, given the kernel's lines. */
uint64_t workspace_most_threads(const Harness *harness);
/* How many samples each trace has. */
size_t workspace_samples(const Check *check);

/* Starts from the arrays as they were before the check. */
bool workspace_run(Check *check, const RunExtras *extras, Findings *findings, Error *err);
/* Puts the arrays back, and gives up the memory. */
void workspace_release(Check *check);
