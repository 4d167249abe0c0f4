#include "array/dtype.h"

#include "array/decimal.h"
#include "base/half.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hosts share the GPU's byte order");

#define AS_INFO(id, name, bytes, kind) [DTYPE_##id] = {name, bytes, NUMBER_##kind},
static const struct {
    const char *name;
    size_t size;
    NumberKind kind;
} dtypes[] = {DTYPES(AS_INFO)};

typedef union {
    uint64_t bits;
    uint16_t half;
    float f32;
    double f64;
} Element;

const char *dtype_name(DType dtype)
{
    return dtypes[dtype].name;
}

size_t dtype_size(DType dtype)
{
    return dtypes[dtype].size;
}

NumberKind dtype_kind(DType dtype)
{
    return dtypes[dtype].kind;
}

bool dtype_parse(const char *name, DType *out, Error *err)
{
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (text_equal(name, dtypes[dtype].name)) {
            *out = dtype;
            return true;
        }
    }
#define AS_LISTED(id, name, bytes, kind) " " name
    return fail(err, ERROR_ARGUMENT, "unknown type '%s'; the types are" DTYPES(AS_LISTED), name);
}

static HalfFormat half_format(DType dtype)
{
    return dtype == DTYPE_F16 ? HALF_IEEE : HALF_BRAIN;
}

Number dtype_read(DType dtype, const void *element)
{
    Element stored = {0};
    memcpy(&stored, element, dtype_size(dtype));
    Number value = {.kind = dtype_kind(dtype)};
    unsigned spare_bits = 64 - 8 * (unsigned)dtype_size(dtype);
    if (value.kind == NUMBER_UNSIGNED)
        value.as_unsigned = stored.bits;
    else if (value.kind == NUMBER_SIGNED)
        value.as_signed = (int64_t)(stored.bits << spare_bits) >> spare_bits;
    else if (dtype == DTYPE_F64)
        value.as_float = stored.f64;
    else if (dtype == DTYPE_F32)
        value.as_float = stored.f32;
    else
        value.as_float = half_to_double(half_format(dtype), stored.half);
    return value;
}

double number_to_double(Number value)
{
    if (value.kind == NUMBER_FLOAT)
        return value.as_float;
    return value.kind == NUMBER_SIGNED ? (double)value.as_signed : (double)value.as_unsigned;
}

static Element round_to_float(DType dtype, double value)
{
    Element stored = {0};
    if (dtype == DTYPE_F64)
        stored.f64 = value;
    else if (dtype == DTYPE_F32)
        stored.f32 = (float)value;
    else
        stored.half = half_from_double(half_format(dtype), value);
    return stored;
}

static Phrase format_number(Number value)
{
    static const DType widest[] = {
        [NUMBER_UNSIGNED] = DTYPE_U64, [NUMBER_SIGNED] = DTYPE_I64, [NUMBER_FLOAT] = DTYPE_F64};
    return dtype_format(widest[value.kind], &value.as_unsigned);
}

static bool to_integer(DType dtype, Number value, uint64_t *bits, Error *err)
{
    bool is_signed = dtype_kind(dtype) == NUMBER_SIGNED;
    uint64_t highest = UINT64_MAX >> (64 - 8 * dtype_size(dtype) + is_signed);
    int64_t lowest = is_signed ? -(int64_t)highest - 1 : 0;

    Number whole = value;
    if (value.kind == NUMBER_FLOAT) {
        double real = value.as_float;
        if (real != trunc(real))
            return fail(err, ERROR_ARGUMENT, "%s is not a whole number, which %s needs",
                        format_number(value).chars, dtype_name(dtype));
        if (real >= 0 && real < 0x1p64)
            whole = (Number){NUMBER_UNSIGNED, .as_unsigned = (uint64_t)real};
        else if (real < 0 && real >= -0x1p63)
            whole = (Number){NUMBER_SIGNED, .as_signed = (int64_t)real};
    }
    bool negative = whole.kind == NUMBER_SIGNED && whole.as_signed < 0;
    bool fits = negative ? whole.as_signed >= lowest : whole.as_unsigned <= highest;
    if (whole.kind == NUMBER_FLOAT || !fits)
        return fail(err, ERROR_ARGUMENT, "%s is outside the range of %s, %" PRId64 " to %" PRIu64,
                    format_number(value).chars, dtype_name(dtype), lowest, highest);
    *bits = whole.as_unsigned;
    return true;
}

bool dtype_write(DType dtype, Number value, void *element, Error *err)
{
    Element stored;
    if (dtype_kind(dtype) == NUMBER_FLOAT)
        stored = round_to_float(dtype, number_to_double(value));
    else if (!to_integer(dtype, value, &stored.bits, err))
        return false;
    memcpy(element, &stored, dtype_size(dtype));
    return true;
}

static bool same_element(DType dtype, double a, double b)
{
    return round_to_float(dtype, a).bits == round_to_float(dtype, b).bits;
}

static bool reads_back(DType dtype, double value, int digits)
{
    /* Printing and parsing are slow, and needed only where the bounds leave a doubt. */
    Decimal decimal;
    if (decimal_round(value, digits, &decimal)) {
        DecimalBounds bounds = decimal_bounds(decimal);
        if (same_element(dtype, bounds.inner, bounds.outer))
            return same_element(dtype, bounds.inner, value);
    }
    return same_element(dtype, strtod(decimal_format(value, digits).chars, NULL), value);
}

static Phrase format_float(DType dtype, double value)
{
    if (isnan(value))
        return (Phrase){"nan"};
    /* Up to this many digits always survive the type, and %g drops the trailing zeros. */
    int digits = dtype == DTYPE_F64 ? 15 : 6;
    if (dtype_size(dtype) == 2)
        digits = fabs(value) >= 100 && fabs(value) < 1e5 ? 5 : 2;
    while (digits < 17 && !reads_back(dtype, value, digits))
        digits++;
    return decimal_format(value, digits);
}

Phrase dtype_format(DType dtype, const void *element)
{
    Number value = dtype_read(dtype, element);
    if (value.kind == NUMBER_FLOAT)
        return format_float(dtype, value.as_float);
    Phrase phrase;
    if (value.kind == NUMBER_SIGNED)
        snprintf(phrase.chars, sizeof phrase.chars, "%" PRId64, value.as_signed);
    else
        snprintf(phrase.chars, sizeof phrase.chars, "%" PRIu64, value.as_unsigned);
    return phrase;
}
