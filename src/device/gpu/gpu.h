/* gpu.h: the back end that runs on a GPU, through the CUDA driver. */
#pragma once

#include "device/backend.h"

/* 0, with the reason, if there is no GPU. */
int gpu_count(Error *err);
bool gpu_describe(int index, DeviceInfo *out, Error *err);
Backend *gpu_open(int index, Error *err);
