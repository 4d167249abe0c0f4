#include "io/text_decode.h"

#include "base/interrupt.h"
#include "base/memory.h"

#include <stdlib.h>

enum {
    BYTE_ORDER_MARK = 0xfeff,
    REPLACEMENT_CHARACTER = 0xfffd,
    DOS_END_OF_FILE = 0x1a,
    MAX_UTF8_BYTES = 3,
    BYTES_PER_POLL = 1 << 20,
};

typedef struct {
    const char *name;
    size_t unit_bytes;
    bool big_endian;
} Encoding;

/* Widest first: the start of UTF-32 also reads as UTF-16. */
static const Encoding wide_encodings[] = {
    {"UTF-32", 4, false},
    {"UTF-32", 4, true},
    {"UTF-16", 2, false},
    {"UTF-16", 2, true},
};

static uint32_t read_unit(const Encoding *encoding, const uint8_t *bytes)
{
    uint32_t unit = 0;
    for (size_t i = 0; i < encoding->unit_bytes; i++)
        unit = unit << 8 | bytes[encoding->big_endian ? i : encoding->unit_bytes - 1 - i];
    return unit;
}

/* Without a byte order mark, the zero bytes of the first character tell. NULL for 8-bit text. */
static const Encoding *find_wide_encoding(Bytes file)
{
    for (size_t i = 0; i < COUNT_OF(wide_encodings); i++) {
        const Encoding *encoding = &wide_encodings[i];
        if (file.size < encoding->unit_bytes)
            continue;
        uint32_t first = read_unit(encoding, file.data);
        if (first == BYTE_ORDER_MARK || (first >= '\t' && first <= UINT8_MAX))
            return encoding;
    }
    return NULL;
}

/* No number needs a character above U+FFFF, so those are replaced. */
static char *put_utf8(char *out, uint32_t code)
{
    if (code > 0xffff || (code >= 0xd800 && code <= 0xdfff))
        code = REPLACEMENT_CHARACTER;
    if (code < 0x80) {
        *out++ = (char)code;
        return out;
    }
    if (code < 0x800) {
        *out++ = (char)(0xc0 | code >> 6);
    } else {
        *out++ = (char)(0xe0 | code >> 12);
        *out++ = (char)(0x80 | (code >> 6 & 0x3f));
    }
    *out++ = (char)(0x80 | (code & 0x3f));
    return out;
}

static bool convert(Bytes file, const Encoding *encoding, DecodedText *decoded, Error *err)
{
    if (file.size % encoding->unit_bytes != 0)
        return fail(err, ERROR_FILE, "the file is cut off in the middle of a %s character",
                    encoding->name);
    char *next = stream_allocate(file.size / encoding->unit_bytes * MAX_UTF8_BYTES, err);
    if (!next)
        return false;
    decoded->converted = next;
    for (size_t offset = 0; offset < file.size; offset += encoding->unit_bytes) {
        if (offset % BYTES_PER_POLL == 0 && !interrupt_poll(err))
            return false;
        next = put_utf8(next, read_unit(encoding, file.data + offset));
    }
    decoded->text = (Span){decoded->converted, next};
    return true;
}

bool io_decode_text(Bytes file, DecodedText *out, Error *err)
{
    const char *start = (const char *)file.data;
    DecodedText decoded = {.text = {start, start + file.size}};
    const Encoding *encoding = find_wide_encoding(file);
    bool ok = !encoding || convert(file, encoding, &decoded, err);
    if (ok && span_contains(decoded.text, '\0'))
        ok = fail(err, ERROR_FILE, "it holds binary data, not text");
    if (!ok) {
        free(decoded.converted);
        return false;
    }
    span_accept(&decoded.text, u8"\ufeff");
    if (!span_is_empty(decoded.text) && decoded.text.end[-1] == DOS_END_OF_FILE)
        decoded.text.end--;
    *out = decoded;
    return true;
}
