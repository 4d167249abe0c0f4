/* packing.h: requests and results as runs of bytes, for the cache and for the worker.
 * Packing appends to `packed`. Unpacking trusts the bytes to be what was packed. */
#pragma once

#include "compile/compile.h"

void compiled_pack(const Compiled *compiled, Text *packed);
/* Reads from `offset` to the end. */
void compiled_unpack(const Text *packed, size_t offset, Compiled *out);

/* Only this same program can unpack a request. */
void request_pack(const CompileRequest *request, Text *packed);
/* The strings stay in `packed`, and the lists of them go in `arena`. */
CompileRequest request_unpack(const Text *packed, Arena *arena);
