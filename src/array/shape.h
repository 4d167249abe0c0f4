/* shape.h: the extents of an array, row-major, and how they read as rows and columns. */
#pragma once

#include "base/text.h"

enum { MAX_RANK = 4, MAX_CHANNELS = 4 };

typedef struct {
    int rank;
    uint64_t extents[MAX_RANK];
} Shape;

/* A rank-3 shape whose last axis is at most 4 is an image, {rows, cols, channels}. Otherwise rows
 * and columns are the last two axes, and a rank-1 shape is one row. */
typedef struct {
    uint64_t planes, height, width, channels;
} Layout;

/* Refuses a bad rank, an empty axis, and a size whose bytes could overflow. */
bool shape_check(const Shape *shape, Error *err);
uint64_t shape_size(const Shape *shape);
bool shape_is_image(const Shape *shape);
Layout shape_layout(const Shape *shape);
/* "400 x 500" */
Phrase shape_format(const Shape *shape);
