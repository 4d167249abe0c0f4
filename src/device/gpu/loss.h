/* loss.h: telling that the GPU's context is lost or stuck, and saying why. */
#pragma once

#include "device/backend.h"
#include "device/gpu/driver.h"

/* Whether every call will fail after one that failed with `result`. */
bool loss_follows(const Driver *cu, CUresult result);

/* These fill *err and return false. */
bool loss_explain(const Driver *cu, const DeviceInfo *info, CUresult result, Error *err);
bool loss_explain_survived(const Driver *cu, CUresult result, const char *doing, Error *err);
bool loss_explain_stuck(const DeviceInfo *info, Error *err);
