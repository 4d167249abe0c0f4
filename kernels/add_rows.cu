/* add_rows: out[y][x] = in[y][x] + vector[x].
 * Idea:   one thread for each 16 bytes of the output, not one for each row, so that neighbouring
 *         threads touch neighbouring bytes. The vector stays in cache.
 * Launch: a thread for every N columns of every row; rows must start on a multiple of N elements.
 * Moves:  in and out once. */
#include "gridsh_elements.cuh"

template <typename T, int N>
__global__ void add_rows(T *out, u64 out_pitch, const T *in, u64 in_pitch, const T *vector,
                         u64 width, u64 height)
{
    u64 x = thread_x() * N, y = thread_y();
    if (y >= height)
        return;
    out = row_of(out, out_pitch, y);
    in = row_of(in, in_pitch, y);

    if (x + N <= width) {
        Pack<T, N> sum = load_pack<N>(in + x), addend = load_pack<N>(vector + x);
        for (int i = 0; i < N; i++)
            sum.item[i] = T(sum.item[i] + addend.item[i]);
        store_pack(out + x, sum);
    } else {
#pragma unroll 1
        for (; x < width; x++)
            out[x] = T(in[x] + vector[x]);
    }
}
