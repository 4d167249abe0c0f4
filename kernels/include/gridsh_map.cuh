/* map: out = formula(operands...), element by element. gpu.map writes a kernel that calls this.
 * Idea:   axes that are contiguous with each other in every operand are merged, so most arrays
 *         are one long row. Each thread has 16 bytes or more in flight at once: N columns in
 *         one access where rows are aligned for it, and otherwise one column of several rows.
 * Launch: a thread for every N columns of every ROWS rows.
 * Moves:  each array once. One that is broadcast stays in cache. */
#pragma once

#include "gridsh_elements.cuh"

/* A row's index along each outer axis, x innermost. An operand has a stride for each of them, which
 * is 0 where it is broadcast. */
typedef ulonglong3 Place;

template <int AXES>
__device__ Place place_of(u64 row, ulonglong3 extents)
{
    if (AXES <= 1)
        return {AXES ? row : 0, 0, 0};
    u64 plane = row / extents.x;
    if (AXES == 2)
        return {row % extents.x, plane, 0};
    return {row % extents.x, plane % extents.y, plane / extents.y};
}

__device__ inline u64 offset_of(Place place, ulonglong3 strides)
{
    return place.x * strides.x + place.y * strides.y + place.z * strides.z;
}

/* The three kinds of operand. STEP is 1 if it changes along a row, and 0 if not. */
template <typename T, int STEP>
struct Elements {
    const T *first;
    ulonglong3 strides; /* in bytes */

    template <int N>
    __device__ Pack<T, N> load(Place place, u64 x) const
    {
        const T *row = (const T *)((const char *)first + offset_of(place, strides));
        if (STEP)
            return load_pack<N>(row + x);
        Pack<T, N> copies;
        for (T &copy : copies.item)
            copy = *row;
        return copies;
    }
};

/* The number of the column, or of the row. */
template <int STEP>
struct Counter {
    ulonglong3 strides;

    template <int N>
    __device__ Pack<i64, N> load(Place place, u64 x) const
    {
        Pack<i64, N> counts;
        for (int i = 0; i < N; i++)
            counts.item[i] = offset_of(place, strides) + STEP * (x + i);
        return counts;
    }
};

template <typename T>
struct Constant {
    T value;

    template <int N>
    __device__ Pack<T, N> load(Place, u64) const
    {
        Pack<T, N> copies;
        for (T &copy : copies.item)
            copy = value;
        return copies;
    }
};

template <typename T, int N, typename Formula, typename... Packs>
__device__ Pack<T, N> apply(Formula formula, Packs... packs)
{
    Pack<T, N> results;
#pragma unroll
    for (int i = 0; i < N; i++)
        results.item[i] = convert<T>(formula(packs.item[i]...));
    return results;
}

template <int N, int ROWS, int AXES, typename T, typename Formula, typename... Operands>
__device__ void map_columns(u64 x, u64 y, u64 height, T *out, ulonglong3 strides,
                            ulonglong3 extents, Formula formula, Operands... operands)
{
    /* No store comes between the loads, so all can be issued before the first is waited for. */
    Pack<T, N> results[ROWS];
    u64 offsets[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        Place place = place_of<AXES>(min(y + row, height - 1), extents);
        results[row] = apply<T, N>(formula, operands.template load<N>(place, x)...);
        offsets[row] = offset_of(place, strides);
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        if (y + row < height)
            store_pack((T *)((char *)out + offsets[row]) + x, results[row]);
}

/* There are AXES outer axes, with these `extents`. */
template <int N, int ROWS, int AXES, typename T, typename... Rest>
__device__ void map_elements(T *out, ulonglong3 strides, ulonglong3 extents, u64 width,
                             Rest... formula_and_operands)
{
    u64 x = thread_x() * N, y = thread_y() * ROWS;
    u64 height = AXES ? extents.x * extents.y * extents.z : 1;
    if (y >= height)
        return;
    if (x + N <= width) {
        map_columns<N, ROWS, AXES>(x, y, height, out, strides, extents, formula_and_operands...);
    } else if constexpr (N > 1) {
#pragma unroll 1
        for (; x < width; x++)
            map_columns<1, ROWS, AXES>(x, y, height, out, strides, extents,
                                       formula_and_operands...);
    }
}

/* What a formula sees besides CUDA's own functions. */
namespace formulas
{
/* CUDA's overloads are ambiguous for integers and mixed types, as in sin(x) or pow(a, 0.5). These
 * work in the common type of their arguments, or in f64 if that is not a float. */
__device__ f32 real_type_for(f32);
template <typename T>
__device__ f64 real_type_for(T);

#define FOR_ANY_TYPES(name)                                   \
    template <typename... T>                                  \
    __device__ auto name(T... values)                         \
    {                                                         \
        typedef decltype(real_type_for((values + ...))) Real; \
        return ::name(Real(values)...);                       \
    }
#define FOR_EACH_OF_SIX(X, a, b, c, d, e, f) X(a) X(b) X(c) X(d) X(e) X(f)
FOR_EACH_OF_SIX(FOR_ANY_TYPES, sin, cos, tan, asin, acos, atan)
FOR_EACH_OF_SIX(FOR_ANY_TYPES, sinh, cosh, tanh, sinpi, cospi, atan2)
FOR_EACH_OF_SIX(FOR_ANY_TYPES, exp, exp2, expm1, log, log2, log10)
FOR_EACH_OF_SIX(FOR_ANY_TYPES, log1p, sqrt, rsqrt, cbrt, pow, hypot)
FOR_EACH_OF_SIX(FOR_ANY_TYPES, floor, ceil, round, trunc, fmod, fabs)
FOR_EACH_OF_SIX(FOR_ANY_TYPES, fmin, fmax, fma, copysign, erf, isnan)

/* min and max do not turn integers into floats. NaN wins, as in NumPy. */
template <typename A, typename B>
__device__ auto min(A a, B b)
{
    return a < b || a != a ? +a : +b;
}

template <typename A, typename B>
__device__ auto max(A a, B b)
{
    return a > b || a != a ? +a : +b;
}

/* A negative exponent gives 1 / base^-exponent, cut towards zero. */
template <typename T>
__device__ T integer_power(T base, T exponent)
{
    if (exponent < 0 && base != 1 && base != T(-1))
        return 0;
    u64 power = 1, square = base;
    for (u64 bits = exponent; bits; bits >>= 1, square *= square)
        power *= bits & 1 ? square : 1;
    return T(power);
}
} // namespace formulas
