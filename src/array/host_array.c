#include "array/host_array.h"

#include "base/host_memory.h"

#include <stdlib.h>

bool host_array_create(HostArray *array, const Shape *shape, DType dtype, Error *err)
{
    if (!shape_check(shape, err))
        return false;
    uint64_t bytes = shape_size(shape) * dtype_size(dtype);
    void *data = host_memory_has(bytes) ? malloc(bytes) : NULL;
    if (!data)
        return fail(err, ERROR_OUT_OF_MEMORY, "out of host memory: %s %s needs %s",
                    shape_format(shape).chars, dtype_name(dtype), text_bytes(bytes).chars);
    *array = (HostArray){*shape, dtype, data};
    return true;
}

void host_array_free(HostArray *array)
{
    free(array->data);
    array->data = NULL;
}
