/* convert.c: changes of type, named cvt_TO_FROM. */
#include "device/emulator/lanes/lanes.h"

/* A float becomes an integer by truncating and saturating. NaN gives what a GPU gives: 0 from f32
 * to 32 bits, and otherwise the top bit alone. */
#define DEFINE_SATURATION(Int, F, LOWEST, HIGHEST, FROM_NAN)           \
    ALWAYS_INLINE Int saturate_##Int##_##F(F value)                    \
    {                                                                  \
        bool too_low = value <= (F)(LOWEST);                           \
        bool too_high = value >= (F)(HIGHEST);                         \
        bool is_nan = value != value;                                  \
        Int result = (Int)((too_low | too_high | is_nan) ? 0 : value); \
        result = too_low ? (LOWEST) : result;                          \
        result = too_high ? (HIGHEST) : result;                        \
        return is_nan ? (Int)(FROM_NAN) : result;                      \
    }
DEFINE_SATURATION(s32, f32, INT32_MIN, INT32_MAX, 0)
DEFINE_SATURATION(u32, f32, 0, UINT32_MAX, 0)
DEFINE_SATURATION(s64, f32, INT64_MIN, INT64_MAX, INT64_MIN)
DEFINE_SATURATION(u64, f32, 0, UINT64_MAX, INT64_MIN)
DEFINE_SATURATION(s32, f64, INT32_MIN, INT32_MAX, INT32_MIN)
DEFINE_SATURATION(u32, f64, 0, UINT32_MAX, INT32_MIN)
DEFINE_SATURATION(s64, f64, INT64_MIN, INT64_MAX, INT64_MIN)
DEFINE_SATURATION(u64, f64, 0, UINT64_MAX, INT64_MIN)

/* Columns: name, result, inputs, value. */
#define BETWEEN(X, Int, F)        \
    X(cvt_##F##_##Int, F, Int, a) \
    X(cvt_##Int##_##F, Int, F, saturate_##Int##_##F(a))

#define OPERATIONS(X)                     \
    BETWEEN(X, s32, f32)                  \
    BETWEEN(X, u32, f32)                  \
    BETWEEN(X, s64, f32)                  \
    BETWEEN(X, u64, f32)                  \
    BETWEEN(X, s32, f64)                  \
    BETWEEN(X, u32, f64)                  \
    BETWEEN(X, s64, f64)                  \
    BETWEEN(X, u64, f64)                  \
    X(cvt_u32_u8, u32, u32, (uint8_t)a)   \
    X(cvt_u32_u16, u32, u32, (uint16_t)a) \
    X(cvt_s32_s8, s32, u32, (int8_t)a)    \
    X(cvt_s32_s16, s32, u32, (int16_t)a)  \
    X(cvt_u64_u32, u64, u32, a)           \
    X(cvt_s64_s32, s64, s32, a)           \
    X(cvt_u32_u64, u32, u64, a)           \
    X(cvt_f64_f32, f64, f32, a)           \
    X(cvt_f32_f64, f32, f64, a)

OPERATIONS(DEFINE_OPERATION)

OPERATION_TABLE(convert) = {OPERATIONS(AS_OPERATION){0}};
