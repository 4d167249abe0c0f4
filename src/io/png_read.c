/* png_read.c: a PNG as an array of its samples, with no scaling and no gamma correction. */
#include "base/interrupt.h"
#include "io/formats.h"

#include <png.h>
#include <string.h>

enum { SIGNATURE_BYTES = 8, MAX_DEFLATE_RATIO = 1032 };

typedef struct {
    png_structp png;
    png_infop info;
    Bytes file;
    size_t offset;
    Error *err;
    HostArray samples; /* {rows, cols, channels}, as stored: a palette's indices are one channel */
} Decoder;

/* What turns stored samples into colours. */
typedef struct {
    png_colorp palette; /* NULL unless the samples are indices */
    int palette_size;
    png_bytep palette_alpha;
    int palette_alpha_size;
    png_color_16p transparent; /* the one colour that is see-through, or NULL */
} ColorTables;

typedef struct {
    uint32_t red, green, blue, alpha;
} Pixel;

static void on_error(png_structp png, png_const_charp message)
{
    Decoder *decoder = png_get_error_ptr(png);
    error_fill(decoder->err, ERROR_FILE, 0, "the PNG is damaged: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep data, size_t size)
{
    Decoder *decoder = png_get_io_ptr(png);
    if (size > decoder->file.size - decoder->offset) {
        error_fill(decoder->err, ERROR_FILE, 0, "the PNG is cut off after %s bytes",
                   text_count(decoder->file.size).chars);
        png_longjmp(png, 1);
    }
    memcpy(data, decoder->file.data + decoder->offset, size);
    decoder->offset += size;
}

/* Compression has a best case, so a header that lies shows before anything is allocated. */
static bool check_claimed_size(const Decoder *decoder, const Shape *shape, int bit_depth)
{
    double bytes = (double)shape->extents[0] * (double)shape->extents[1] *
                   (double)shape->extents[2] * bit_depth / 8;
    if (bytes <= (double)decoder->file.size * MAX_DEFLATE_RATIO)
        return true;
    return fail(decoder->err, ERROR_FILE,
                "the PNG is cut off or damaged: %s bytes cannot hold the %s samples it claims",
                text_count(decoder->file.size).chars, shape_format(shape).chars);
}

static bool read_header(Decoder *decoder)
{
    png_structp png = decoder->png;
    png_infop info = decoder->info;
    png_set_read_fn(png, decoder, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Skips text and colour profiles, which may be huge once inflated, but keeps transparency. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);

    int bit_depth = png_get_bit_depth(png, info);
    Shape shape = {3,
                   {png_get_image_height(png, info), png_get_image_width(png, info),
                    png_get_channels(png, info)}};
    DType dtype = bit_depth == 16 ? DTYPE_U16 : DTYPE_U8;
    return check_claimed_size(decoder, &shape, bit_depth) &&
           host_array_create(&decoder->samples, &shape, dtype, decoder->err);
}

static bool read_rows(Decoder *decoder)
{
    png_structp png = decoder->png;
    png_set_packing(png); /* a byte for each sample of 1, 2 or 4 bits, its value kept */
    png_set_swap(png);    /* 16-bit samples are big-endian in the file */
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->info);

    /* By default libpng only warns of a bad checksum, or of more rows than the header claims. */
    png_set_benign_errors(png, 0);
    Layout layout = shape_layout(&decoder->samples.shape);
    for (int pass = 0; pass < passes; pass++) {
        for (uint64_t y = 0; y < layout.height; y++) {
            if (!interrupt_poll(decoder->err))
                return false;
            uint64_t first_element = y * layout.width * layout.channels;
            png_read_row(png, host_array_element(&decoder->samples, first_element), NULL);
        }
    }
    png_set_benign_errors(png, 1);
    png_read_end(png, NULL);
    return true;
}

/* libpng's errors jump here, so nothing below this call may own memory. */
static bool decode(Decoder *decoder)
{
    if (setjmp(png_jmpbuf(decoder->png)))
        return false;
    return read_header(decoder) && read_rows(decoder);
}

static ColorTables find_color_tables(const Decoder *decoder)
{
    ColorTables tables = {0};
    if (png_get_color_type(decoder->png, decoder->info) == PNG_COLOR_TYPE_PALETTE) {
        png_get_PLTE(decoder->png, decoder->info, &tables.palette, &tables.palette_size);
        png_get_tRNS(decoder->png, decoder->info, &tables.palette_alpha, &tables.palette_alpha_size,
                     NULL);
    } else {
        png_get_tRNS(decoder->png, decoder->info, NULL, NULL, &tables.transparent);
    }
    return tables;
}

static uint32_t get_sample(const HostArray *array, uint64_t index)
{
    if (array->dtype == DTYPE_U8)
        return ((const uint8_t *)array->data)[index];
    return ((const uint16_t *)array->data)[index];
}

static void set_sample(HostArray *array, uint64_t index, uint32_t value)
{
    if (array->dtype == DTYPE_U8)
        ((uint8_t *)array->data)[index] = (uint8_t)value;
    else
        ((uint16_t *)array->data)[index] = (uint16_t)value;
}

static bool look_up_palette(const ColorTables *tables, int entry, Pixel *pixel, Error *err)
{
    if (entry >= tables->palette_size)
        return fail(err, ERROR_FILE, "the PNG is damaged: a pixel uses entry %d of a palette of %d",
                    entry, tables->palette_size);
    png_color color = tables->palette[entry];
    uint32_t alpha = entry < tables->palette_alpha_size ? tables->palette_alpha[entry] : UINT8_MAX;
    *pixel = (Pixel){color.red, color.green, color.blue, alpha};
    return true;
}

static bool is_transparent(const png_color_16 *key, Pixel pixel, bool has_color)
{
    if (!key)
        return false;
    if (!has_color)
        return pixel.red == key->gray;
    return pixel.red == key->red && pixel.green == key->green && pixel.blue == key->blue;
}

static bool get_pixel(const HostArray *samples, const ColorTables *tables, uint64_t index,
                      Pixel *pixel, Error *err)
{
    uint64_t channels = samples->shape.extents[2];
    uint64_t first = index * channels;
    if (tables->palette)
        return look_up_palette(tables, (int)get_sample(samples, first), pixel, err);

    bool has_color = channels >= 3;
    pixel->red = get_sample(samples, first);
    pixel->green = has_color ? get_sample(samples, first + 1) : pixel->red;
    pixel->blue = has_color ? get_sample(samples, first + 2) : pixel->red;
    if (channels % 2 == 0)
        pixel->alpha = get_sample(samples, first + channels - 1);
    else if (is_transparent(tables->transparent, *pixel, has_color))
        pixel->alpha = 0;
    else
        pixel->alpha = samples->dtype == DTYPE_U8 ? UINT8_MAX : UINT16_MAX;
    return true;
}

/* The weights of ITU-R BT.601. They sum to one, so grey keeps its value. */
static uint32_t luma(Pixel pixel)
{
    return (299 * pixel.red + 587 * pixel.green + 114 * pixel.blue + 500) / 1000;
}

static void set_pixel(HostArray *image, uint64_t index, Pixel pixel)
{
    uint64_t channels = image->shape.extents[2];
    uint64_t first = index * channels;
    if (channels >= 3) {
        set_sample(image, first, pixel.red);
        set_sample(image, first + 1, pixel.green);
        set_sample(image, first + 2, pixel.blue);
    } else {
        set_sample(image, first, luma(pixel));
    }
    if (channels % 2 == 0)
        set_sample(image, first + channels - 1, pixel.alpha);
}

static bool copy_pixels(const HostArray *samples, const ColorTables *tables, HostArray *image,
                        Error *err)
{
    Layout layout = shape_layout(&image->shape);
    for (uint64_t y = 0; y < layout.height; y++) {
        if (!interrupt_poll(err))
            return false;
        for (uint64_t index = y * layout.width; index < (y + 1) * layout.width; index++) {
            Pixel pixel;
            if (!get_pixel(samples, tables, index, &pixel, err))
                return false;
            set_pixel(image, index, pixel);
        }
    }
    return true;
}

/* Replaces the decoder's samples, unless they are already what was asked for. */
static bool arrange_channels(Decoder *decoder, int channels)
{
    ColorTables tables = find_color_tables(decoder);
    Shape shape = decoder->samples.shape;
    if (channels)
        shape.extents[2] = (uint64_t)channels;
    else if (tables.palette)
        shape.extents[2] = tables.palette_alpha_size ? 4 : 3;
    if (!tables.palette && shape.extents[2] == decoder->samples.shape.extents[2])
        return true;

    HostArray image;
    if (!host_array_create(&image, &shape, decoder->samples.dtype, decoder->err))
        return false;
    bool ok = copy_pixels(&decoder->samples, &tables, &image, decoder->err);
    host_array_free(&decoder->samples);
    decoder->samples = image;
    return ok;
}

bool io_read_png(Bytes file, int channels, HostArray *out, Error *err)
{
    if (png_sig_cmp(file.data, 0, file.size < SIGNATURE_BYTES ? file.size : SIGNATURE_BYTES) != 0) {
        bool is_jpeg = file.size >= 2 && file.data[0] == 0xff && file.data[1] == 0xd8;
        return fail(err, ERROR_FILE, "it is not a PNG file%s", is_jpeg ? ", but a JPEG" : "");
    }

    Decoder decoder = {.file = file, .err = err};
    decoder.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoder, on_error, on_warning);
    decoder.info = png_create_info_struct(decoder.png);
    bool ok = decoder.info || fail(err, ERROR_FILE, "libpng could not start");
    ok = ok && decode(&decoder) && arrange_channels(&decoder, channels);
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    *out = decoder.samples;
    if (out->shape.extents[2] == 1)
        out->shape = (Shape){2, {out->shape.extents[0], out->shape.extents[1]}};
    return ok;
}
