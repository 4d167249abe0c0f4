#include "array/decimal.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "17 digits and these powers are exact in a long double");

static const long double powers_of_ten[] = {
    1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
    1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
    1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L,
};

static long double scale(long double value, int power)
{
    return power < 0 ? value / powers_of_ten[-power] : value * powers_of_ten[power];
}

bool decimal_round(double value, int precision, Decimal *out)
{
    if (!isfinite(value))
        return false;
    *out = (Decimal){.negative = signbit(value)};
    if (value == 0)
        return true;

    /* The binary exponent gives the leading digit's place, or the one below it. */
    int exponent = (int)floor(ilogb(value) * (M_LN2 / M_LN10)) - (precision - 1);
    if (abs(exponent) + 1 >= (int)COUNT_OF(powers_of_ten))
        return false;
    if (scale(fabs(value), -exponent) >= powers_of_ten[precision])
        exponent++;
    long double scaled = scale(fabs(value), -exponent);
    out->digits = (uint64_t)llrintl(scaled);
    out->exponent = exponent;
    long double margin_to_tie = 0.5L - fabsl(scaled - (long double)out->digits);
    return margin_to_tie > scaled * LDBL_EPSILON;
}

DecimalBounds decimal_bounds(Decimal decimal)
{
    long double value = scale((long double)decimal.digits, decimal.exponent);
    if (decimal.negative)
        value = -value;
    return (DecimalBounds){(double)(value * (1 - LDBL_EPSILON)),
                           (double)(value * (1 + LDBL_EPSILON))};
}

static int count_digits(uint64_t number)
{
    int count = 1;
    for (; number >= 10; number /= 10)
        count++;
    return count;
}

/* Writes digits * 10^exponent with no exponent, and returns the end. */
static char *put_positional(char *out, uint64_t digits, int exponent)
{
    int leading_place = count_digits(digits) - 1 + exponent;
    int highest = leading_place > 0 ? leading_place : 0;
    int lowest = exponent < 0 ? exponent : 0;
    char *end = out + (highest - lowest + 1) + (lowest < 0);
    char *next = end;
    for (int place = lowest; place <= highest; place++) {
        if (place == 0 && lowest < 0)
            *--next = '.';
        if (place < exponent) {
            *--next = '0';
        } else {
            *--next = (char)('0' + digits % 10);
            digits /= 10;
        }
    }
    return end;
}

Phrase decimal_format(double value, int precision)
{
    Phrase phrase = {0};
    Decimal decimal;
    if (!decimal_round(value, precision, &decimal)) {
        snprintf(phrase.chars, sizeof phrase.chars, "%.*g", precision, value);
        return phrase;
    }
    for (; decimal.digits > 0 && decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;

    char *out = stpcpy(phrase.chars, decimal.negative ? "-" : "");
    int decimals = count_digits(decimal.digits) - 1;
    int leading_place = decimals + decimal.exponent;
    if (leading_place >= -4 && leading_place < precision) {
        put_positional(out, decimal.digits, decimal.exponent);
    } else {
        out = put_positional(out, decimal.digits, -decimals);
        snprintf(out, sizeof phrase.chars - (size_t)(out - phrase.chars), "e%+03d", leading_place);
    }
    return phrase;
}
