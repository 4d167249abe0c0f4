/* embedded.h: the files of lua/ and kernels/, which the build puts into the program. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* "kernels/relu.cu"; NULL ends the table */
    const char *text; /* NUL-terminated */
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile embedded_files[];

const EmbeddedFile *embedded_find(const char *path);
