/* What gpu.compare does to outputs. The arrays of a launch share one shape and pitch.
 * Launch: a thread for each element, rows on y. */
#include "gridsh_elements.cuh"

/* A NaN where the answer has one agrees with it. */
template <typename T>
__device__ bool agrees(T value, T answer, f64 rtol, f64 atol)
{
    if (+value == +answer || (isnan(f64(value)) && isnan(f64(answer))))
        return true;
    f64 tolerance = atol + rtol * fabs(f64(answer));
    return tolerance > 0 && isfinite(f64(answer)) && fabs(f64(value) - f64(answer)) <= tolerance;
}

/* An ordinary number, since a contender that works in place may rightly treat NaN its own way. */
template <typename T>
__device__ T unlike(T answer, f64 atol)
{
    if constexpr (is_float<T>)
        return T(isfinite(f64(answer)) ? -f64(answer) - copysign(1 + 2 * atol, f64(answer)) : 0.0);
    else
        return ~answer;
}

/* blank: sets every bit, which in a float is NaN, of each element never written. What lay
 * there might be the answer, or so large as to widen the tolerance. */
template <typename T>
__global__ void blank(T *out, const u8 *written, u64 pitch, u64 width, u64 height)
{
    u64 x = thread_x(), y = thread_y();
    if (x >= width || y >= height || row_of(written, pitch / sizeof(T), y)[x])
        return;
    u8 *bytes = (u8 *)(row_of(out, pitch, y) + x);
    for (u32 i = 0; i < sizeof(T); i++)
        bytes[i] = 0xff;
}

/* spoil: makes each element of `out` wrong where it and `witness` both agree with the answer, and
 * says in `*has_any` whether there was one. */
template <typename T>
__global__ void spoil(T *out, u64 *has_any, const T *witness, const T *answer, u64 pitch, u64 width,
                      u64 height, f64 rtol, f64 atol)
{
    u64 x = thread_x(), y = thread_y();
    if (x >= width || y >= height)
        return;
    T right = row_of(answer, pitch, y)[x], *element = row_of(out, pitch, y) + x;
    if (agrees(*element, right, rtol, atol) &&
        agrees(row_of(witness, pitch, y)[x], right, rtol, atol)) {
        *element = unlike(right, atol);
        *has_any = 1;
    }
}

/* compare/output.lua unpacks these fields, which start at 0. */
struct Tally {
    u64 wrong, unchanged;
    u64 first_from_end; /* the size, less the index of the first that is wrong */
};

/* tally: counts the elements of `in` that are wrong, and those of them that are as they started. */
template <typename T>
__global__ void tally(Tally *totals, const T *in, const T *start, const T *answer, u64 pitch,
                      u64 width, u64 height, f64 rtol, f64 atol)
{
    u64 x = thread_x(), y = thread_y();
    if (x >= width || y >= height)
        return;
    T value = row_of(in, pitch, y)[x];
    if (agrees(value, row_of(answer, pitch, y)[x], rtol, atol))
        return;
    atomicAdd(&totals->wrong, 1ull);
    if (agrees(value, row_of(start, pitch, y)[x], 0, 0))
        atomicAdd(&totals->unchanged, 1ull);
    atomicMax(&totals->first_from_end, width * height - (y * width + x));
}
