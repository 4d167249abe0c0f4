/* encoding.h: the one place where bytes become UTF-8, for tables, scripts and sources. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Starts zeroed. The caller frees `converted`, after a failure too. */
typedef struct {
    Span text;
    char *converted; /* NULL if `text` lies in the bytes that were given */
} DecodedText;

/* Converts a file in UTF-16 or UTF-32, and drops a byte order mark. Other bytes stay as they are,
 * uncopied: an 8-bit encoding has ASCII's digits, and a program's strings must not change. */
bool encoding_decode_file(Span bytes, DecodedText *out, Error *err);
/* `name` is iconv's for an encoding, and the bytes are a whole number of its units. A unit that is
 * no character, such as a lone surrogate, becomes U+FFFD. */
bool encoding_convert(Span bytes, const char *name, size_t unit_bytes, DecodedText *out,
                      Error *err);
