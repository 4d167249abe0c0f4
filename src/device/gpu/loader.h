/* loader.h: the driver's calls that may assemble a kernel, which can take minutes. Each runs on a
 * thread of its own, which Ctrl-C abandons. */
#pragma once

#include "base/memory.h"
#include "device/gpu/load.h"

typedef struct LoadJob LoadJob;

typedef struct {
    const Driver *cu;
    CUcontext context;
    VEC(LoadJob *) abandoned;
} Loader;

/* These two fail only for Ctrl-C, or for want of a thread. The driver's result is an output. */
bool loader_load(Loader *loader, const char *ptx, LoadedPtx *out, Error *err);
bool loader_find(Loader *loader, CUmodule module, const char *name, CUfunction *out,
                 CUresult *result, Error *err);

/* Unloads what abandoned jobs have loaded by now. Returns whether one is still running, and so may
 * be using any module. */
bool loader_collect(Loader *loader);
void loader_close(Loader *loader);
