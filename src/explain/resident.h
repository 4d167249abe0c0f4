/* resident.h: the replay of a cooperative launch, whose blocks wait for each other. */
#pragma once

#include "explain/replay.h"

/* Runs every block of the grid up to its next grid.sync(), in order, until all have ended. */
bool resident_run(Replay *replay, const Program *program, Error *err);

/* For resident.c, from replay.c. NULL after a failure. The block must be started before it runs. */
Block *replay_new_block(Replay *replay, const Program *program, Error *err);
/* False if the block has failed. */
bool replay_start_block(Replay *replay, Block *block, uint64_t number);
