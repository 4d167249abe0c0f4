/* gridsh_reduce.cuh: what the kernels that reduce an array share.
 * The order in which they combine elements depends on the launch alone, and gridsh derives that
 * from the shape, so every device gives the same result.
 * Launch: THREADS threads a block, in one or two dimensions. */
#pragma once

#include "gridsh_elements.cuh"

constexpr u32 THREADS = 256;

__device__ inline u32 thread_in_block()
{
    return threadIdx.y * blockDim.x + threadIdx.x;
}

__device__ inline u64 threads_along_x()
{
    return (u64)gridDim.x * blockDim.x;
}

__device__ inline u64 threads_along_y()
{
    return (u64)gridDim.y * blockDim.y;
}

template <typename T>
__device__ bool is_finite(T value)
{
    if constexpr (is_float<T>)
        return isfinite(+value);
    else
        return true;
}

/* Shares the elements out among the grid's threads, and gives each to `visit` in a Pack: 16 bytes
 * of them, or one at the end of a row. Rows must start on a multiple of 16 bytes. A visitor
 * that needs few registers can afford a greater DEPTH. */
template <int DEPTH = 4, typename T, typename Visit>
__device__ void for_each_pack(const T *in, u64 pitch, u64 width, u64 height, Visit &&visit)
{
    constexpr int N = 16 / sizeof(T), IN_FLIGHT = sizeof(T) < 4 ? DEPTH / 2 : DEPTH;
    const u64 packs = width / N, stride = threads_along_x();
    const u32 chunk = IN_FLIGHT * blockDim.x; /* a power of two */
    const u64 in_chunks = packs & -u64(chunk);

    for (u64 y = thread_y(); y < height; y += threads_along_y()) {
        const T *row = row_of(in, pitch, y);
        u64 x = (u64)blockIdx.x * chunk + threadIdx.x;
        /* Memory is kept busy only if a thread asks for several packs before it waits for one. */
#pragma unroll 1
        for (; x < in_chunks; x += IN_FLIGHT * stride) {
            Pack<T, N> loaded[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                loaded[i] = load_pack<N>(row + (x + i * blockDim.x) * N);
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                visit(loaded[i]);
        }
#pragma unroll 1
        for (x = in_chunks + thread_x(); x < packs; x += stride)
            visit(load_pack<N>(row + x * N));
#pragma unroll 1
        for (x = packs * N + thread_x(); x < width; x += stride)
            visit(load_pack<1>(row + x));
    }
}

/* As for_each_pack, but one element at a time, wherever the rows start, and only those that are
 * not 0 in `written`. If that is null, all count. */
template <typename T, typename Visit>
__device__ void for_each_written(const T *in, u64 pitch, const u8 *written, u64 written_pitch,
                                 u64 width, u64 height, Visit &&visit)
{
    for (u64 y = thread_y(); y < height; y += threads_along_y()) {
#pragma unroll 1
        for (u64 x = thread_x(); x < width; x += threads_along_x()) {
            Pack<T, 1> element = load_pack<1>(row_of(in, pitch, y) + x);
            if (!written || row_of(written, written_pitch, y)[x])
                visit(element);
        }
    }
}

/* Makes a visitor of packs from a visitor of elements. */
template <typename Visit>
struct Unpacking {
    Visit visit;

    template <typename T, int N>
    __device__ void operator()(Pack<T, N> pack)
    {
#pragma unroll
        for (T element : pack.item)
            visit(element);
    }
};

template <typename Visit>
__device__ Unpacking<Visit> unpacking(Visit visit)
{
    return {visit};
}

/* Merges the totals of teams of `lanes` threads, whose members are `step` apart in the block; both
 * are powers of two. The first of each team gets the result. All threads must call it. */
template <typename Total, typename Merge>
__device__ Total merge_lanes(Total mine, u32 lanes, u32 step, Merge merge)
{
    __shared__ Total totals[THREADS];
    u32 thread = thread_in_block(), lane = thread / step % lanes;
    totals[thread] = mine;
#pragma unroll 1
    for (u32 half = lanes / 2; half > 0; half /= 2) {
        __syncthreads();
        if (lane < half)
            totals[thread] = merge(totals[thread], totals[thread + half * step]);
    }
    return totals[thread];
}

template <typename Total, typename Merge>
__device__ void store_block_total(Total *partials, Total mine, Merge merge)
{
    Total total = merge_lanes(mine, THREADS, 1, merge);
    if (thread_in_block() == 0)
        partials[blockIdx.y * gridDim.x + blockIdx.x] = total;
}

/* Leaves the merge of all the partial results in the first. A zeroed Total must be an empty one.
 * Launch: one block. */
template <typename Total>
__global__ void merge_partials(Total *partials, u64 count)
{
    Total total = {};
#pragma unroll 1
    for (u64 i = thread_in_block(); i < count; i += THREADS)
        total = Total::merge(total, partials[i]);
    store_block_total(partials, total, Total::merge);
}
