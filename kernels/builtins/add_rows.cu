/* add_rows: out[y][x] = in[y][x] + vector[x].
 * Idea:   neighbouring threads touch neighbouring bytes, rather than a row each, and every thread
 *         has 16 bytes or more in flight at once: N columns in one access where rows start on a
 *         multiple of N elements, and otherwise one column of several rows.
 * Launch: a thread for every N columns of every ROWS rows.
 * Moves:  in and out once. The vector stays in cache. */
#include "gridsh_elements.cuh"

template <typename T, int N, int ROWS>
__device__ void add_columns(T *out, u64 out_pitch, const T *in, u64 in_pitch, const T *vector,
                            u64 y, u64 height)
{
    /* All the loads are issued before the first is waited for. */
    Pack<T, N> addend = load_pack<N>(vector), sums[ROWS];
    for (int row = 0; row < ROWS; row++)
        sums[row] = load_pack<N>(row_of(in, in_pitch, min(y + row, height - 1)));

    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < N; i++)
            sums[row].item[i] = T(sums[row].item[i] + addend.item[i]);
        if (y + row < height)
            store_pack(row_of(out, out_pitch, y + row), sums[row]);
    }
}

template <typename T, int N, int ROWS>
__global__ void add_rows(T *out, u64 out_pitch, const T *in, u64 in_pitch, const T *vector,
                         u64 width, u64 height)
{
    u64 x = thread_x() * N, y = thread_y() * ROWS;
    if (y >= height)
        return;
    if (x + N <= width) {
        add_columns<T, N, ROWS>(out + x, out_pitch, in + x, in_pitch, vector + x, y, height);
    } else if constexpr (N > 1) {
#pragma unroll 1
        for (; x < width; x++)
            add_columns<T, 1, ROWS>(out + x, out_pitch, in + x, in_pitch, vector + x, y, height);
    }
}

/* The instance that you get from gpu.kernel(gpu.source("add_rows")). */
template __global__ void add_rows<f32, 4, 1>(f32 *, u64, const f32 *, u64, const f32 *, u64, u64);
