#include "io/io.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "io/atomic_file.h"
#include "io/formats.h"
#include "io/stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ELEMENTS_PER_POLL = 1 << 16 };

typedef struct {
    const char *extension;
    enum { FORMAT_PNG, FORMAT_NPY, FORMAT_TEXT } kind;
    char separator; /* for saving text; loading works it out from the contents */
} Format;

static const Format formats[] = {
    {".png", FORMAT_PNG, 0},    {".npy", FORMAT_NPY, 0},     {".txt", FORMAT_TEXT, ' '},
    {".csv", FORMAT_TEXT, ','}, {".tsv", FORMAT_TEXT, '\t'},
};

static bool find_format(const char *path, const Format **out, Error *err)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(formats); i++) {
        if (strcasecmp(extension, formats[i].extension) == 0) {
            *out = &formats[i];
            return true;
        }
    }
    return fail(err, ERROR_ARGUMENT, "the name must end in .png, .npy, .txt, .csv or .tsv");
}

/* No shell has seen the path, and saving would otherwise make a folder named "~". */
static Text expand_home(const char *path)
{
    Text expanded = {0};
    const char *home = getenv("HOME");
    if (home && text_starts_with(path, "~/"))
        text_printf(&expanded, "%s%s", home, path + 1);
    else
        text_add(&expanded, path);
    return expanded;
}

static bool name_the_file(const char *action, const char *path, Error *err)
{
    if (err->kind == ERROR_INTERRUPTED)
        return false;
    /* The precision keeps room for the cause. */
    if (err->line)
        return fail_at(err, err->kind, err->line, "cannot %s '%.400s': line %d: %s", action, path,
                       err->line, err->text);
    return fail(err, err->kind, "cannot %s '%.400s': %s", action, path, err->text);
}

static bool refuse_picture_options(const SaveOptions *options, Error *err)
{
    const char *given = NULL;
    if (options->cmap)
        given = "cmap";
    else if (options->has_range)
        given = "range";
    else if (options->zoom)
        given = "zoom";
    return !given || fail(err, ERROR_ARGUMENT, "the option '%s' is for .png files only", given);
}

static bool write_format(FILE *stream, const Format *format, const HostArray *array,
                         const SaveOptions *options, Error *err)
{
    if (format->kind == FORMAT_PNG)
        return io_write_png(stream, array, options, err);
    if (format->kind == FORMAT_NPY)
        return io_write_npy(stream, array, err);
    return io_write_text(stream, array, format->separator, err);
}

static bool save(const char *path, const HostArray *array, const SaveOptions *options, Error *err)
{
    const Format *format;
    if (!find_format(path, &format, err))
        return false;
    if (format->kind != FORMAT_PNG && !refuse_picture_options(options, err))
        return false;

    AtomicFile file;
    if (!atomic_file_open(&file, path, err))
        return false;
    if (write_format(file.stream, format, array, options, err))
        return atomic_file_commit(&file, err);
    atomic_file_discard(&file);
    return false;
}

bool io_save(const char *path, const HostArray *array, const SaveOptions *options, Error *err)
{
    Text expanded = expand_home(path);
    bool ok = save(expanded.chars, array, options, err);
    text_free(&expanded);
    return ok || name_the_file("save", path, err);
}

static bool save_text(const char *path, const char *text, size_t length, Error *err)
{
    AtomicFile file;
    if (!atomic_file_open(&file, path, err))
        return false;
    if (stream_write(file.stream, text, length, err))
        return atomic_file_commit(&file, err);
    atomic_file_discard(&file);
    return false;
}

bool io_save_text(const char *path, const char *text, size_t length, Error *err)
{
    Text expanded = expand_home(path);
    bool ok = save_text(expanded.chars, text, length, err);
    text_free(&expanded);
    return ok || name_the_file("save", path, err);
}

static bool convert_element(const HostArray *from, HostArray *to, uint64_t index, Error *err)
{
    const void *source = host_array_element(from, index);
    void *target = host_array_element(to, index);
    Number value = dtype_read(from->dtype, source);
    if (!dtype_write(to->dtype, value, target, err))
        return false;
    if (isinf(number_to_double(dtype_read(to->dtype, target))) && !isinf(number_to_double(value)))
        return fail(err, ERROR_ARGUMENT, "%s is outside the range of %s",
                    dtype_format(from->dtype, source).chars, dtype_name(to->dtype));
    return true;
}

static bool convert_elements(const HostArray *from, HostArray *to, Error *err)
{
    uint64_t size = shape_size(&from->shape);
    for (uint64_t i = 0; i < size; i++) {
        if (i % ELEMENTS_PER_POLL == 0 && !interrupt_poll(err))
            return false;
        if (!convert_element(from, to, i, err))
            return fail(err, err->kind, "element %" PRIu64 ": %s", i, err->text);
    }
    return true;
}

/* Frees `from`, whatever the result. */
static bool convert(HostArray *from, DType dtype, HostArray *out, Error *err)
{
    HostArray to = {0};
    bool ok = host_array_create(&to, &from->shape, dtype, err) && convert_elements(from, &to, err);
    host_array_free(from);
    if (ok)
        *out = to;
    else
        host_array_free(&to);
    return ok;
}

static bool read_format(Bytes file, const Format *format, const LoadOptions *options,
                        HostArray *out, Error *err)
{
    if (file.size == 0)
        return fail(err, ERROR_FILE, "the file is empty");
    if (format->kind == FORMAT_PNG)
        return io_read_png(file, options->channels, out, err);
    if (format->kind == FORMAT_NPY)
        return io_read_npy(file, out, err);
    return io_read_text(file, options, out, err);
}

static bool load(const char *path, const LoadOptions *options, HostArray *out, Error *err)
{
    const Format *format;
    if (!find_format(path, &format, err))
        return false;
    if (options->channels && format->kind != FORMAT_PNG)
        return fail(err, ERROR_ARGUMENT, "the option 'channels' is for .png files only");
    if ((options->decimal_mark || options->has_skip) && format->kind != FORMAT_TEXT)
        return fail(err, ERROR_ARGUMENT, "the option '%s' is for text files only",
                    options->has_skip ? "skip" : "decimal");
    if (options->channels < 0 || options->channels > MAX_CHANNELS)
        return fail(err, ERROR_ARGUMENT, "channels must be 1 to %d, not %d", MAX_CHANNELS,
                    options->channels);

    Bytes file;
    if (!stream_read_file(path, &file, err))
        return false;
    HostArray array;
    bool ok = read_format(file, format, options, &array, err);
    free(file.data);
    if (!ok)
        return false;
    if (options->has_dtype && options->dtype != array.dtype)
        return convert(&array, options->dtype, out, err);
    *out = array;
    return true;
}

bool io_load(const char *path, const LoadOptions *options, HostArray *out, Error *err)
{
    Text expanded = expand_home(path);
    bool ok = load(expanded.chars, options, out, err);
    text_free(&expanded);
    return ok || name_the_file("load", path, err);
}
