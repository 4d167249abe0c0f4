/* steps.h: check's runtime as steps of native code, which are many times faster than its PTX. */
#pragma once

#include "device/emulator/program.h"

/* What kernels/runtime/check.cu compiles to, but with the functions only declared. */
extern const char native_runtime[];

/* NULL if there is no such function. The step's inputs are the call's arguments, of which the last
 * input is always the last argument. Its output is the result. */
StepFn *native_step_named(const char *name);
