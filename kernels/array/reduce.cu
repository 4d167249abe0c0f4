/* reduce: sums, minima and maxima, of a whole array or along one axis.
 * Both kernels leave partial results, and running them again on those gives the whole.
 * Moves: the array once. */
#include "gridsh_reduce.cuh"

struct Sum {
    template <typename T>
    __device__ static T start(T)
    {
        return 0;
    }
    template <typename T>
    __device__ static T combine(T a, T b)
    {
        return a + b;
    }
};

/* A minimum or maximum may start from any element. NaN wins, as in NumPy. */
struct Extreme {
    template <typename T>
    __device__ static T start(T element)
    {
        return element;
    }
};

struct Min : Extreme {
    template <typename T>
    __device__ static T combine(T a, T b)
    {
        return a < b || a != a ? a : b;
    }
};

struct Max : Extreme {
    template <typename T>
    __device__ static T combine(T a, T b)
    {
        return a > b || a != a ? a : b;
    }
};

/* One result for each block. With one block, `partials` may be `in`.
 * Launch: any grid of one or two dimensions. */
template <typename Op, typename Total, typename T>
__global__ void reduce(Total *partials, const T *in, u64 pitch, u64 width, u64 height)
{
    Total total = Op::start(Total(in[0]));
    auto add = [&](T element) { total = Op::combine(total, Total(element)); };
    for_each_pack(in, pitch, width, height, unpacking(add));
    store_block_total(partials, total, Op::template combine<Total>);
}

/* The axes that stay have `extents`, x innermost, and `strides` in bytes; the one that goes has
 * `length` and `stride`. Neighbouring threads must read neighbouring elements whichever axis goes,
 * so a block's threads count first over `across` results, then over `lanes` along the axis, then
 * over further results. A float result is divided by `divisor`.
 * Launch: blocks along x to cover the results; each block along y gives a row of partial ones. */
template <typename Op, typename Out, typename Total, typename T>
__global__ void reduce_axis(Out *out, const T *in, ulonglong3 extents, ulonglong3 strides,
                            u64 length, u64 stride, u32 across, u32 lanes, f64 divisor)
{
    const u64 results = extents.x * extents.y * extents.z;
    const u32 thread = threadIdx.x, lane = thread / across % lanes;
    const u64 result =
        (u64)blockIdx.x * (THREADS / lanes) + thread / (across * lanes) * across + thread % across;

    Total total = 0;
    if (result < results) {
        u64 row = result / extents.x;
        in = row_of(in, strides.x, result % extents.x);
        in = row_of(in, strides.y, row % extents.y);
        in = row_of(in, strides.z, row / extents.y);
        total = Op::start(Total(in[0]));
#pragma unroll 8
        for (u64 i = blockIdx.y * lanes + lane; i < length; i += gridDim.y * lanes)
            total = Op::combine(total, Total(*row_of(in, stride, i)));
    }

    total = merge_lanes(total, lanes, across, Op::template combine<Total>);
    if (lane != 0 || result >= results)
        return;
    if constexpr (is_float<Out>)
        out[blockIdx.y * results + result] = Out(total / divisor);
    else
        out[blockIdx.y * results + result] = Out(total);
}
