/* toolkit.h: NVRTC and the CUDA headers, found and opened when first needed. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <nvrtc.h>

#define NVRTC_FUNCTIONS(X)  \
    X(Version)              \
    X(GetErrorString)       \
    X(GetNumSupportedArchs) \
    X(GetSupportedArchs)    \
    X(CreateProgram)        \
    X(DestroyProgram)       \
    X(AddNameExpression)    \
    X(CompileProgram)       \
    X(GetLoweredName)       \
    X(GetProgramLogSize)    \
    X(GetProgramLog)        \
    X(GetPTXSize)           \
    X(GetPTX)

#define AS_NVRTC_FIELD(name) __typeof__(nvrtc##name) *name;
typedef struct {
    char root[PATH_MAX], library[PATH_MAX];
    char include_folder[PATH_MAX]; /* empty if the headers were not found */

    /* Once it is open. */
    NVRTC_FUNCTIONS(AS_NVRTC_FIELD)
    int major, minor;
} Toolkit;

/* Looks under $CUDA_HOME, $CUDA_PATH, the toolkit of the build and /usr/local/cuda, and then
 * wherever the system keeps its libraries. Only that last step loads NVRTC. */
const Toolkit *toolkit_find(Error *err);
/* The same, and NVRTC is loaded. */
const Toolkit *toolkit_open(Error *err);
/* The newest architecture that both NVRTC and a device of this capability know. */
bool toolkit_architecture(const Toolkit *toolkit, int capability, int *out, Error *err);
