/* io.h: arrays to and from files. The path's extension picks the format. */
#pragma once

#include "array/host_array.h"
#include "base/span.h"
#include "base/text.h"

/* How numbers become pixels. Zeroed options are the defaults. */
typedef struct {
    const char *cmap;
    bool has_range;
    double low, high;
    int zoom;
    const uint8_t *written; /* 0 for each element that was never written; NULL if all were */
    Text *warnings;         /* gains a line if a PNG will show next to nothing, unless it is NULL */
} SaveOptions;

typedef struct {
    bool has_dtype;
    DType dtype;
    int channels; /* 0 keeps the file's own */

    char decimal_mark; /* of text: '.' or ','; 0 works it out */
    bool has_skip;     /* also says that the first row after those lines is no header */
    int skip;          /* lines at the top of text */
    char separator;    /* of text; 0 works it out */
    enum { INDEX_UNSAID, INDEX_KEEP, INDEX_DROP } index; /* the first column of text */
    Text *warnings; /* gains a line for each doubt about the file, unless it is NULL */
} LoadOptions;

/* Makes missing folders. A failure leaves an existing file as it was. */
bool io_save(const char *path, const HostArray *array, const SaveOptions *options, Error *err);
/* Saves text as it is, whatever the extension, with the same care. */
bool io_save_text(const char *path, Span text, Error *err);
/* Never rescales values. `out` starts zeroed, and the caller frees it after a failure too. */
bool io_load(const char *path, const LoadOptions *options, HostArray *out, Error *err);
