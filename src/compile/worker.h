/* worker.h: NVRTC in a process of its own, since it cannot be interrupted, and aborts when memory
 * runs out. The worker is this same program. It starts when it is first needed, and is kept. */
#pragma once

#include "compile/compile.h"

/* As run_nvrtc. Ctrl-C kills the worker, and a worker's death is a compile error. */
bool worker_run_nvrtc(const CompileRequest *request, Compiled *out, Error *err);

/* Every program that compiles calls this first. In a worker it never returns. */
void worker_serve_if_asked(int argc, char **argv);
