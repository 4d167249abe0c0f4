/* array.h: an array in a device's memory. */
#pragma once

#include "array/host_array.h"
#include "backend/backend.h"

typedef struct Array {
    Backend *device;
    struct Array *next, *previous; /* in the device's list, so it must not move while allocated */
    DevPtr address;                /* 0 once freed */
    Shape shape;
    DType dtype;
    uint64_t rows, row_bytes; /* the rows of all planes; channels belong to the row */
    uint64_t pitch;
} Array;

/* Describes an array without allocating it. `pitched` pads the rows as cudaMallocPitch does. */
bool array_plan(Array *array, Backend *device, const Shape *shape, DType dtype, bool pitched,
                Error *err);
bool array_allocate(Array *array, Error *err);
/* Accepts an array that was freed or never allocated. */
void array_free(Array *array);

static inline uint64_t array_allocated_bytes(const Array *array)
{
    return array->rows * array->pitch;
}

/* The byte offset of the element that is number `index` in row-major order. */
uint64_t array_offset(const Array *array, uint64_t index);
/* "400 x 500 f32" */
Phrase array_describe(const Array *array);

/* The host's elements have no padding. */
bool array_upload(Array *array, const void *elements, Error *err);
/* The caller frees `out`, after a failure too. */
bool array_download(const Array *array, HostArray *out, Error *err);
