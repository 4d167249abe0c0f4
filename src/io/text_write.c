/* text_write.c: an array as rows of numbers that read back exactly. */
#include "io/formats.h"
#include "io/text_table.h"

#include <string.h>

enum { BUFFER_BYTES = 32 * 1024 };

/* Rank 3 and 4 are flattened to rows, and a lone row or column loads as rank 1. */
static bool rows_give_shape(const Shape *shape)
{
    return shape->rank == 1 || (shape->rank == 2 && shape->extents[0] > 1 && shape->extents[1] > 1);
}

/* Whether the array is one that table_opens_with_labels might object to. */
static bool may_seem_labelled(const HostArray *array)
{
    if (array->shape.rank != 2 || !table_may_be_first_label(host_array_value(array, 0)))
        return false;
    uint64_t columns = array->shape.extents[1];
    for (uint64_t x = 1; x < columns; x++) {
        if (host_array_value(array, x) != host_array_value(array, 0) + (double)x)
            return false;
    }
    Phrase below = dtype_format(array->dtype, host_array_element(array, columns));
    return below.chars[strspn(below.chars, "-0123456789")] != '\0';
}

bool io_write_text(FILE *stream, const HostArray *array, char separator, Error *err)
{
    char buffer[BUFFER_BYTES];
    size_t used = 0;
    if (!rows_give_shape(&array->shape) || may_seem_labelled(array))
        used = (size_t)snprintf(buffer, sizeof buffer, SHAPE_COMMENT "%s\n",
                                shape_format(&array->shape).chars);

    Layout layout = shape_layout(&array->shape);
    uint64_t columns = layout.width * layout.channels;
    uint64_t size = shape_size(&array->shape);
    for (uint64_t i = 0; i < size; i++) {
        if (sizeof buffer - used < sizeof(Phrase)) {
            if (!stream_write(stream, buffer, used, err))
                return false;
            used = 0;
        }
        Phrase number = dtype_format(array->dtype, host_array_element(array, i));
        char *end = stpcpy(buffer + used, number.chars);
        *end = (char)((i + 1) % columns ? separator : '\n');
        used = (size_t)(end + 1 - buffer);
    }
    return stream_write(stream, buffer, used, err);
}
