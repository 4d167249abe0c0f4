/* jacobi: one sweep for -laplace(u) = f with the five-point stencil; u is zero outside the array.
 *         out = (((left + right) + (above + below)) + h2 * f) / 4, each step rounded.
 * Idea:   each thread updates 16 bytes or more: N columns in one access where rows start on a
 *         multiple of N elements, and otherwise one column of several rows. The neighbours that it
 *         does not hold itself come from cache.
 * Launch: a thread for every N columns of every ROWS rows; N must divide the width.
 * Moves:  each of the three arrays once. */
#include "gridsh_elements.cuh"

template <typename T, int N, int ROWS>
__global__ void jacobi(T *out, u64 out_pitch, const T *__restrict__ u, u64 u_pitch, const T *f,
                       u64 f_pitch, T h2, u64 width, u64 height)
{
    u64 x = thread_x() * N, top = thread_y() * ROWS;
    if (x >= width || top >= height)
        return;

    /* All the loads are issued before the first is waited for. */
    Pack<T, N> old[1 + ROWS + 1] = {}, source[ROWS] = {};
    T before[ROWS] = {}, after[ROWS] = {};
    if (top > 0)
        old[0] = load_pack<N>(row_of(u, u_pitch, top - 1) + x);
    for (int row = 0; row < ROWS; row++) {
        const T *centre = row_of(u, u_pitch, top + row) + x;
        if (top + row < height) {
            old[1 + row] = load_pack<N>(centre);
            source[row] = load_pack<N>(row_of(f, f_pitch, top + row) + x);
            before[row] = x > 0 ? centre[-1] : 0;
            after[row] = x + N < width ? centre[N] : 0;
        }
    }
    if (top + ROWS < height)
        old[1 + ROWS] = load_pack<N>(row_of(u, u_pitch, top + ROWS) + x);

    for (int row = 0; row < ROWS; row++) {
        Pack<T, N> above = old[row], centre = old[row + 1], below = old[row + 2], next;
        for (int i = 0; i < N; i++) {
            T left = i > 0 ? centre.item[i - 1] : before[row];
            T right = i + 1 < N ? centre.item[i + 1] : after[row];
            T neighbours = (left + right) + (above.item[i] + below.item[i]);
            next.item[i] = (neighbours + h2 * source[row].item[i]) * T(0.25);
        }
        if (top + row < height)
            store_pack(row_of(out, out_pitch, top + row) + x, next);
    }
}

/* The instance that you get from gpu.kernel(gpu.source("jacobi")). */
template __global__ void jacobi<f32, 1, 8>(f32 *, u64, const f32 *, u64, const f32 *, u64, f32, u64,
                                           u64);
