/* wmma_probe.h: tries whether a GPU lays out the fragments of `wmma` as src/ptx/fragments.h says.
 * PTX leaves that open, and on a card that differs, spelled-out loads would give wrong numbers. */
#pragma once

#include "device/backend.h"
#include "ptx/ptx.h"

/* Sets `*agrees` to whether each `wmma.load` and `wmma.store` that the kernel can reach moves the
 * same data on the device as its expansion does. */
bool wmma_probe(Backend *device, const PtxModule *module, const char *kernel, bool *agrees,
                Error *err);
