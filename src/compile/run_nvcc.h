/* run_nvcc.h: one run of `nvcc -ptx`, which unlike NVRTC takes host code and host headers. */
#pragma once

#include "compile/compile.h"

/* As run_nvrtc. Fails with ERROR_UNSUPPORTED if there is no nvcc, or it cannot work. */
bool run_nvcc(const CompileRequest *request, Compiled *out, Error *err);
