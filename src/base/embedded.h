/* embedded.h: the Lua, CUDA and C files that the build puts into the program. */
#pragma once

#include <stddef.h>

/* The files in this folder are Lua modules, and are kept as bytecode. */
#define EMBEDDED_LUA_FOLDER "lua/"
/* How the chunk name of such a module starts. */
#define EMBEDDED_CHUNK_PREFIX "=gridsh/"

typedef struct {
    const char *path; /* "kernels/builtins/relu.cu"; NULL ends the table */
    const char *text; /* NUL-terminated */
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile embedded_files[];

const EmbeddedFile *embedded_find(const char *path);
