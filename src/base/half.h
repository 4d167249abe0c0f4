/* half.h: the 16-bit floats, IEEE half and bfloat16, which C11 lacks. */
#pragma once

#include <stdint.h>

typedef enum { HALF_IEEE, HALF_BRAIN } HalfFormat;

double half_to_double(HalfFormat format, uint16_t bits);
/* Rounds once, in the thread's current rounding mode. */
uint16_t half_from_double(HalfFormat format, double value);
