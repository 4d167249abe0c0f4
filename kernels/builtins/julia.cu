/* julia: the Julia set of z -> z * z + c, in f32 with every product and sum rounded.
 * Idea:   a step is six instructions, and asking whether z has escaped is four more. An escaped z
 *         never comes back, so it is enough to ask after each batch of steps. A pixel's
 *         coordinates cost as much as several steps, so the lanes of a warp share that work.
 * Launch: blocks of whole warps along x, and a warp for every ACROSS columns of every LANES rows.
 *         A warp takes ACROSS by DOWN pixels at a time, since neighbours escape at similar steps.
 * Writes: with MASK, RGBA pixels, red inside and black outside; otherwise the number of steps
 *         survived, which is `iterations` inside. */
#include "gridsh_elements.cuh"

constexpr u32 INSIDE = 0xff0000ff, OUTSIDE = 0xff000000; /* opaque red and black */
constexpr u32 LANES = 32, ACROSS = 8, DOWN = LANES / ACROSS;
constexpr int BATCH = 12, COUNTING_BATCH = 8;

struct Orbit {
    f32 re, im, re2, im2;

    /* __fmul_rn never fuses with a sum, whatever the compiler's options. */
    __device__ Orbit(f32 re, f32 im)
        : re(re), im(im), re2(__fmul_rn(re, re)), im2(__fmul_rn(im, im))
    {
    }

    template <int STEPS>
    __device__ Orbit after(float2 c) const
    {
        Orbit z = *this;
#pragma unroll
        for (int i = 0; i < STEPS; i++) {
            f32 cross = z.re * z.im; /* doubling is exact, so it may fuse with the sum */
            z = Orbit(z.re2 - z.im2 + c.x, fmaf(2, cross, c.y));
        }
        return z;
    }

    /* False for NaN, which follows an overflow. */
    __device__ bool is_within(f32 limit) const
    {
        return re2 + im2 <= limit;
    }
};

/* Advances z by STEPS at a time, and counts down `left`, for as long as z stays inside. */
template <int STEPS>
__device__ void survive(Orbit &z, int &left, float2 c, f32 escape)
{
#pragma unroll 1
    for (; left >= STEPS; left -= STEPS) {
        Orbit ahead = z.after<STEPS>(c);
        if (!ahead.is_within(escape))
            return;
        z = ahead;
    }
}

/* The batch in which z escapes is taken again, a step at a time. */
template <bool CAN_BATCH>
__device__ int steps_survived(Orbit z, float2 c, int iterations, f32 escape)
{
    int left = iterations;
    if (CAN_BATCH && z.after<4>(c).is_within(escape)) {
        z = z.after<4>(c);
        left -= 4;
        survive<COUNTING_BATCH>(z, left, c, escape);
    }
    survive<1>(z, left, c, escape);
    return iterations - left;
}

/* A mask does not say when z escaped, so no step is taken twice. */
template <bool CAN_BATCH>
__device__ u32 colour_of(Orbit z, float2 c, int iterations, f32 escape)
{
    if (!CAN_BATCH)
        return steps_survived<false>(z, c, iterations, escape) == iterations ? INSIDE : OUTSIDE;

    /* Most pixels leave at once. Beyond `doomed`, |z|^2 overflows within eight steps. */
    const f32 doomed = 4 * fmaxf(1, fabsf(c.x) + fabsf(c.y));
    z = z.after<2>(c);
    if (!z.is_within(doomed))
        return OUTSIDE;
    z = z.after<4>(c);
    if (!z.is_within(doomed))
        return OUTSIDE;

    const u32 rest = iterations - 2 - 4;
    u32 batches = rest / BATCH;
#pragma unroll 1
    do
        z = z.after<BATCH>(c);
    while (z.is_within(escape) & --batches > 0);
    if (!z.is_within(escape))
        return OUTSIDE;
#pragma unroll 1
    for (u32 left = rest % BATCH; left > 0; left--)
        z = z.after<1>(c);
    return z.is_within(escape) ? INSIDE : OUTSIDE;
}

__device__ f32 coordinate(u64 index, u64 extent, f32 scale)
{
    f32 middle = extent * 0.5f;
    return scale * (middle - index) / middle;
}

/* CAN_BATCH needs 24 iterations, and an `escape` beyond which |z| only grows: |z|^2 - |c| > |z|. */
template <bool MASK, bool CAN_BATCH>
__global__ void julia(void *out, u64 pitch, u64 width, u64 height, float2 c, f32 scale,
                      int iterations, f32 escape)
{
    const u32 lane = threadIdx.x % LANES;
    const u64 x = thread_x() / LANES * ACROSS + lane % ACROSS, top = block_y() * LANES;
    const u32 rows = x < width && top < height ? min(height - top, u64(LANES)) : 0;
    const f32 re = coordinate(x, width, scale), im_of_row = coordinate(top + lane, height, scale);

    u32 *pixel = row_of((u32 *)out, pitch, top + lane / ACROSS) + x;
#pragma unroll 2 /* unrolled whole, the code is too long to be fast */
    for (u32 first = 0; first < LANES; first += DOWN, pixel = row_of(pixel, pitch, DOWN)) {
        u32 row = first + lane / ACROSS;
        Orbit z(re, __shfl_sync(~0u, im_of_row, row));
        u32 value = MASK ? colour_of<CAN_BATCH>(z, c, iterations, escape)
                         : steps_survived<CAN_BATCH>(z, c, iterations, escape);
        if (row < rows)
            *pixel = value;
    }
}

/* The instance that you get from gpu.kernel(gpu.source("julia")). */
template __global__ void julia<true, true>(void *, u64, u64, u64, float2, f32, int, f32);
