/* numeral.h: a number as people write it, and its value as an element. */
#pragma once

#include "array/dtype.h"
#include "base/span.h"

/* More than the 767 digits that can decide how a double rounds. */
enum { NUMERAL_MAX_DIGITS = 800 };

typedef struct {
    char decimal_mark; /* '.' or ','; the other one may group thousands */
    bool spaces_group; /* whether "1 234" is one number */
} Notation;

typedef struct {
    enum { NUMERAL_FINITE, NUMERAL_INFINITE, NUMERAL_NAN } kind;
    bool negative;
    bool has_decimal_mark, has_group_mark; /* the notation's point and comma */
    int64_t exponent;                      /* the magnitude is digits * 10^exponent */
    size_t digit_count;
    char digits[NUMERAL_MAX_DIGITS]; /* no zero leads or trails */
} Numeral;

/* Whether the whole text is a number in the notation. */
bool numeral_scan(Span text, Notation notation, Numeral *out);
/* The same without the value. A `decimal_mark` of 0 allows either. */
bool numeral_reads(Span text, char decimal_mark, bool spaces_group);
/* Whether the text opens with a digit, after any sign and decimal mark. */
bool numeral_begins(Span text);

/* Floats round; integers are exact. A failure's text continues a sentence about the numeral:
 * "is outside the range of u8". */
bool numeral_store(const Numeral *numeral, DType dtype, void *element, Error *err);
