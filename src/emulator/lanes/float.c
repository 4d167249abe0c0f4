/* float.c: f32 and f64 arithmetic. Approximate instructions get the C library's better answer. */
#include "emulator/lanes/lanes.h"

#include <float.h>
#include <tgmath.h>

/* A NaN loses to a number, and -0 is less than +0. */
#define DEFINE_EXTREMES(F)                                                      \
    ALWAYS_INLINE F smaller_##F(F a, F b)                                       \
    {                                                                           \
        F unequal = ((a < b) | (b != b)) ? a : b;                               \
        return a == b ? F##_of_bits(bits_of_##F(a) | bits_of_##F(b)) : unequal; \
    }                                                                           \
    ALWAYS_INLINE F larger_##F(F a, F b)                                        \
    {                                                                           \
        F unequal = ((a > b) | (b != b)) ? a : b;                               \
        return a == b ? F##_of_bits(bits_of_##F(a) & bits_of_##F(b)) : unequal; \
    }
DEFINE_EXTREMES(f32)
DEFINE_EXTREMES(f64)

/* Columns: name, result, inputs, value. */
#define OF_TYPE(X, F, SMALLEST_NORMAL)                                    \
    X(add_##F, F, F, a + b)                                               \
    X(sub_##F, F, F, a - b)                                               \
    X(mul_##F, F, F, (a * b))                                             \
    X(div_##F, F, F, a / b)                                               \
    X(fma_##F, F, F, fma(a, b, c))                                        \
    X(mad_##F, F, F, fma(a, b, c))                                        \
    X(neg_##F, F, F, -a)                                                  \
    X(abs_##F, F, F, fabs(a))                                             \
    X(copysign_##F, F, F, copysign(b, a))                                 \
    X(min_##F, F, F, smaller_##F(a, b))                                   \
    X(max_##F, F, F, larger_##F(a, b))                                    \
    X(rcp_##F, F, F, 1 / a)                                               \
    X(sqrt_##F, F, F, sqrt(a))                                            \
    X(rsqrt_##F, F, F, 1 / sqrt((f64)a))                                  \
    X(ex2_##F, F, F, exp2(a))                                             \
    X(lg2_##F, F, F, log2(a))                                             \
    X(sin_##F, F, F, sin(a))                                              \
    X(cos_##F, F, F, cos(a))                                              \
    X(tanh_##F, F, F, tanh(a))                                            \
    X(rni_##F, F, F, nearbyint(a))                                        \
    X(rzi_##F, F, F, trunc(a))                                            \
    X(rmi_##F, F, F, floor(a))                                            \
    X(rpi_##F, F, F, ceil(a))                                             \
    X(ftz_##F, F, F, fabs(a) < (SMALLEST_NORMAL) ? copysign((F)0, a) : a) \
    X(sat_##F, F, F, a > 1 ? 1 : a > 0 ? a : 0)                           \
    X(relu_##F, F, F, a <= 0 ? 0 : a)                                     \
    X(nan_if_either_##F, F, F, isunordered(a, b) ? (F)NAN : c)

#define OPERATIONS(X)        \
    OF_TYPE(X, f32, FLT_MIN) \
    OF_TYPE(X, f64, DBL_MIN)

OPERATIONS(DEFINE_OPERATION)

OPERATION_TABLE(float) = {OPERATIONS(AS_OPERATION){0}};
