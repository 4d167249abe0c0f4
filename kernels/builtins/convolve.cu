/* convolve: out[y][x] = the sum of weights[i][j] * in[y + i - top][x + j - left], in each plane and
 * for each of CHANNELS channels. If `flip`, the weights are first reversed along both axes.
 * Idea:   a thread works out ROWS rows of N elements. It reads each row of their inputs once into
 *         registers, in packs where it can, and what neighbours share comes from cache. It takes
 *         the weights in patches of TALL by WIDE; if ONE_PATCH, that is all of them. Only threads
 *         near an edge think about the border.
 * Launch: a thread for every N elements of every ROWS rows of each plane of out. Rows start on a
 *         multiple of N elements, and SKEW is left * CHANNELS % N. Widths are in pixels.
 * Moves:  each array once. */
#include "gridsh_elements.cuh"

enum Border { ZERO, CLAMP, WRAP, MIRROR, REFLECT };

__device__ __noinline__ i64 beyond_edge(i64 index, i64 length, int border)
{
    if (border == ZERO)
        return -1;
    if (border == CLAMP || length == 1)
        return index < 0 ? 0 : length - 1;
    i64 period = border == WRAP ? length : border == MIRROR ? 2 * length : 2 * length - 2;
    index %= period;
    index += index < 0 ? period : 0;
    return index < length ? index : period - index - (border == MIRROR);
}

/* The index that stands in for one that may be outside the array, or -1 for a zero. */
__device__ inline i64 within(i64 index, i64 length, int border)
{
    return u64(index) < u64(length) ? index : beyond_edge(index, length, border);
}

/* Reads SPAN elements, of which the one at SKEW starts a pack. */
template <int N, int SKEW, typename Sum, int SPAN, typename T>
__device__ void read_inside(Sum (&window)[SPAN], const T *first)
{
    constexpr int PACKS_END = SKEW + (SPAN - SKEW) / N * N;
#pragma unroll
    for (int i = SKEW; i < PACKS_END; i += N) {
        Pack<T, N> pack = load_pack<N>(first + i);
        for (int j = 0; j < N; j++)
            window[i + j] = +pack.item[j];
    }
#pragma unroll
    for (int i = 0; i < SPAN; i++)
        if (i < SKEW || i >= PACKS_END)
            window[i] = +first[i];
}

/* Adds the terms that row i of a patch's inputs gives, under the patch's first `taps` columns. */
template <int CHANNELS, typename Sum, int ROWS, int N, int TALL, int WIDE, int SPAN>
__device__ __forceinline__ void add_row(Sum (&sums)[ROWS][N], const Sum (&patch)[TALL][WIDE],
                                        int taps, const Sum (&window)[SPAN], int i)
{
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
#pragma unroll
        for (int j = 0; j < WIDE; j++) {
            if (i < row || i - row >= TALL || j >= taps)
                continue;
            for (int k = 0; k < N; k++)
                sums[row][k] =
                    multiply_add(patch[i - row][j], window[k + j * CHANNELS], sums[row][k]);
        }
    }
}

template <typename T, typename Sum, int CHANNELS, int N, int SKEW, int ROWS, int TALL, int WIDE,
          bool ONE_PATCH>
__global__ void convolve(T *out, u64 out_pitch, i64 out_width, i64 out_height,
                         const T *__restrict__ in, u64 in_pitch, i64 width, i64 height, u64 planes,
                         const T *__restrict__ weights, int weight_columns, int weight_rows,
                         int left, int top, bool flip, int border)
{
    constexpr int SPAN = N + (WIDE - 1) * CHANNELS, DEEP = ROWS + TALL - 1;
    /* The compiler may widen the last loads of a row into a whole pack. */
    constexpr int READ = SKEW + (SPAN - SKEW + N - 1) / N * N;
    const u64 strips = u64(out_height + ROWS - 1) / ROWS;
    const u64 plane = thread_y() < strips ? 0 : thread_y() / strips;
    const i64 x = thread_x() * N, y = (thread_y() - plane * strips) * ROWS;
    if (x >= out_width * CHANNELS || plane >= planes)
        return;
    in = row_of(in, in_pitch, plane * height);
    if (ONE_PATCH)
        weight_columns = WIDE, weight_rows = TALL;

    Sum sums[ROWS][N] = {};
    for (int down = 0; down < weight_rows; down += TALL) {
        for (int along = 0; along < weight_columns; along += WIDE) {
            const int taps = min(WIDE, weight_columns - along);
            Sum patch[TALL][WIDE];
#pragma unroll
            for (int i = 0; i < TALL * WIDE; i++) {
                int at = (down + i / WIDE) * weight_columns + along + min(i % WIDE, taps - 1);
                patch[i / WIDE][i % WIDE] =
                    +weights[flip ? weight_rows * weight_columns - 1 - at : at];
            }

            const i64 x0 = x + i64(along - left) * CHANNELS, y0 = y + down - top;
            Sum window[SPAN];
            if (x0 >= 0 && x0 + READ <= width * CHANNELS && y0 >= 0 && y0 + DEEP <= height) {
#pragma unroll
                for (int i = 0; i < DEEP; i++) {
                    read_inside<N, SKEW>(window, row_of(in, in_pitch, y0 + i) + x0);
                    add_row<CHANNELS>(sums, patch, taps, window, i);
                }
                continue;
            }
            i64 columns[SPAN];
#pragma unroll
            for (int i = 0; i < SPAN; i++) {
                i64 pixel = u64(x + i) / CHANNELS + along - left, channel = u64(x + i) % CHANNELS;
                columns[i] = within(pixel, width, border) * CHANNELS + channel;
            }
#pragma unroll
            for (int i = 0; i < DEEP; i++) {
                const i64 row = within(y0 + i, height, border);
                const T *from = row_of(in, in_pitch, row);
#pragma unroll
                for (int j = 0; j < SPAN; j++)
                    window[j] = (row | columns[j]) < 0 ? Sum(0) : Sum(+from[columns[j]]);
                add_row<CHANNELS>(sums, patch, taps, window, i);
            }
        }
    }

#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        if (y + row >= out_height)
            break;
        T *to = row_of(out, out_pitch, plane * out_height + y + row) + x;
        Pack<T, N> pack;
        for (int k = 0; k < N; k++)
            pack.item[k] = T(sums[row][k]);
        if (x + N <= out_width * CHANNELS) {
            store_pack(to, pack);
        } else {
            for (int k = 0; k < N; k++)
                if (x + k < out_width * CHANNELS)
                    to[k] = pack.item[k];
        }
    }
}
