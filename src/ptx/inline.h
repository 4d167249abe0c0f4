/* inline.h: replaces calls of the toolkit's wrappers by their bodies.
 * Without optimisation, `atomicCAS`, `__shfl_sync`, `min` and their like stay calls of tiny
 * functions, which hide the instruction and its operands from any analysis of the caller. */
#pragma once

#include "base/text.h"
#include "ptx/ptx.h"

/* How the registers of inlined code start. */
#define PTX_INLINED "%inlined_"

/* Adds the module's text to `out`, with each direct call of a wrapper replaced. Arguments and
 * results travel by `mov`, and the inlined instructions have the line of the call. */
void ptx_inline_wrappers(const PtxModule *module, Text *out);
