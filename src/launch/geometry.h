/* geometry.h: whether a launch is within the limits of its device and its kernel. */
#pragma once

#include "launch/module.h"

/* Fails with ERROR_BAD_LAUNCH, giving the number asked for and the limit. `kernel` may be NULL. */
bool geometry_check(const Geometry *geometry, const DeviceInfo *device, const Kernel *kernel,
                    Error *err);
