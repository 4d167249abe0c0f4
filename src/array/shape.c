#include "array/shape.h"

#include <inttypes.h>
#include <stdio.h>

/* Leaves room for 8-byte elements and padded rows in a signed 64-bit byte count. */
#define MAX_ELEMENTS (UINT64_C(1) << 52)

bool shape_check(const Shape *shape, Error *err)
{
    if (shape->rank < 1 || shape->rank > MAX_RANK)
        return fail(err, ERROR_ARGUMENT, "a shape has 1 to %d axes, not %d", MAX_RANK, shape->rank);
    uint64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extents[axis] == 0)
            return fail(err, ERROR_ARGUMENT, "shape %s has no elements", shape_format(shape).chars);
        if (__builtin_mul_overflow(size, shape->extents[axis], &size) || size > MAX_ELEMENTS)
            return fail(err, ERROR_ARGUMENT, "shape %s is too large for any memory",
                        shape_format(shape).chars);
    }
    return true;
}

uint64_t shape_size(const Shape *shape)
{
    uint64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        size *= shape->extents[axis];
    return size;
}

bool shape_is_image(const Shape *shape)
{
    return shape->rank == 3 && shape->extents[2] <= MAX_CHANNELS;
}

Layout shape_layout(const Shape *shape)
{
    const uint64_t *extents = shape->extents;
    if (shape_is_image(shape))
        return (Layout){1, extents[0], extents[1], extents[2]};
    Layout layout = {.planes = 1, .height = 1, .width = extents[shape->rank - 1], .channels = 1};
    if (shape->rank > 1)
        layout.height = extents[shape->rank - 2];
    for (int axis = 0; axis < shape->rank - 2; axis++)
        layout.planes *= extents[axis];
    return layout;
}

Phrase shape_format(const Shape *shape)
{
    Phrase phrase = {0};
    size_t length = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(phrase.chars + length, sizeof phrase.chars - length,
                                   "%s%" PRIu64, axis ? " x " : "", shape->extents[axis]);
    return phrase;
}
