/* gridsh_close.cuh: the one rule for whether a value is close to its answer, which is NumPy's. */
#pragma once

#include "gridsh_reduce.cuh"

template <typename A, typename B>
__device__ f64 distance_between(A a, B b)
{
    if constexpr (!is_float<A> && !is_float<B>) {
        /* f64 cannot tell large 64-bit integers apart. */
        if ((a < 0) == (b < 0))
            return u64(a) > u64(b) ? u64(a) - u64(b) : u64(b) - u64(a);
    }
    return fabs(f64(a) - f64(b));
}

template <typename A, typename B>
__device__ bool is_far(A a, B b, f64 rtol, f64 atol, bool nan_matches)
{
    if (!is_finite(a) || !is_finite(b))
        return f64(a) != f64(b) && !(nan_matches && isnan(f64(a)) && isnan(f64(b)));
    return distance_between(a, b) > atol + rtol * fabs(f64(b));
}
