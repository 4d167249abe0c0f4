/* host_array.h: an array in host memory, without padding, on its way to or from a file. */
#pragma once

#include "array/dtype.h"
#include "array/shape.h"

typedef struct {
    Shape shape;
    DType dtype;
    void *data;
} HostArray;

/* Checks the shape and allocates uninitialised elements. */
bool host_array_create(HostArray *array, const Shape *shape, DType dtype, Error *err);
/* Accepts a zeroed or already freed array. */
void host_array_free(HostArray *array);

static inline void *host_array_element(const HostArray *array, uint64_t index)
{
    return (char *)array->data + index * dtype_size(array->dtype);
}

static inline double host_array_value(const HostArray *array, uint64_t index)
{
    return number_to_double(dtype_read(array->dtype, host_array_element(array, index)));
}
