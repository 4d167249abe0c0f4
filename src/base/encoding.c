#include "base/encoding.h"

#include "base/host_memory.h"
#include "base/interrupt.h"

#include <errno.h>
#include <iconv.h>

#define REPLACEMENT_CHARACTER u8"\ufffd"
enum { BYTE_ORDER_MARK = 0xfeff, BYTES_PER_POLL = 1 << 20 };

bool encoding_convert(Span bytes, const char *name, size_t unit_bytes, DecodedText *out, Error *err)
{
    size_t left = span_length(bytes), capacity = left / unit_bytes * (unit_bytes == 4 ? 4 : 3);
    char *from = (char *)bytes.start, *to = host_memory_resize(NULL, capacity, err);
    if (!(out->converted = to))
        return false;
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1)
        return fail(err, ERROR_FILE, "the C library's iconv cannot convert %s here", name);
    while (left > 0 && interrupt_poll(err)) {
        size_t room = capacity - (size_t)(to - out->converted);
        room = room < BYTES_PER_POLL ? room : BYTES_PER_POLL;
        if (iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG) {
            to = mempcpy(to, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
            from += unit_bytes;
            left -= unit_bytes;
        }
    }
    iconv_close(converter);
    out->text = (Span){out->converted, to};
    return left == 0;
}

/* Without a byte order mark, the zero bytes of the first character give the encoding away. */
static bool starts_as_wide_text(Span bytes, size_t unit_bytes, bool is_big_endian)
{
    uint32_t first = 0;
    for (size_t i = 0; i < unit_bytes && unit_bytes <= span_length(bytes); i++)
        first = first << 8 | (uint8_t)bytes.start[is_big_endian ? i : unit_bytes - 1 - i];
    return first == BYTE_ORDER_MARK || (first >= '\t' && first <= UINT8_MAX);
}

bool encoding_decode_file(Span bytes, DecodedText *out, Error *err)
{
    /* Widest first: the start of UTF-32 also reads as UTF-16. */
    static const struct {
        const char *name;
        size_t unit_bytes;
        bool is_big_endian;
    } encodings[] = {{"UTF-32LE", 4, false},
                     {"UTF-32BE", 4, true},
                     {"UTF-16LE", 2, false},
                     {"UTF-16BE", 2, true},
                     {0}};
    __auto_type wide = encodings;
    while (wide->name && !starts_as_wide_text(bytes, wide->unit_bytes, wide->is_big_endian))
        wide++;
    out->text = bytes;
    if (wide->name && span_length(bytes) % wide->unit_bytes != 0)
        return fail(err, ERROR_FILE, "the file is cut off in the middle of a UTF-%zu character",
                    8 * wide->unit_bytes);
    if (wide->name && !encoding_convert(bytes, wide->name, wide->unit_bytes, out, err))
        return false;
    span_accept(&out->text, u8"\ufeff");
    return true;
}
