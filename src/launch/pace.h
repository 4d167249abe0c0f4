/* pace.h: how many blocks go into each wave, so that no wave outlasts the display's watchdog. */
#pragma once

#include "launch/harness.h"

typedef struct {
    uint64_t blocks; /* for the next wave */
    uint64_t fewest, most;
    double target_seconds;
} Pace;

/* With no watchdog, every wave has `most_blocks`. */
bool pace_start(Pace *pace, Harness *harness, const Geometry *geometry, uint64_t most_blocks,
                Error *err);
/* Sizes the next wave from the last. */
void pace_adjust(Pace *pace, uint64_t blocks, double seconds);
