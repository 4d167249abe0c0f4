/* png_write.c: an array as a PNG picture. The planes of a rank-3 or rank-4 array that is not an
 * image are stacked from top to bottom. */
#include "base/host_memory.h"
#include "base/interrupt.h"
#include "io/colormap.h"
#include "io/formats.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

/* A mistyped zoom should be an error, not an hour's work and a full disk. */
#define MAX_ZOOMED_PIXELS 0x1p30

typedef struct {
    const HostArray *array;
    const uint8_t *written;
    uint64_t height, width, channels; /* of the array */
    uint64_t zoom;

    bool verbatim; /* elements are samples as they are; otherwise `map` and `range` apply */
    const Colormap *map;
    ValueRange range;

    bool has_color, has_alpha; /* of the file */
    size_t sample_bytes;
} Picture;

static size_t pixel_bytes(const Picture *picture)
{
    return ((picture->has_color ? 3 : 1) + picture->has_alpha) * picture->sample_bytes;
}

static bool plan_size(Picture *picture, int zoom, Error *err)
{
    if (zoom < 0)
        return fail(err, ERROR_ARGUMENT, "zoom must be 1 or more, not %d", zoom);
    Layout layout = shape_layout(&picture->array->shape);
    picture->height = layout.planes * layout.height;
    picture->width = layout.width;
    picture->channels = layout.channels;
    picture->zoom = zoom ? (uint64_t)zoom : 1;

    double height = (double)picture->height * (double)picture->zoom;
    double width = (double)picture->width * (double)picture->zoom;
    if (zoom > 1 && height * width > MAX_ZOOMED_PIXELS)
        return fail(err, ERROR_ARGUMENT,
                    "zoom %d makes a picture of %.0f x %.0f, which is over 2^30 pixels", zoom,
                    height, width);
    if (height > PNG_UINT_31_MAX || width > PNG_UINT_31_MAX)
        return fail(err, ERROR_ARGUMENT, "%.0f x %.0f is too large: a PNG's sides are under 2^31",
                    height, width);
    return true;
}

static bool check_color_options(const Picture *picture, const SaveOptions *options, Error *err)
{
    if (options->cmap && picture->channels > 1)
        return fail(err, ERROR_ARGUMENT, "cmap colours one channel, but this %s image has %d",
                    shape_format(&picture->array->shape).chars, (int)picture->channels);
    bool ordered =
        isfinite(options->low) && isfinite(options->high) && options->low < options->high;
    if (options->has_range && !ordered)
        return fail(err, ERROR_ARGUMENT,
                    "range must be two finite numbers, the lower first, not {%g, %g}", options->low,
                    options->high);
    return true;
}

static bool plan_colors(Picture *picture, const SaveOptions *options, Error *err)
{
    if (!check_color_options(picture, options, err))
        return false;
    DType dtype = picture->array->dtype;
    picture->verbatim =
        (dtype == DTYPE_U8 || dtype == DTYPE_U16) && !options->cmap && !options->has_range;
    picture->sample_bytes = picture->verbatim ? dtype_size(dtype) : 1;
    picture->has_color = picture->channels >= 3;
    picture->has_alpha = picture->channels % 2 == 0;
    if (picture->verbatim)
        return true;

    bool all_finite;
    if (!colormap_find(picture->channels == 1 ? options->cmap : "grey", &picture->map, err) ||
        !colormap_finite_range(picture->array, picture->written, &picture->range, &all_finite, err))
        return false;
    if (options->has_range)
        picture->range = (ValueRange){options->low, options->high};
    if (!colormap_is_grey(picture->map) || !all_finite)
        picture->has_color = true;
    return true;
}

/* The greatest value in the channels from `first` up to `end`, or the first one found over `limit`.
 */
static unsigned peak(const Picture *picture, uint64_t first, uint64_t end, unsigned limit)
{
    const void *data = picture->array->data;
    uint64_t size = shape_size(&picture->array->shape);
    unsigned highest = 0;
    for (uint64_t pixel = 0; pixel < size && highest <= limit; pixel += picture->channels) {
        for (uint64_t i = pixel + first; i < pixel + end; i++) {
            unsigned value = picture->sample_bytes == 1 ? ((const uint8_t *)data)[i]
                                                        : ((const uint16_t *)data)[i];
            if (value > highest && (!picture->written || picture->written[i]))
                highest = value;
        }
    }
    return highest;
}

/* Values that are kept as they are may all be too small to see, as 0 and 1 are. */
static void warn_if_faint(const Picture *picture, Text *warnings)
{
    unsigned full = picture->sample_bytes == 1 ? UINT8_MAX : UINT16_MAX, faint = full / 8;
    uint64_t colors = picture->channels - picture->has_alpha;
    unsigned color = peak(picture, 0, colors, faint);
    if (color == 0)
        return;
    unsigned alpha = picture->has_alpha ? peak(picture, colors, colors + 1, faint) : full;
    if (color <= faint)
        io_warn(warnings, 0,
                "the picture will look black, since its values reach only %u of %u; give "
                "`range={0, %u}` to spread them out",
                color, full, color);
    if (alpha <= faint && alpha < color)
        io_warn(warnings, 0,
                "the picture will look empty, since its last channel is opacity, which reaches "
                "only %u of %u; set that channel to %u",
                alpha, full, full);
}

static uint8_t level(const Picture *picture, double value)
{
    return (uint8_t)lround(255 * colormap_fraction(picture->range, value));
}

/* A pixel with a NaN or an infinity in any channel takes that value's colour, and is opaque.
 * Failing that, so does one with a channel that was never written. */
static void map_pixel(const Picture *picture, uint64_t first_element, uint8_t *pixel)
{
    double values[MAX_CHANNELS] = {0};
    double shown = 0;
    bool is_written = true;
    for (uint64_t channel = 0; channel < picture->channels; channel++) {
        if (picture->written && !picture->written[first_element + channel]) {
            is_written = false;
            continue;
        }
        values[channel] = host_array_value(picture->array, first_element + channel);
        if (channel == 0 || (!isfinite(values[channel]) && !isnan(shown)))
            shown = values[channel];
    }

    Color color;
    if (!is_written && isfinite(shown))
        color = COLOR_UNWRITTEN;
    else if (picture->channels >= 3 && isfinite(shown))
        color = (Color){level(picture, values[0]), level(picture, values[1]),
                        level(picture, values[2])};
    else
        color = colormap_color(picture->map, picture->range, shown);

    *pixel++ = color.red;
    if (picture->has_color) {
        *pixel++ = color.green;
        *pixel++ = color.blue;
    }
    if (picture->has_alpha)
        *pixel =
            is_written && isfinite(shown) ? level(picture, values[picture->channels - 1]) : 255;
}

static void draw_row(const Picture *picture, uint64_t y, uint8_t *row)
{
    size_t bytes = pixel_bytes(picture);
    uint64_t first_element = y * picture->width * picture->channels;
    if (picture->verbatim) {
        memcpy(row, host_array_element(picture->array, first_element), picture->width * bytes);
        return;
    }
    for (uint64_t x = 0; x < picture->width; x++)
        map_pixel(picture, first_element + x * picture->channels, row + x * bytes);
}

/* Works from the right, so that no pixel is overwritten before it has been copied. */
static void magnify_row(const Picture *picture, uint8_t *row)
{
    size_t bytes = pixel_bytes(picture);
    for (uint64_t x = picture->width * picture->zoom - 1; x > 0; x--)
        memmove(row + x * bytes, row + x / picture->zoom * bytes, bytes);
}

static void on_error(png_structp png, png_const_charp message)
{
    error_fill(png_get_error_ptr(png), ERROR_FILE, 0, "libpng: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_write(png_structp png, png_bytep data, size_t size)
{
    if (!stream_write(png_get_io_ptr(png), data, size, png_get_error_ptr(png)))
        png_longjmp(png, 1);
}

static void write_header(png_structp png, png_infop info, const Picture *picture)
{
    int color_type = (picture->has_color ? PNG_COLOR_MASK_COLOR : 0) |
                     (picture->has_alpha ? PNG_COLOR_MASK_ALPHA : 0);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)(picture->width * picture->zoom),
                 (png_uint_32)(picture->height * picture->zoom), 8 * (int)picture->sample_bytes,
                 color_type, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    /* Someone is waiting at a prompt: this takes half the time of the default level. */
    png_set_compression_level(png, 3);
    png_write_info(png, info);
    png_set_swap(png); /* 16-bit samples are big-endian in the file */
}

static bool write_rows(png_structp png, const Picture *picture, uint8_t *row, Error *err)
{
    for (uint64_t y = 0; y < picture->height; y++) {
        draw_row(picture, y, row);
        if (picture->zoom > 1)
            magnify_row(picture, row);
        for (uint64_t copy = 0; copy < picture->zoom; copy++) {
            if (!interrupt_poll(err))
                return false;
            png_write_row(png, row);
        }
    }
    png_write_end(png, NULL);
    return true;
}

/* libpng's errors jump here, so nothing below this call may own memory. */
static bool encode(png_structp png, png_infop info, const Picture *picture, uint8_t *row,
                   Error *err)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    write_header(png, info, picture);
    return write_rows(png, picture, row, err);
}

bool io_write_png(FILE *stream, const HostArray *array, const SaveOptions *options, Error *err)
{
    Picture picture = {.array = array, .written = options->written};
    if (!plan_size(&picture, options->zoom, err) || !plan_colors(&picture, options, err))
        return false;
    if (picture.verbatim)
        warn_if_faint(&picture, options->warnings);
    uint8_t *row =
        host_memory_resize(NULL, picture.width * picture.zoom * pixel_bytes(&picture), err);
    if (!row)
        return false;

    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = info || fail(err, ERROR_FILE, "libpng could not start");
    if (ok) {
        png_set_write_fn(png, stream, on_write, NULL);
        ok = encode(png, info, &picture, row, err);
    }
    png_destroy_write_struct(&png, &info);
    free(row);
    return ok;
}
