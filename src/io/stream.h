/* stream.h: reading and writing bytes, in pieces small enough for Ctrl-C to be prompt. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    uint8_t *data;
    size_t size;
} Bytes;

/* `out` starts zeroed, and the caller frees its data after a failure too. */
bool stream_read_file(const char *path, Bytes *out, Error *err);
bool stream_write(FILE *stream, const void *data, size_t size, Error *err);
