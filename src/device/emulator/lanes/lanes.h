/* lanes.h: the pattern of an operation: a fixed loop over 32 lanes with no branch in it, which the
 * compiler turns into vector code. Idle lanes compute too, and are dropped by a blend, so an
 * expression must be defined for any input. */
#pragma once

#include "device/emulator/machine.h"
#include "device/emulator/operations.h"

#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifndef LANES_ISA
#define LANES_ISA baseline
#endif
#define PASTE_TABLE(subject, isa) subject##_operations_##isa
#define EXPAND_TABLE(subject, isa) PASTE_TABLE(subject, isa)
#define OPERATION_TABLE(subject) const Operation EXPAND_TABLE(subject, LANES_ISA)[]

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;

#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
#define SIXTEEN_BITS(first) \
    FOUR_BITS(first), FOUR_BITS((first) + 4), FOUR_BITS((first) + 8), FOUR_BITS((first) + 12)
/* Tables, because not every instruction set can shift each lane by its own count. */
static const _Alignas(32) u32 lane_bit_u32[WARP_SIZE] = {SIXTEEN_BITS(0), SIXTEEN_BITS(16)};
static const _Alignas(32) u64 lane_bit_u64[WARP_SIZE] = {SIXTEEN_BITS(0), SIXTEEN_BITS(16)};

/* `chosen` where the lane's bit is set in `lanes`, else `other`. */
#define DEFINE_BLEND(Word)                                                        \
    ALWAYS_INLINE Word blend_##Word(u32 lanes, int lane, Word chosen, Word other) \
    {                                                                             \
        Word is_other = (lanes & lane_bit_##Word[lane]) ? 0 : ~(Word)0;           \
        return (chosen & ~is_other) | (other & is_other);                         \
    }
DEFINE_BLEND(u32)
DEFINE_BLEND(u64)

ALWAYS_INLINE bool must_blend(const Warp *warp, const Step *step)
{
    return step->spares_idle_lanes && warp->active != ALL_LANES;
}

/* A bit for each lane, from masks that are all ones or all zeros. Intrinsics are used because
 * compilers do not turn the plain loop into movemask. */
#ifdef __AVX2__
#define DEFINE_MASK_BITS(Word, Vector, top_bits)                                         \
    ALWAYS_INLINE u32 bits_of_masks_##Word(const Word masks[WARP_SIZE])                  \
    {                                                                                    \
        u32 bits = 0;                                                                    \
        for (size_t lane = 0; lane < WARP_SIZE; lane += sizeof(Vector) / sizeof(Word)) { \
            Vector vector;                                                               \
            memcpy(&vector, masks + lane, sizeof vector);                                \
            bits |= (u32)top_bits(vector) << lane;                                       \
        }                                                                                \
        return bits;                                                                     \
    }
#else
#define DEFINE_MASK_BITS(Word, ...)                                     \
    ALWAYS_INLINE u32 bits_of_masks_##Word(const Word masks[WARP_SIZE]) \
    {                                                                   \
        Word bits = 0;                                                  \
        FOR_EACH_LANE (lane)                                            \
            bits |= lane_bit_##Word[lane] & masks[lane];                \
        return (u32)bits;                                               \
    }
#endif
DEFINE_MASK_BITS(u32, __m256, _mm256_movemask_ps)
DEFINE_MASK_BITS(u64, __m256d, _mm256_movemask_pd)

#ifdef __AVX2__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
typedef long long Bits __attribute__((vector_size(VECTOR_BYTES)));

ALWAYS_INLINE bool is_zero(Bits bits)
{
#ifdef __AVX2__
    return _mm256_testz_si256(bits, bits);
#else
    return !(bits[0] | bits[1]);
#endif
}

/* Whether each lane's address is 2 to the power of `stride_shift` past that of the lane before. */
ALWAYS_INLINE bool is_one_run(const u64 addresses[WARP_SIZE], unsigned stride_shift)
{
    typedef u64 Vector __attribute__((vector_size(VECTOR_BYTES)));
    enum { WIDTH = VECTOR_BYTES / sizeof(u64) };
    static const _Alignas(32) u64 lanes[] = {0, 1, 2, 3};
    if (addresses[WARP_SIZE - 1] - addresses[0] != (u64)(WARP_SIZE - 1) << stride_shift)
        return false;
    Vector expected = (*(const Vector *)lanes << stride_shift) + addresses[0], gaps = {0};
    for (size_t lane = 0; lane < WARP_SIZE; lane += WIDTH) {
        gaps |= *(const Vector *)(addresses + lane) ^ expected;
        expected += (u64)WIDTH << stride_shift;
    }
    return is_zero((Bits)gaps);
}

#define DEFINE_BIT_CASTS(Float, Word)               \
    ALWAYS_INLINE Word bits_of_##Float(Float value) \
    {                                               \
        Word bits;                                  \
        memcpy(&bits, &value, sizeof bits);         \
        return bits;                                \
    }                                               \
    ALWAYS_INLINE Float Float##_of_bits(Word bits)  \
    {                                               \
        Float value;                                \
        memcpy(&value, &bits, sizeof value);        \
        return value;                               \
    }
DEFINE_BIT_CASTS(f32, u32)
DEFINE_BIT_CASTS(f64, u64)

#define BITS_OF(value)                            \
    _Generic(value, f32                           \
             : bits_of_f32((f32)(value)), f64     \
             : bits_of_f64((f64)(value)), default \
             : (value))

/* Rows are the same or apart, never overlapping, which the compiler cannot know. */
#define VECTORISED _Pragma("omp simd")

/* In an expression: input `n` as another type than the operation's own. */
#define INPUT(Type, n) (((const Type *)inputs[n])[lane])

#define INPUT_ROWS(warp, step)                                           \
    {                                                                    \
        warp_row(warp, (step)->in[0]), warp_row(warp, (step)->in[1]),    \
            warp_row(warp, (step)->in[2]), warp_row(warp, (step)->in[3]) \
    }

/* Defines a step that stores `expression`, of the inputs a, b and c, in out[0]. */
#define DEFINE_OPERATION(name, Result, Input, expression)                    \
    ALWAYS_INLINE u64 name##_lane(const void *const *inputs, int lane)       \
    {                                                                        \
        Input a = INPUT(Input, 0), b = INPUT(Input, 1), c = INPUT(Input, 2); \
        (void)a, (void)b, (void)c;                                           \
        Result result = (Result)(expression);                                \
        return (u64)BITS_OF(result);                                         \
    }                                                                        \
    static const Step *name(Warp *warp, const Step *step)                    \
    {                                                                        \
        const void *const inputs[] = INPUT_ROWS(warp, step);                 \
        if (sizeof(Result) == sizeof(u64))                                   \
            STORE_LANES(u64, (u64)name##_lane(inputs, lane));                \
        else                                                                 \
            STORE_LANES(u32, (u32)name##_lane(inputs, lane));                \
        return step + 1;                                                     \
    }

#define STORE_LANES_IN(row, Word, value)                       \
    do {                                                       \
        Word *out = warp_row(warp, row);                       \
        u32 active = warp->active;                             \
        if (must_blend(warp, step)) {                          \
            VECTORISED FOR_EACH_LANE (lane) out[lane] =        \
                blend_##Word(active, lane, value, out[lane]);  \
        } else {                                               \
            VECTORISED FOR_EACH_LANE (lane) out[lane] = value; \
        }                                                      \
    } while (0)
#define STORE_LANES(Word, value) STORE_LANES_IN(step->out[0], Word, value)

/* The bits are XORed with the step's `immediate`. */
ALWAYS_INLINE const Step *store_predicate(Warp *warp, const Step *step, u32 bits)
{
    bits ^= (u32)step->immediate;
    if (must_blend(warp, step))
        warp_set_predicate(warp, step->out[0], warp->active, bits);
    else
        *(u32 *)warp_row(warp, step->out[0]) = bits;
    return step->decides_branch ? warp_branch(warp, step + 1, bits) : step + 1;
}

#define AS_OPERATION(name, Result, Input, expression) \
    {#name, name, sizeof(Result) == sizeof(u64) ? ROW_64 : ROW_32},
