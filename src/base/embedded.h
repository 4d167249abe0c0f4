/* embedded.h: the Lua, CUDA and C files that the build puts into the program. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* "kernels/builtins/relu.cu"; NULL ends the table */
    const char *text; /* NUL-terminated */
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile embedded_files[];

const EmbeddedFile *embedded_find(const char *path);
