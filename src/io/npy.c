/* npy.c: NumPy's .npy format: a magic string, a version, the length of the header, the header
 * itself, which is a Python dictionary, and then the elements. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "io/formats.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = sizeof MAGIC - 1, VERSION_BYTES = 2, DATA_ALIGNMENT = 64 };

typedef struct {
    DType dtype;
    bool is_bool, big_endian, fortran_order;
    Shape shape;
} Header;

/* "f4" */
static Phrase type_code(DType dtype)
{
    static const char letters[] = {
        [NUMBER_UNSIGNED] = 'u', [NUMBER_SIGNED] = 'i', [NUMBER_FLOAT] = 'f'};
    return (Phrase){{letters[dtype_kind(dtype)], (char)('0' + dtype_size(dtype))}};
}

static bool write_header(FILE *stream, const Shape *shape, DType dtype, Error *err)
{
    Text text = {0};
    text_printf(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                dtype_size(dtype) == 1 ? '|' : '<', type_code(dtype).chars);
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&text, "%s%" PRIu64, axis ? ", " : "", shape->extents[axis]);
    text_add(&text, shape->rank == 1 ? ",), }" : "), }");

    static const char version_1[] = MAGIC "\x01\x00";
    uint16_t length;
    size_t before_text = MAGIC_BYTES + VERSION_BYTES + sizeof length;
    length = (uint16_t)(round_up(before_text + text.length + 1, DATA_ALIGNMENT) - before_text);
    text_printf(&text, "%*s", (int)(length - text.length), "\n");

    bool ok = stream_write(stream, version_1, MAGIC_BYTES + VERSION_BYTES, err) &&
              stream_write(stream, &length, sizeof length, err) &&
              stream_write(stream, text.chars, text.length, err);
    text_free(&text);
    return ok;
}

/* NumPy has no bf16, which is the upper half of an f32. */
static bool write_bf16_as_f32(FILE *stream, const uint16_t *elements, uint64_t size, Error *err)
{
    uint32_t widened[4096];
    for (uint64_t done = 0; done < size;) {
        size_t count = 0;
        while (count < COUNT_OF(widened) && done < size)
            widened[count++] = (uint32_t)elements[done++] << 16;
        if (!stream_write(stream, widened, count * sizeof *widened, err))
            return false;
    }
    return true;
}

bool io_write_npy(FILE *stream, const HostArray *array, Error *err)
{
    uint64_t size = shape_size(&array->shape);
    if (array->dtype == DTYPE_BF16)
        return write_header(stream, &array->shape, DTYPE_F32, err) &&
               write_bf16_as_f32(stream, array->data, size, err);
    return write_header(stream, &array->shape, array->dtype, err) &&
           stream_write(stream, array->data, size * dtype_size(array->dtype), err);
}

static bool expected(const char *what, Error *err)
{
    return fail(err, ERROR_FILE, "the .npy header is damaged: expected %s", what);
}

static void skip_blanks(Span *text)
{
    while (!span_is_empty(*text) && *text->start && strchr(" \t\r\n", *text->start))
        text->start++;
}

static bool accept(Span *text, const char *token)
{
    skip_blanks(text);
    return span_accept(text, token);
}

/* string: a few printable characters in single or double quotes */
static bool parse_string(Span *text, Phrase *out, Error *err)
{
    if (!accept(text, "'") && !accept(text, "\""))
        return expected("a string", err);
    char quote = text->start[-1];
    *out = (Phrase){0};
    for (size_t length = 0; length < sizeof out->chars && !span_is_empty(*text); length++) {
        char c = *text->start++;
        if (c == quote)
            return true;
        if (c < ' ' || c > '~')
            break;
        out->chars[length] = c;
    }
    return expected("a closing quote", err);
}

static const char *describe_type(char letter)
{
    switch (letter) {
    case 'O':
        return "Python objects";
    case 'c':
        return "complex numbers";
    case 'S':
    case 'U':
        return "strings";
    case 'M':
    case 'm':
        return "dates or times";
    default:
        return "elements";
    }
}

/* descr: a string of byte order, letter and size, such as '<f4' */
static bool parse_descr(Span *text, Header *header, Error *err)
{
    if (accept(text, "["))
        return fail(err, ERROR_FILE, "it holds records with named fields; save one field");
    Phrase descr;
    if (!parse_string(text, &descr, err))
        return false;
    const char *code = descr.chars;
    header->big_endian = *code == '>';
    if (*code && strchr("<>|=", *code))
        code++;

    header->is_bool = text_is_one_of(code, "b1 ?");
    if (header->is_bool)
        code = "u1";
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (dtype != DTYPE_BF16 && text_equal(code, type_code(dtype).chars)) {
            header->dtype = dtype;
            return true;
        }
    }
    return fail(err, ERROR_FILE,
                "it holds %s of type '%s'; only booleans, and integers and floats of up to 64 "
                "bits, can be loaded",
                describe_type(*code), descr.chars);
}

/* order: "True" | "False" */
static bool parse_order(Span *text, Header *header, Error *err)
{
    header->fortran_order = accept(text, "True");
    return header->fortran_order || accept(text, "False") || expected("True or False", err);
}

/* extent: digits, and the "L" that Python 2 put after them */
static bool parse_extent(Span *text, uint64_t *extent, Error *err)
{
    skip_blanks(text);
    if (!span_starts_with_digit(*text))
        return expected("the length of an axis", err);
    *extent = span_take_number(text, UINT64_MAX);
    accept(text, "L");
    return *extent < UINT64_MAX || fail(err, ERROR_FILE, "its shape is too large for any memory");
}

/* shape: "(" [extent {"," extent} [","]] ")" */
static bool parse_shape(Span *text, Header *header, Error *err)
{
    if (!accept(text, "("))
        return expected("a shape", err);
    Shape shape = {0};
    for (bool more = true; !accept(text, ")"); more = accept(text, ",")) {
        if (!more)
            return expected("',' or ')' in the shape", err);
        if (shape.rank == MAX_RANK)
            return fail(err, ERROR_FILE, "it has more than the %d axes an array can have",
                        MAX_RANK);
        if (!parse_extent(text, &shape.extents[shape.rank++], err))
            return false;
    }
    header->shape = shape.rank ? shape : (Shape){1, {1}};
    return shape_check(&header->shape, err) || fail(err, ERROR_FILE, "%s", err->text);
}

static const struct {
    const char *key;
    bool (*parse)(Span *, Header *, Error *);
} entries[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

/* entry: string ":" (descr | order | shape) */
static bool parse_entry(Span *text, Header *header, bool seen[], Error *err)
{
    Phrase key;
    if (!parse_string(text, &key, err))
        return false;
    if (!accept(text, ":"))
        return expected("':'", err);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (text_equal(key.chars, entries[i].key)) {
            seen[i] = true;
            return entries[i].parse(text, header, err);
        }
    }
    return fail(err, ERROR_FILE, "the .npy header has an unknown key, '%s'", key.chars);
}

/* header: "{" entry {"," entry} [","] "}" */
static bool parse_header(Span *text, Header *header, Error *err)
{
    if (!accept(text, "{"))
        return expected("'{'", err);
    bool seen[COUNT_OF(entries)] = {false};
    for (bool more = true; !accept(text, "}"); more = accept(text, ",")) {
        if (!more)
            return expected("',' or '}'", err);
        if (!parse_entry(text, header, seen, err))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!seen[i])
            return fail(err, ERROR_FILE, "the .npy header has no '%s'", entries[i].key);
    }
    return true;
}

/* Takes `count` bytes off the front of the file; NULL if it is too short. */
static const uint8_t *take(Bytes *file, size_t count)
{
    if (count > file->size)
        return NULL;
    file->data += count;
    file->size -= count;
    return file->data - count;
}

static bool cut_off_in_header(Error *err)
{
    return fail(err, ERROR_FILE, "the file is cut off inside its header");
}

/* Leaves `file` holding only the elements. */
static bool read_header(Bytes *file, Header *header, Error *err)
{
    const uint8_t *magic = take(file, MAGIC_BYTES);
    if (magic && memcmp(magic, "PK", 2) == 0)
        return fail(err, ERROR_FILE, "it is a zip or .npz archive; unzip it to get .npy files");
    if (!magic || memcmp(magic, MAGIC, MAGIC_BYTES) != 0)
        return fail(err, ERROR_FILE, "it is not a .npy file");

    const uint8_t *version = take(file, VERSION_BYTES);
    if (!version)
        return cut_off_in_header(err);
    if (version[0] < 1 || version[0] > 3)
        return fail(err, ERROR_FILE, "it is .npy version %d.%d; versions 1 to 3 can be loaded",
                    version[0], version[1]);

    size_t field_bytes = version[0] == 1 ? 2 : 4;
    const uint8_t *field = take(file, field_bytes);
    if (!field)
        return cut_off_in_header(err);
    uint32_t length = 0;
    memcpy(&length, field, field_bytes);

    const char *text = (const char *)take(file, length);
    if (!text)
        return cut_off_in_header(err);
    return parse_header(&(Span){text, text + length}, header, err);
}

/* Steps through a shape in row-major order, keeping the index of the same element in a file that
 * may be column-major. */
typedef struct {
    Shape shape;
    uint64_t strides[MAX_RANK], position[MAX_RANK];
    uint64_t stored_index;
} Walk;

static Walk walk_start(const Header *header)
{
    Walk walk = {.shape = header->shape};
    uint64_t stride = 1;
    for (int i = 0; i < walk.shape.rank; i++) {
        int axis = header->fortran_order ? i : walk.shape.rank - 1 - i;
        walk.strides[axis] = stride;
        stride *= walk.shape.extents[axis];
    }
    return walk;
}

static void walk_advance(Walk *walk)
{
    for (int axis = walk->shape.rank - 1; axis >= 0; axis--) {
        walk->stored_index += walk->strides[axis];
        if (++walk->position[axis] < walk->shape.extents[axis])
            return;
        walk->stored_index -= walk->position[axis] * walk->strides[axis];
        walk->position[axis] = 0;
    }
}

static bool copy_elements(const Header *header, Bytes stored, uint8_t *target, Error *err)
{
    if (!header->is_bool && !header->big_endian && !header->fortran_order) {
        memcpy(target, stored.data, stored.size);
        return true;
    }
    size_t bytes = dtype_size(header->dtype);
    uint64_t size = shape_size(&header->shape);
    Walk walk = walk_start(header);
    for (uint64_t i = 0; i < size; i++, target += bytes, walk_advance(&walk)) {
        if (i % ELEMENTS_PER_POLL == 0 && !interrupt_poll(err))
            return false;
        const uint8_t *source = stored.data + walk.stored_index * bytes;
        for (size_t byte = 0; byte < bytes; byte++)
            target[byte] = source[header->big_endian ? bytes - 1 - byte : byte];
        if (header->is_bool)
            *target = *source != 0;
    }
    return true;
}

bool io_read_npy(Bytes file, HostArray *out, Error *err)
{
    Header header = {0};
    if (!read_header(&file, &header, err))
        return false;
    uint64_t needed = shape_size(&header.shape) * dtype_size(header.dtype);
    if (file.size != needed)
        return fail(err, ERROR_FILE, "the file %s: %s %s needs %s bytes of data, and it has %s",
                    file.size < needed ? "is cut off" : "is longer than its header says",
                    shape_format(&header.shape).chars, dtype_name(header.dtype),
                    text_count(needed).chars, text_count(file.size).chars);
    return host_array_create(out, &header.shape, header.dtype, err) &&
           copy_elements(&header, file, out->data, err);
}
