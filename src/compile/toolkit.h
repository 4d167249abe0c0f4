/* toolkit.h: NVRTC, nvcc and the CUDA headers, found and opened when first needed. */
#pragma once

#include "compile/compile.h"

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
    char include_folder[PATH_MAX], nvcc[PATH_MAX]; /* empty if they were not found */

    /* Once it is open. */
    NVRTC_FUNCTIONS(AS_NVRTC_FIELD)
    int major, minor;
} Toolkit;

/* Looks under $CUDA_HOME, $CUDA_PATH, the copy installed with gridsh, the toolkits of the build and
 * of nvcc, /usr/local/cuda and $GRIDSH_CUDA_PACKAGES; and then wherever the system keeps its
 * libraries. Only that last step loads NVRTC. */
const Toolkit *toolkit_find(Error *err);
/* Takes the paths that another process has found, in place of a search. */
void toolkit_adopt(const Toolkit *found);
/* As toolkit_find, and NVRTC is loaded. */
const Toolkit *toolkit_open(Error *err);
/* The toolkit has to be open. */
bool toolkit_is_at_least(const Toolkit *toolkit, int major, int minor);
/* The options for a request that both compilers take. The toolkit has to be open. */
bool toolkit_add_options(const Toolkit *toolkit, const CompileRequest *request, Arena *arena,
                         Strings *options, Error *err);
/* Adds the folders in which NVRTC is to look for the headers of the toolkit. Some may not exist. */
void toolkit_list_header_folders(const Toolkit *toolkit, Arena *arena, Strings *folders);
/* Looks for a file among the toolkit's libraries. */
bool toolkit_find_library(const char *name, char path[PATH_MAX]);
/* Looks for a program in the folders of PATH. */
bool toolkit_find_program(const char *name, char path[PATH_MAX]);
/* Looks for one of CUDA's programs in the toolkit, then beside nvcc, and then on PATH. */
bool toolkit_find_own_program(const char *name, char path[PATH_MAX]);
