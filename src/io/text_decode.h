/* text_decode.h: the bytes of a text file as UTF-8. */
#pragma once

#include "io/span.h"
#include "io/stream.h"

typedef struct {
    Span text;
    char *converted; /* for the caller to free; NULL if `text` lies in the file's own bytes */
} DecodedText;

/* Converts UTF-16 and UTF-32, and refuses binary data. An 8-bit encoding passes unchanged, since
 * its digits are those of ASCII. */
bool io_decode_text(Bytes file, DecodedText *out, Error *err);
