/* decimal.h: floats rounded to so many decimal digits, several times faster than by printf. */
#pragma once

#include "base/text.h"

/* digits * 10^exponent */
typedef struct {
    bool negative;
    uint64_t digits;
    int exponent;
} Decimal;

/* The double nearest a decimal is one of these, which are nearly always the same. */
typedef struct {
    double inner, outer;
} DecimalBounds;

/* Rounds to `precision` digits, at most 17. Declines what it cannot be sure of: a near tie, a value
 * that is not finite, or one so large or small that its power of ten would be inexact. */
bool decimal_round(double value, int precision, Decimal *out);
DecimalBounds decimal_bounds(Decimal decimal);
/* The text of "%.*g", for any value. */
Phrase decimal_format(double value, int precision);
