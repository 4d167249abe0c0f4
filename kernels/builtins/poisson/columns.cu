/* columns: after a sine transform of the rows, each column is a problem of its own,
 *         (r + 1 / r) v[y] - v[y - 1] - v[y + 1] = g[y], with v zero outside, for some r below 1.
 * Idea:   on an endless line, v[y] is r / (1 - r^2) times the sum of g[j] r^|y - j|. So all that a
 *         strip of rows needs from the others is one such sum from above and one from below, and
 *         all strips can be solved at once. A source beyond each end makes v zero there.
 * Launch: the kernels in the order of this file. `sums` has two planes, the downward sums and then
 *         the upward ones, each with a row for each strip and one for the totals.
 * Moves:  the array three times. */
#include "gridsh_elements.cuh"

constexpr int STRIP = 32; /* rows; builtins/poisson.lua has the same number */

/* The sine of column x has the eigenvalue 4 s^2, so r + 1 / r = 2 + 4 s^2.
 * Launch: a thread for each column. */
__global__ void column_ratios(f64 *ratios, u64 width)
{
    u64 x = thread_x();
    if (x < width) {
        f64 s = sinpi((x + 1) / (2.0 * (width + 1)));
        ratios[x] = exp(-2 * asinh(s));
    }
}

/* Rows past the end count as zero. */
__device__ void load_strip(f64 (&strip)[STRIP], const f64 *column, u64 pitch, u64 top, u64 height)
{
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        strip[i] = top + i < height ? *row_of(column, pitch, top + i) : 0;
}

struct Sums {
    f64 *downward, *upward;
    u64 width, strips;

    __device__ Sums(f64 *sums, u64 x, u64 width, u64 strips)
        : downward(sums + x), upward(sums + (strips + 1) * width + x), width(width), strips(strips)
    {
    }

    /* Each plane holds the strips in the order in which its sum meets them. */
    __device__ f64 &down(u64 strip) const
    {
        return downward[strip * width];
    }
    __device__ f64 &up(u64 strip) const
    {
        return upward[(strips - 1 - strip) * width];
    }
};

/* The downward sum of each strip alone at its last row, and its upward sum at its first.
 * Launch: a thread for each column of each strip. */
__global__ void sum_strips(f64 *all_sums, const f64 *g, u64 pitch, const f64 *ratios, u64 width,
                           u64 height, u64 strips)
{
    u64 x = thread_x(), strip = thread_y();
    if (x >= width || strip >= strips)
        return;
    f64 values[STRIP], r = ratios[x], down = 0, up = 0;
    load_strip(values, g + x, pitch, strip * STRIP, height);
#pragma unroll
    for (int i = 0; i < STRIP; i++) {
        down = fma(r, down, values[i]);
        up = fma(r, up, values[STRIP - 1 - i]);
    }
    Sums sums(all_sums, x, width, strips);
    sums.down(strip) = down;
    sums.up(strip) = up;
}

/* Replaces each strip's own sum by that of all the strips before it.
 * Launch: a thread for each column of each of the two planes. */
__global__ void carry_sums(f64 *all_sums, const f64 *ratios, u64 width, u64 strips)
{
    u64 x = thread_x(), plane = thread_y();
    if (x >= width || plane >= 2)
        return;
    f64 *column = all_sums + plane * (strips + 1) * width + x;
    f64 across_a_strip = pow(ratios[x], f64(STRIP)), carried = 0;
    for (u64 first = 0; first < strips; first += STRIP) {
        f64 own[STRIP];
        load_strip(own, column, width * sizeof(f64), first, strips);
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            if (first + i < strips) {
                column[(first + i) * width] = carried;
                carried = fma(across_a_strip, carried, own[i]);
            }
        }
    }
    column[strips * width] = carried;
}

/* Turns g into v.
 * Launch: a thread for each column of each strip. */
__global__ void solve_strips(f64 *g, u64 pitch, f64 *all_sums, const f64 *ratios, u64 width,
                             u64 height, u64 strips)
{
    u64 x = thread_x(), strip = thread_y(), top = strip * STRIP;
    if (x >= width || strip >= strips)
        return;
    f64 values[STRIP];
    load_strip(values, g + x, pitch, top, height);

    const Sums sums(all_sums, x, width, strips);
    const f64 r = ratios[x], log_r = log(r);
    auto decay = [=](i64 rows) { return exp(rows * log_r); };

    /* The sources in rows -1 and `height`, each of which also reaches the other end. */
    f64 at_last_row = sums.downward[strips * width] * decay(height - strips * STRIP);
    f64 at_first_row = sums.upward[strips * width], reach = decay(height + 1);
    f64 source_above = -r * (at_first_row - reach * at_last_row) / (1 - reach * reach);
    f64 source_below = -r * (at_last_row - reach * at_first_row) / (1 - reach * reach);

    /* v obeys v[y] = r (v[y + 1] + down[y]), so the upward sum is needed only to start it. */
    f64 down = sums.down(strip) + source_above * decay(top);
    f64 up = sums.up(strip) + source_below * decay(height - top - STRIP);
#pragma unroll
    for (int i = 0; i < STRIP; i++)
        values[i] = down = fma(r, down, values[i]);
    f64 v = fma(r, down, up) * r / ((1 - r) * (1 + r));
#pragma unroll
    for (int i = STRIP - 1; i >= 0; i--) {
        v = r * (v + values[i]);
        if (top + i < height)
            row_of(g, pitch, top + i)[x] = v;
    }
}
