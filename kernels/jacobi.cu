/* jacobi: one sweep for -laplace(u) = f with the five-point stencil; u is zero outside the array.
 *         out = (((left + right) + (above + below)) + h2 * f) / 4, each step rounded.
 * Idea:   each thread updates N columns, 16 bytes. The rows above and below come from cache.
 * Launch: a thread for every N columns of every row; the width and pitches must be multiples of N.
 * Moves:  each of the three arrays once. */
#include "gridsh_elements.cuh"

template <typename T, int N>
__global__ void jacobi(T *__restrict__ out, u64 out_pitch, const T *__restrict__ u, u64 u_pitch,
                       const T *f, u64 f_pitch, T h2, u64 width, u64 height)
{
    u64 x = thread_x() * N, y = thread_y();
    if (x >= width || y >= height)
        return;
    const T *row = row_of(u, u_pitch, y);

    Pack<T, N> above = {}, below = {};
    Pack<T, N> centre = load_pack<N>(row + x), source = load_pack<N>(row_of(f, f_pitch, y) + x);
    if (y > 0)
        above = load_pack<N>(row_of(u, u_pitch, y - 1) + x);
    if (y + 1 < height)
        below = load_pack<N>(row_of(u, u_pitch, y + 1) + x);
    T before = x > 0 ? row[x - 1] : 0;
    T after = x + N < width ? row[x + N] : 0;

    Pack<T, N> next;
    for (int i = 0; i < N; i++) {
        T left = i > 0 ? centre.item[i - 1] : before;
        T right = i + 1 < N ? centre.item[i + 1] : after;
        T neighbours = (left + right) + (above.item[i] + below.item[i]);
        next.item[i] = (neighbours + h2 * source.item[i]) * T(0.25);
    }
    store_pack(row_of(out, out_pitch, y) + x, next);
}
