/* colormap.h: numbers as colours, the same in a saved picture and in the terminal. */
#pragma once

#include "array/host_array.h"

typedef struct {
    uint8_t red, green, blue;
} Color;

/* No map passes through these. */
#define COLOR_NAN ((Color){255, 0, 255})
#define COLOR_PLUS_INFINITY ((Color){255, 140, 0})
#define COLOR_MINUS_INFINITY ((Color){0, 255, 255})
#define COLOR_UNWRITTEN ((Color){139, 90, 43})

typedef struct Colormap Colormap;

/* The values at the two ends of a map. */
typedef struct {
    double low, high;
} ValueRange;

/* A NULL name gives the default, viridis. */
bool colormap_find(const char *name, const Colormap **out, Error *err);
bool colormap_is_grey(const Colormap *map);

/* Where a finite value lies in the range, held within 0 to 1; 0.5 if the range has no width. */
double colormap_fraction(ValueRange range, double value);
/* The colour of any value, NaN and the infinities included. */
Color colormap_color(const Colormap *map, ValueRange range, double value);

/* The least and greatest finite elements, both 0 if there are none, and whether every element is
 * finite. One with a 0 in `written`, which may be NULL, is not. Fails only when interrupted. */
bool colormap_finite_range(const HostArray *array, const uint8_t *written, ValueRange *range,
                           bool *all_finite, Error *err);
