/* run_nvrtc.h: one run of NVRTC, in this process. The shell goes through worker.h instead. */
#pragma once

#include "compile/compile.h"

/* True if the compiler gave its verdict: PTX, or else only a log of the source's errors. */
bool run_nvrtc(const CompileRequest *request, Compiled *out, Error *err);
