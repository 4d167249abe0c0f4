/* half.c: f16 and bf16. Their arithmetic is done in f32, and then narrowed. Where that would round
 * twice, the first rounding is "to odd": an inexact result gets its last bit set, which tells the
 * second that it is not a tie. */
#include "device/emulator/lanes/lanes.h"

#include <tgmath.h>

enum { F32_INFINITY = 0x7f800000, F32_MAGNITUDE = 0x7fffffff, HALF_NAN = 0x7fff };
enum { F16_INFINITY = 0x7c00, F16_DROPPED_BITS = 13, BF16_INFINITY = 0x7f80 };
/* The difference between the two exponent biases, in f32's exponent field. */
enum { F16_REBIAS = 112 << 23 };

ALWAYS_INLINE u32 widen_f16(u32 half)
{
    u32 magnitude = half & 0x7fff;
    u32 normal = (magnitude << F16_DROPPED_BITS) + F16_REBIAS;
    u32 denormal = bits_of_f32((f32)(s32)magnitude * 0x1p-24F);
    u32 bits = magnitude >= F16_INFINITY ? normal + F16_REBIAS : normal;
    return (half & 0x8000) << 16 | (magnitude < 0x400 ? denormal : bits);
}

/* Rounds the f32 `bits`, whose magnitude in the new format is `scaled` shifted right by `dropped`.
 * `how` is a set of NarrowFlags. */
ALWAYS_INLINE u32 narrow(u32 bits, u32 scaled, u32 dropped, u32 infinity, u32 how)
{
    u32 magnitude = bits & F32_MAGNITUDE, sign = bits >> 16 & 0x8000;
    u32 away = how & (sign ? NARROW_DOWN : NARROW_UP), nearest = how & NARROW_NEAREST;
    u32 almost_one = (1U << dropped) - 1;
    u32 bias = nearest ? almost_one / 2 + (scaled >> dropped & 1) : away ? almost_one : 0;
    u32 rounded = (scaled + bias) >> dropped;

    u32 may_be_infinite = nearest | away | (magnitude == F32_INFINITY);
    u32 limit = infinity - ((may_be_infinite == 0) | ((how & NARROW_FINITE) != 0));
    u32 payload = sign | infinity | ((magnitude | 1U << 22) >> dropped & HALF_NAN);
    u32 nan = how & NARROW_KEEPS_NAN ? payload : HALF_NAN;
    return magnitude > F32_INFINITY ? nan : sign | (rounded < limit ? rounded : limit);
}

ALWAYS_INLINE u32 narrow_to_f16(u32 bits, u32 how)
{
    u32 magnitude = bits & F32_MAGNITUDE, exponent = magnitude >> 23;
    u32 significand = (magnitude & 0x7fffff) | (exponent ? 0x800000 : 0);
    u32 dropped = exponent < 100 ? 26 : 126 - exponent;
    bool is_normal = exponent > 112;
    return narrow(bits, is_normal ? magnitude - F16_REBIAS : significand,
                  is_normal ? F16_DROPPED_BITS : dropped, F16_INFINITY, how);
}

ALWAYS_INLINE u32 odd_f32_of(f64 value)
{
    f32 nearest = (f32)value;
    u32 toward_zero = bits_of_f32(nearest) - (fabs((f64)nearest) > fabs(value));
    return toward_zero | ((nearest < value) | (nearest > value));
}

/* The product is exact, and Knuth's two-sum gives what the addition lost. */
ALWAYS_INLINE u32 odd_fma(f64 a, f64 b, f64 c)
{
    f64 product = a * b, sum = product + c, c_part = sum - product;
    f64 lost = (product - (sum - c_part)) + (c - c_part);
    u64 bits = bits_of_f64(sum);
    u64 odd = (bits - ((bits ^ bits_of_f64(lost)) >> 63)) | 1;
    return odd_f32_of(fabs(lost) > 0 ? f64_of_bits(odd) : sum);
}

/* Leaves no more bits than an f64 holds. It serves for negative numbers too. */
ALWAYS_INLINE u64 odd_53_bits(u64 value, bool is_large)
{
    u64 low = 0x7ff;
    return is_large ? (value | ((value & low) + low)) & ~low : value;
}

/* Ties go away from zero, and a NaN is only cut short. */
ALWAYS_INLINE u32 narrow_to_tf32(u32 bits)
{
    return ((bits & F32_MAGNITUDE) < F32_INFINITY ? bits + 0x1000 : bits) & ~0x1fffU;
}

/* Columns: name, result, inputs, value. */
#define OPERATIONS(X)                                                              \
    X(widen_to_f32_f16, u32, u32, widen_f16(a))                                    \
    X(widen_to_f32_bf16, u32, u32, a << 16)                                        \
    X(narrow_f16, u32, u32, narrow_to_f16(a, b))                                   \
    X(narrow_bf16, u32, u32, narrow(a, (a & F32_MAGNITUDE), 16, BF16_INFINITY, b)) \
    X(narrow_tf32, u32, u32, narrow_to_tf32(a))                                    \
    X(ftz_f16, f32, f32, fabs(a) < 0x1p-14F - 0x1p-26F ? copysign(0.0F, a) : a)    \
    X(fma_odd_f32, u32, f32, odd_fma(a, b, c))                                     \
    X(cvt_odd_f32_f64, u32, f64, odd_f32_of(a))                                    \
    X(odd_u64, u64, u64, odd_53_bits(a, a >> 53))                                  \
    X(odd_s64, u64, u64, odd_53_bits(a, (a + ((u64)1 << 53)) >> 54))

OPERATIONS(DEFINE_OPERATION)

OPERATION_TABLE(half) = {OPERATIONS(AS_OPERATION){0}};
