#include "io/io.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "io/atomic_file.h"
#include "io/formats.h"
#include "io/own_files.h"
#include "io/stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

typedef struct {
    const Format *format;
    const HostArray *array;
    const SaveOptions *options;
} ArrayFile;

static bool write_array(FILE *stream, const void *contents, Error *err)
{
    const ArrayFile *file = contents;
    if (file->format->kind == FORMAT_PNG)
        return io_write_png(stream, file->array, file->options, err);
    if (file->format->kind == FORMAT_NPY)
        return io_write_npy(stream, file->array, err);
    return io_write_text(stream, file->array, file->format->separator, err);
}

static bool save_array(const char *path, const ArrayFile *file, Error *err)
{
    Text expanded = expand_home(path);
    bool ok = atomic_file_save(expanded.chars, write_array, file, err);
    if (ok && file->format->kind == FORMAT_TEXT)
        own_files_add(expanded.chars);
    text_free(&expanded);
    return ok;
}

bool io_save(const char *path, const HostArray *array, const SaveOptions *options, Error *err)
{
    ArrayFile file = {.array = array, .options = options};
    bool ok = find_format(path, &file.format, err) &&
              (file.format->kind == FORMAT_PNG || refuse_picture_options(options, err)) &&
              save_array(path, &file, err);
    return ok || name_the_file("save", path, err);
}

static bool write_text(FILE *stream, const void *contents, Error *err)
{
    const Span *text = contents;
    return stream_write(stream, text->start, span_length(*text), err);
}

bool io_save_text(const char *path, Span text, Error *err)
{
    Text expanded = expand_home(path);
    bool ok = atomic_file_save(expanded.chars, write_text, &text, err);
    text_free(&expanded);
    return ok || name_the_file("save", path, err);
}

static bool convert_element(const HostArray *from, HostArray *to, uint64_t index, Error *err)
{
    const void *source = host_array_element(from, index);
    if (!dtype_write(to->dtype, dtype_read(from->dtype, source), host_array_element(to, index),
                     err))
        return false;
    if (isinf(host_array_value(to, index)) && !isinf(host_array_value(from, index)))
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

static bool convert(HostArray *array, DType dtype, Error *err)
{
    HostArray from = *array;
    array->data = NULL;
    bool ok =
        host_array_create(array, &from.shape, dtype, err) && convert_elements(&from, array, err);
    host_array_free(&from);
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

void io_warn(Text *warnings, int line, const char *format, ...)
{
    if (!warnings)
        return;
    va_list args;
    va_start(args, format);
    if (line)
        text_printf(warnings, "line %d: ", line);
    text_vprintf(warnings, format, args);
    text_add(warnings, "\n");
    va_end(args);
}

static const char *text_option(const LoadOptions *options)
{
    if (options->has_skip)
        return "skip";
    if (options->decimal_mark)
        return "decimal";
    if (options->separator)
        return "separator";
    return options->index == INDEX_UNSAID ? NULL : "index";
}

static bool load(const char *path, const LoadOptions *options, HostArray *out, Error *err)
{
    const Format *format;
    if (!find_format(path, &format, err))
        return false;
    if (options->channels && format->kind != FORMAT_PNG)
        return fail(err, ERROR_ARGUMENT, "the option 'channels' is for .png files only");
    if (text_option(options) && format->kind != FORMAT_TEXT)
        return fail(err, ERROR_ARGUMENT, "the option '%s' is for text files only",
                    text_option(options));
    if (options->channels < 0 || options->channels > MAX_CHANNELS)
        return fail(err, ERROR_ARGUMENT, "channels must be 1 to %d, not %d", MAX_CHANNELS,
                    options->channels);

    Bytes file = {0};
    Text expanded = expand_home(path);
    /* What gridsh saves reads in the usual way, but may look doubtful, as "1,2" does. */
    LoadOptions used = *options;
    if (format->kind == FORMAT_TEXT && own_files_has(expanded.chars))
        used.warnings = NULL;
    bool ok =
        stream_read_file(expanded.chars, &file, err) && read_format(file, format, &used, out, err);
    text_free(&expanded);
    free(file.data);
    bool needs_converting = ok && options->has_dtype && options->dtype != out->dtype;
    return needs_converting ? convert(out, options->dtype, err) : ok;
}

bool io_load(const char *path, const LoadOptions *options, HostArray *out, Error *err)
{
    return load(path, options, out, err) || name_the_file("load", path, err);
}
