/* relu: out = max(in, 0). NaN stays NaN.
 * Idea:   each thread moves N elements, 16 bytes, in one load and one store.
 * Launch: a thread for every N columns of every row; rows must start on a multiple of N elements.
 * Moves:  each array once. */
#include "gridsh_elements.cuh"

template <typename T>
__device__ T rectify(T value)
{
    return value < T(0) ? T(0) : value;
}

template <typename T, int N>
__global__ void relu(T *out, u64 out_pitch, const T *in, u64 in_pitch, u64 width, u64 height)
{
    u64 x = thread_x() * N, y = thread_y();
    if (y >= height)
        return;
    out = row_of(out, out_pitch, y);
    in = row_of(in, in_pitch, y);

    if (x + N <= width) {
        Pack<T, N> pack = load_pack<N>(in + x);
        for (int i = 0; i < N; i++)
            pack.item[i] = rectify(pack.item[i]);
        store_pack(out + x, pack);
    } else {
#pragma unroll 1
        for (; x < width; x++)
            out[x] = rectify(in[x]);
    }
}

/* The instance that you get from gpu.kernel(gpu.source("relu")). */
template __global__ void relu<f32, 4>(f32 *, u64, const f32 *, u64, u64, u64);
