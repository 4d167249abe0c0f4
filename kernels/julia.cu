/* julia: the Julia set of z -> z * z + c, in f32 with every product and sum rounded.
 * Launch: a thread for each pixel. Squarish blocks keep a warp's pixels close, so that they
 *         escape at about the same step.
 * Writes: with MASK, RGBA pixels, red inside and black outside; otherwise the number of steps
 *         survived, which is `iterations` inside. */
#include "gridsh_elements.cuh"

constexpr u32 OPAQUE_RED = 0xff0000ff, OPAQUE_BLACK = 0xff000000;

__device__ f32 coordinate(u64 index, u64 extent, f32 scale)
{
    f32 middle = extent * 0.5f;
    return scale * (middle - index) / middle;
}

template <bool MASK>
__global__ void julia(void *out, u64 pitch, u64 width, u64 height, f32 c_re, f32 c_im, f32 scale,
                      int iterations, f32 escape)
{
    u64 x = thread_x(), y = thread_y();
    if (x >= width || y >= height)
        return;

    f32 re = coordinate(x, width, scale), im = coordinate(y, height, scale);
    f32 re2 = re * re, im2 = im * im;
    int step = 0;
    for (; step < iterations; step++) {
        im = fmaf(2, re * im, c_im); /* doubling is exact, so this rounds as 2 * re * im + c_im */
        re = re2 - im2 + c_re;
        re2 = re * re;
        im2 = im * im;
        if (!(re2 + im2 <= escape)) /* NaN, after an overflow, has escaped too */
            break;
    }

    u32 colour = step == iterations ? OPAQUE_RED : OPAQUE_BLACK;
    row_of((u32 *)out, pitch, y)[x] = MASK ? colour : step;
}
