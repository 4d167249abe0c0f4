#include "io/numeral.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Beyond what the digits of any file could offset, and far from overflow. */
#define MAX_EXPONENT INT64_C(1000000000000000)

/* sign: ["+" | "-" | a dash that is typeset for a minus]. Returns whether it is negative. */
static inline bool scan_sign(Span *text)
{
    static const char *const dashes[] = {u8"\u2212", u8"\u2010", u8"\u2011", u8"\u2012",
                                         u8"\u2013", u8"\u2014", u8"\ufe63", u8"\uff0d"};
    if (span_is_empty(*text) || (unsigned char)*text->start < 0x80)
        return !span_accept(text, "+") && span_accept(text, "-");
    for (size_t i = 0; i < COUNT_OF(dashes); i++) {
        if (span_accept(text, dashes[i]))
            return true;
    }
    return false;
}

/* word: a spelling of infinity or NaN, from C, Python, Java, .NET or Microsoft's C library */
static bool scan_word(Span text, Numeral *numeral)
{
    if (span_is_one_of(text, u8"inf infinity \u221e"))
        numeral->kind = NUMERAL_INFINITE;
    else if (span_is_one_of(text, "nan nan(ind) nan(snan)"))
        numeral->kind = NUMERAL_NAN;
    return numeral->kind != NUMERAL_FINITE;
}

/* Appends a run of digits to the numeral, and returns its length. */
static size_t scan_digits(Span *text, Numeral *numeral)
{
    Span rest = *text;
    size_t count = numeral->digit_count;
    for (; span_starts_with_digit(rest); rest.start++) {
        char digit = *rest.start;
        if (count == NUMERAL_MAX_DIGITS) {
            numeral->exponent++;
            if (digit != '0') /* all that matters by now is that the tail is not zero */
                numeral->digits[count - 1] = '1';
        } else if (count > 0 || digit != '0') {
            numeral->digits[count++] = digit;
        }
    }
    size_t length = (size_t)(rest.start - text->start);
    numeral->digit_count = count;
    *text = rest;
    return length;
}

/* Steps over whatever may stand between thousands, and returns it; NULL if nothing does. */
static const char *scan_group_mark(Span *text, Notation notation, Numeral *numeral)
{
    static const char *const in_any_notation[] = {"'", u8"\u2019", u8"\u00a0", u8"\u2009",
                                                  u8"\u202f"};
    if (span_is_empty(*text) || *text->start == notation.decimal_mark)
        return NULL;
    const char *mark = notation.decimal_mark == '.' ? "," : ".";
    numeral->has_group_mark = span_accept(text, mark);
    if (numeral->has_group_mark)
        return mark;
    if (notation.spaces_group && span_accept(text, " "))
        return " ";
    for (size_t i = 0; i < COUNT_OF(in_any_notation); i++) {
        if (span_accept(text, in_any_notation[i]))
            return in_any_notation[i];
    }
    return NULL;
}

/* groups: three digits {mark, three digits} */
static bool scan_groups(Span *text, const char *mark, Numeral *numeral)
{
    do {
        if (scan_digits(text, numeral) != 3)
            return false;
    } while (span_accept(text, mark));
    return true;
}

/* exponent: [("e" | Fortran's "d") sign digits] */
static bool scan_exponent(Span *text, Numeral *numeral)
{
    if (span_is_empty(*text) || !strchr("eEdD", *text->start))
        return true;
    text->start++;
    bool negative = scan_sign(text);
    if (!span_starts_with_digit(*text))
        return false;
    int64_t exponent = (int64_t)span_take_number(text, MAX_EXPONENT);
    numeral->exponent += negative ? -exponent : exponent;
    return true;
}

/* decimal: digits [mark groups] [decimal mark, digits] exponent */
static bool scan_decimal(Span text, Notation notation, Numeral *numeral)
{
    size_t whole_digits = scan_digits(&text, numeral);
    bool may_group = whole_digits >= 1 && whole_digits <= 3 && numeral->digit_count == whole_digits;
    const char *group_mark = may_group ? scan_group_mark(&text, notation, numeral) : NULL;
    if (group_mark && !scan_groups(&text, group_mark, numeral))
        return false;

    numeral->has_decimal_mark = span_accept(&text, notation.decimal_mark == '.' ? "." : ",");
    size_t decimals = numeral->has_decimal_mark ? scan_digits(&text, numeral) : 0;
    numeral->exponent -= (int64_t)decimals;
    if (whole_digits + decimals == 0)
        return false;
    /* "1." and ".5" are numbers, but the comma of "1," or ",5" is a separator. */
    if (numeral->has_decimal_mark && notation.decimal_mark == ',' && !(whole_digits && decimals))
        return false;
    return (group_mark || scan_exponent(&text, numeral)) && span_is_empty(text);
}

/* numeral: sign (decimal | word) */
bool numeral_scan(Span text, Notation notation, Numeral *out)
{
    memset(out, 0, offsetof(Numeral, digits));
    out->negative = scan_sign(&text);
    if (!numeral_begins(text))
        return scan_word(text, out);
    if (!scan_decimal(text, notation, out))
        return false;
    while (out->digit_count > 0 && out->digits[out->digit_count - 1] == '0') {
        out->digit_count--;
        out->exponent++;
    }
    if (out->digit_count == 0)
        out->exponent = 0;
    return true;
}

bool numeral_reads(Span text, char decimal_mark, bool spaces_group)
{
    Numeral numeral;
    return (decimal_mark != ',' && numeral_scan(text, (Notation){'.', spaces_group}, &numeral)) ||
           (decimal_mark != '.' && numeral_scan(text, (Notation){',', spaces_group}, &numeral));
}

bool numeral_begins(Span text)
{
    scan_sign(&text);
    span_accept(&text, ".");
    return span_starts_with_digit(text);
}

/* False if the digits overflow. */
static bool digits_as_integer(const Numeral *numeral, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < numeral->digit_count; i++) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, numeral->digits[i] - '0', value))
            return false;
    }
    return true;
}

static double magnitude_as_double(const Numeral *numeral)
{
    static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                          1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                          1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (numeral->kind != NUMERAL_FINITE)
        return numeral->kind == NUMERAL_NAN ? NAN : INFINITY;

    /* With both operands exact, the one rounding of the result is the right one. */
    uint64_t digits;
    size_t power = (size_t)llabs(numeral->exponent);
    if (power < COUNT_OF(exact_powers) && digits_as_integer(numeral, &digits) &&
        digits <= UINT64_C(1) << 53)
        return numeral->exponent < 0 ? (double)digits / exact_powers[power]
                                     : (double)digits * exact_powers[power];

    char text[NUMERAL_MAX_DIGITS + 32];
    snprintf(text, sizeof text, "%.*se%" PRId64, (int)numeral->digit_count, numeral->digits,
             numeral->exponent);
    return strtod(text, NULL);
}

static bool store_float(const Numeral *numeral, DType dtype, void *element, Error *err)
{
    double magnitude = magnitude_as_double(numeral);
    Number value = {NUMBER_FLOAT, .as_float = numeral->negative ? -magnitude : magnitude};
    if (!dtype_write(dtype, value, element, err))
        return false;
    if (numeral->kind == NUMERAL_FINITE && isinf(dtype_read(dtype, element).as_float))
        return fail(err, ERROR_ARGUMENT, "is outside the range of %s%s", dtype_name(dtype),
                    isinf(magnitude) ? "" : "; load it with dtype = \"f64\"");
    return true;
}

/* False if no 64-bit integer holds the numeral, which is whole. */
static bool as_integer(const Numeral *numeral, Number *value)
{
    uint64_t magnitude;
    if (!digits_as_integer(numeral, &magnitude))
        return false;
    for (int64_t i = 0; i < numeral->exponent; i++) {
        if (__builtin_mul_overflow(magnitude, 10, &magnitude))
            return false;
    }
    *value = (Number){NUMBER_UNSIGNED, .as_unsigned = magnitude};
    if (!numeral->negative)
        return true;
    value->kind = NUMBER_SIGNED;
    return !__builtin_sub_overflow(0, magnitude, &value->as_signed);
}

bool numeral_store(const Numeral *numeral, DType dtype, void *element, Error *err)
{
    if (dtype_kind(dtype) == NUMBER_FLOAT)
        return store_float(numeral, dtype, element, err);
    if (numeral->kind != NUMERAL_FINITE || numeral->exponent < 0)
        return fail(err, ERROR_ARGUMENT, "is not a whole number, which %s needs",
                    dtype_name(dtype));
    Number value;
    return (as_integer(numeral, &value) && dtype_write(dtype, value, element, err)) ||
           fail(err, ERROR_ARGUMENT, "is outside the range of %s", dtype_name(dtype));
}
