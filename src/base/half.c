#include "base/half.h"

#include <fenv.h>
#include <math.h>
#include <stdbool.h>

enum { SIGN = 0x8000, QUIET_NAN = 0x7fff };

static const struct {
    int fraction_bits, bias;
    unsigned infinity;
} formats[] = {
    [HALF_IEEE] = {10, 15, 0x7c00},
    [HALF_BRAIN] = {7, 127, 0x7f80},
};

double half_to_double(HalfFormat format, uint16_t bits)
{
    int fraction_bits = formats[format].fraction_bits;
    unsigned magnitude = bits & ~SIGN;
    double sign = bits & SIGN ? -1 : 1;
    if (magnitude >= formats[format].infinity)
        return magnitude == formats[format].infinity ? sign * INFINITY : NAN;

    int exponent = (int)(magnitude >> fraction_bits);
    unsigned significand = magnitude & ((1U << fraction_bits) - 1);
    if (exponent == 0)
        exponent = 1;
    else
        significand += 1U << fraction_bits;
    return sign * ldexp(significand, exponent - formats[format].bias - fraction_bits);
}

static bool overflow_is_infinite(bool negative)
{
    int mode = fegetround();
    return mode == FE_TONEAREST || mode == (negative ? FE_DOWNWARD : FE_UPWARD);
}

uint16_t half_from_double(HalfFormat format, double value)
{
    int fraction_bits = formats[format].fraction_bits;
    unsigned infinity = formats[format].infinity;
    unsigned sign = signbit(value) ? SIGN : 0;
    if (isnan(value))
        return QUIET_NAN;
    if (isinf(value))
        return (uint16_t)(sign | infinity);

    int lowest = 1 - formats[format].bias;
    int exponent = value == 0 ? lowest : ilogb(value);
    if (exponent < lowest)
        exponent = lowest;
    /* The significand's leading bit, and any carry from rounding, add into the exponent field. */
    unsigned significand = (unsigned)fabs(nearbyint(ldexp(value, fraction_bits - exponent)));
    unsigned magnitude = ((unsigned)(exponent - lowest) << fraction_bits) + significand;
    if (magnitude >= infinity)
        magnitude = overflow_is_infinite(sign != 0) ? infinity : infinity - 1;
    return (uint16_t)(sign | magnitude);
}
