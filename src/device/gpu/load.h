/* load.h: handing PTX to the driver, which compiles it for the card. */
#pragma once

#include "device/gpu/driver.h"

typedef struct {
    CUresult result;
    CUmodule module;
    bool is_newer_than_driver;
    char log[768]; /* after a failure, it may say why */
} LoadedPtx;

LoadedPtx load_ptx(const Driver *cu, const char *ptx);
/* Whether loading failed for what the PTX holds, rather than for the state of the GPU. */
bool load_blames_ptx(const LoadedPtx *loaded);
/* Fills *err for a failure that load_blames_ptx accepts, and returns false. */
bool load_explain(const Driver *cu, const LoadedPtx *loaded, Error *err);
