/* slice.h: walks a tape backwards, and keeps the events whose values flow into some elements. */
#pragma once

#include "explain/story.h"
#include "explain/tape.h"

/* Builds the story's graph, without values but for those of literals. Fails only after Ctrl-C. */
bool slice_tape(const Replay *replay, const Tape *tape, const uint64_t *addresses, size_t count,
                unsigned bytes, Story *story, Error *err);
