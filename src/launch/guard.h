/* guard.h: an ordinary launch, in which no access leaves its array and which can be stopped. */
#pragma once

#include "launch/harness.h"

/* Returns whether the kernel ran to its end; what it did wrong is in `findings` either way.
 * `maps` is as for harness_describe, and gets the elements that are written marked. */
bool guard_launch(Harness *harness, const Call *call, const Geometry *geometry, Array *const *maps,
                  HarnessRun *run, Findings *findings, Error *err);
