/* reduce: sums, minima and maxima, of a whole array or along one axis.
 * Both kernels leave partial results, and running them again on those gives the whole.
 * Moves: the array once. */
#include "gridsh_reduce.cuh"

constexpr int AXIS_BATCH = 16;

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

template <typename Op, typename Total>
struct Accumulator {
    Total total;

    /* A pack is combined on its own first, so that it need not wait for the one before. */
    template <typename T, int N>
    __device__ void operator()(Pack<T, N> pack)
    {
        Total part = Total(pack.item[0]);
#pragma unroll
        for (int i = 1; i < N; i++)
            part = Op::combine(part, Total(pack.item[i]));
        total = Op::combine(total, part);
    }
};

/* One result for each block. With one block, `partials` may be `in`.
 * Launch: any grid of one or two dimensions. */
template <typename Op, typename Total, typename T>
__global__ void __launch_bounds__(THREADS, 4)
    reduce(Total *partials, const T *in, u64 pitch, u64 width, u64 height)
{
    Accumulator<Op, Total> mine = {Op::start(Total(in[0]))};
    for_each_pack<8>(in, pitch, width, height, mine);
    store_block_total(partials, mine.total, Op::template combine<Total>);
}

/* The result's axes have `extents`, x innermost, and `strides` in bytes; the reduced axis has
 * `length` and `stride`. Neighbouring threads must read neighbouring elements whichever axis is
 * reduced, so a block's threads count first over `across` results, then over `lanes` along the
 * axis, then over further results. A float result is divided by `divisor`.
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

        const u64 step = gridDim.y * lanes;
        u64 i = blockIdx.y * lanes + lane;
        /* Memory is kept busy only if a thread asks for many elements before it waits for one. */
        for (; i + (AXIS_BATCH - 1) * step < length; i += AXIS_BATCH * step) {
            T loaded[AXIS_BATCH];
#pragma unroll
            for (int k = 0; k < AXIS_BATCH; k++)
                loaded[k] = *row_of(row_of(in, stride, i), step * stride, k);
#pragma unroll
            for (T element : loaded)
                total = Op::combine(total, Total(element));
        }
#pragma unroll 4
        for (; i < length; i += step)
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
