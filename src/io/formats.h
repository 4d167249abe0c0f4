/* formats.h: the reader and writer of each file format. Readers take the whole file in memory.
 * They fill a zeroed array, which the caller frees after a failure too. Their messages leave out
 * the path and the line, which io.c adds. */
#pragma once

#include "io/io.h"
#include "io/stream.h"

/* Opens a text file whose rows alone would not give its shape back; the extents follow. */
#define SHAPE_COMMENT "# gridsh shape "

bool io_write_png(FILE *stream, const HostArray *array, const SaveOptions *options, Error *err);
bool io_write_text(FILE *stream, const HostArray *array, char separator, Error *err);
bool io_write_npy(FILE *stream, const HostArray *array, Error *err);

/* `channels` is 1 to 4, or 0 for the file's own. */
bool io_read_png(Bytes file, int channels, HostArray *out, Error *err);
bool io_read_text(Bytes file, const LoadOptions *options, HostArray *out, Error *err);
bool io_read_npy(Bytes file, HostArray *out, Error *err);

/* Adds a line to `warnings`, unless that is NULL. A `line` of 0 stands for the whole file. */
void io_warn(Text *warnings, int line, const char *format, ...) PRINTF_LIKE(3);
