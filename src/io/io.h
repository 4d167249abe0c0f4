/* io.h: arrays to and from files. The path's extension picks the format. */
#pragma once

#include "array/host_array.h"

/* How numbers become pixels. Zeroed options are the defaults. */
typedef struct {
    const char *cmap;
    bool has_range;
    double low, high;
    int zoom;
    const uint8_t *written; /* 0 for each element that was never written; NULL if all were */
} SaveOptions;

typedef struct {
    bool has_dtype;
    DType dtype;
    int channels; /* 0 keeps the file's own */

    char decimal_mark; /* of text: '.' or ','; 0 works it out */
    bool has_skip;     /* also says that the first row after those lines is no header */
    int skip;          /* lines at the top of text */
} LoadOptions;

/* Makes missing folders. A failure leaves an existing file as it was. */
bool io_save(const char *path, const HostArray *array, const SaveOptions *options, Error *err);
/* The same for text that is ready, whatever the extension. */
bool io_save_text(const char *path, const char *text, size_t length, Error *err);
/* Never rescales values. The caller frees `out`. */
bool io_load(const char *path, const LoadOptions *options, HostArray *out, Error *err);
