/* guard.h: an ordinary launch, in which no access leaves its array and which can be stopped. */
#pragma once

#include "launch/harness.h"

/* Returns whether the kernel ran to its end; what it did wrong is in `findings` either way.
 * The elements that are written get marked in the maps of `slots`. */
bool guard_launch(Harness *harness, const Call *call, const Geometry *geometry, const Slots *slots,
                  HarnessRun *run, Findings *findings, Error *err);
