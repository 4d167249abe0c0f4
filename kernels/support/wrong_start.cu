/* What gpu.compare does to an output's start, so that a run which skips an element gets it wrong.
 * Each kernel changes the elements of `start` whose byte in `keep` is 0.
 * Launch: a thread for each element, rows on y. */
#include "gridsh_elements.cuh"

/* fill_unwritten: sets every bit, which in a float is NaN. What lay in an element that was never
 * written might be the answer, or so large as to widen the tolerance. */
template <typename T>
__global__ void fill_unwritten(T *start, u64 pitch, const u8 *keep, u64 keep_pitch, u64 width,
                               u64 height)
{
    u64 x = thread_x(), y = thread_y();
    if (x >= width || y >= height || row_of(keep, keep_pitch, y)[x])
        return;
    u8 *bytes = (u8 *)(row_of(start, pitch, y) + x);
    for (u32 i = 0; i < sizeof(T); i++)
        bytes[i] = 0xff;
}

/* An ordinary number, since a kernel that works in place may rightly treat NaN its own way. */
template <typename T>
__device__ T unlike(T answer, f64 atol)
{
    if constexpr (is_float<T>)
        return T(isfinite(f64(answer)) ? -f64(answer) - copysign(1 + 2 * atol, f64(answer)) : 0.0);
    else
        return ~answer;
}

/* make_wrong: puts a value that is far from the answer. */
template <typename T>
__global__ void make_wrong(T *start, u64 pitch, const u8 *keep, u64 keep_pitch, u64 width,
                           u64 height, const T *answer, u64 answer_pitch, f64 atol)
{
    u64 x = thread_x(), y = thread_y();
    if (x < width && y < height && !row_of(keep, keep_pitch, y)[x])
        row_of(start, pitch, y)[x] = unlike(row_of(answer, answer_pitch, y)[x], atol);
}
