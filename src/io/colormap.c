#include "io/colormap.h"

#include "base/interrupt.h"
#include "base/memory.h"

#include <math.h>

struct Colormap {
    const char *names;     /* separated by spaces */
    const uint32_t *stops; /* 0xRRGGBB, evenly spaced */
    size_t stop_count;
};

/* Every fifth of the 256 colours of viridis, by Nathaniel Smith, Stefan van der Walt and Eric
 * Firing (CC0). Interpolation gives the others to within one level in 255. */
static const uint32_t viridis[] = {
    0x440154, 0x46085c, 0x471063, 0x481769, 0x481d6f, 0x482475, 0x472a7a, 0x46307e, 0x453781,
    0x433d84, 0x414287, 0x3f4889, 0x3d4e8a, 0x3a538b, 0x38598c, 0x355e8d, 0x33638d, 0x31688e,
    0x2e6d8e, 0x2c718e, 0x2a768e, 0x297b8e, 0x27808e, 0x25848e, 0x23898e, 0x218e8d, 0x20928c,
    0x1f978b, 0x1e9c89, 0x1fa188, 0x21a585, 0x24aa83, 0x28ae80, 0x2eb37c, 0x35b779, 0x3dbc74,
    0x46c06f, 0x50c46a, 0x5ac864, 0x65cb5e, 0x70cf57, 0x7cd250, 0x89d548, 0x95d840, 0xa2da37,
    0xb0dd2f, 0xbddf26, 0xcae11f, 0xd8e219, 0xe5e419, 0xf1e51d, 0xfde725,
};
static const uint32_t grey[] = {0x000000, 0xffffff};
static const uint32_t blue_white_red[] = {0x1c3f95, 0x6f9fd8, 0xf5f5f5, 0xe08070, 0x9a1420};

static const Colormap maps[] = {
    {"viridis", viridis, COUNT_OF(viridis)},
    {"grey gray", grey, COUNT_OF(grey)},
    {"diverging", blue_white_red, COUNT_OF(blue_white_red)},
};

bool colormap_find(const char *name, const Colormap **out, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        if (!name || text_is_one_of(name, maps[i].names)) {
            *out = &maps[i];
            return true;
        }
    }
    return fail(err, ERROR_ARGUMENT,
                "unknown colour map '%s'; the maps are viridis, grey and diverging", name);
}

bool colormap_is_grey(const Colormap *map)
{
    return map->stops == grey;
}

/* NaN gives 0. */
static double clamp_to_unit(double fraction)
{
    if (fraction > 1)
        return 1;
    return fraction > 0 ? fraction : 0;
}

static uint8_t blend(const uint32_t stops[2], int shift, double weight)
{
    double from = stops[0] >> shift & 0xff;
    double to = stops[1] >> shift & 0xff;
    double half_up = from + (to - from) * weight + 0.5;
    return (uint8_t)half_up;
}

/* The colour at a fraction of the way along the map. */
static Color color_at(const Colormap *map, double fraction)
{
    size_t last = map->stop_count - 1;
    double position = fraction * (double)last;
    size_t below = position < (double)last ? (size_t)position : last - 1;
    const uint32_t *stops = map->stops + below;
    double weight = position - (double)below;
    return (Color){blend(stops, 16, weight), blend(stops, 8, weight), blend(stops, 0, weight)};
}

double colormap_fraction(ValueRange range, double value)
{
    double width = range.high - range.low;
    if (width == 0)
        return 0.5;
    if (isinf(width)) /* the ends are finite, so their halves cannot overflow */
        return clamp_to_unit((value / 2 - range.low / 2) / (range.high / 2 - range.low / 2));
    return clamp_to_unit((value - range.low) / width);
}

Color colormap_color(const Colormap *map, ValueRange range, double value)
{
    if (isnan(value))
        return COLOR_NAN;
    if (isinf(value))
        return value > 0 ? COLOR_PLUS_INFINITY : COLOR_MINUS_INFINITY;
    return color_at(map, colormap_fraction(range, value));
}

bool colormap_finite_range(const HostArray *array, const uint8_t *written, ValueRange *range,
                           bool *all_finite, Error *err)
{
    ValueRange found = {INFINITY, -INFINITY};
    uint64_t size = shape_size(&array->shape);
    uint64_t finite_count = 0;
    for (uint64_t i = 0; i < size; i++) {
        if (i % ELEMENTS_PER_POLL == 0 && !interrupt_poll(err))
            return false;
        double value = host_array_value(array, i);
        if (!isfinite(value) || (written && !written[i]))
            continue;
        finite_count++;
        if (value < found.low)
            found.low = value;
        if (value > found.high)
            found.high = value;
    }
    *range = finite_count ? found : (ValueRange){0, 0};
    *all_finite = finite_count == size;
    return true;
}
