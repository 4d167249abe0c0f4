/* reduce: sums, minima and maxima, of a whole array or along one axis.
 * Along a long axis, a kernel leaves partial results, and a second launch on those gives the whole.
 * Moves: the array once. */
#include "gridsh_reduce.cuh"

/* Memory is kept busy only if a thread asks for several packs before it waits for one. */
constexpr int IN_FLIGHT = 8;

struct Sum {
    static constexpr bool ADDS = true;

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
    static constexpr bool ADDS = false;

    template <typename T>
    __device__ static T start(T element)
    {
        return element;
    }
};

struct Min : Extreme {
    static constexpr bool GREATEST = false;

    template <typename T>
    __device__ static T combine(T a, T b)
    {
        return a < b || a != a ? a : b;
    }
};

struct Max : Extreme {
    static constexpr bool GREATEST = true;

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
    __device__ void operator()(Loaded<T, N> pack)
    {
        if constexpr (Op::ADDS && is_small_integer<T>) {
            total += sum_of(pack);
        } else if constexpr (is_small_integer<T>) {
            total = Op::combine(total, Total(extreme_of<Op::GREATEST>(pack)));
        } else {
            Total part = Total(pack[0]);
#pragma unroll
            for (int i = 1; i < N; i++)
                part = Op::combine(part, Total(pack[i]));
            total = Op::combine(total, part);
        }
    }
};

/* Launch: any grid of one or two dimensions. */
template <typename Op, typename Total, typename T>
__global__ void __launch_bounds__(THREADS, 4)
    reduce(Reply<Total> *reply, Gathering<Total> *gathering, const T *in, u64 pitch, u64 width,
           u64 height)
{
    const Total blank = Op::start(Total(in[0]));
    Accumulator<Op, Total> mine = {blank};
    for_each_pack<IN_FLIGHT>(in, pitch, width, height, mine);
    store_grid_total(reply, gathering, mine.total, Op::template combine<Total>, blank);
}

/* Gives `visit` the packs numbered `first`, `first + step` and so on below `count`, where one
 * starts every `stride` bytes. */
template <int N, typename T, typename Visit>
__device__ void for_each_step(const T *in, u64 stride, u64 first, u64 step, u64 count,
                              Visit &&visit)
{
    constexpr int BATCH = sizeof(T) * N < 8 ? 2 * IN_FLIGHT : IN_FLIGHT;
    const u64 leap = step * stride;
    in = row_of(in, stride, first);
#pragma unroll 1
    for (; first + (BATCH - 1) * step < count; first += BATCH * step) {
        Loaded<T, N> loaded[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++, in = row_of(in, leap, 1))
            loaded[i] = load<N>(in);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            visit(loaded[i]);
    }
#pragma unroll 1
    for (; first < count; first += 2 * step, in = row_of(in, leap, 2)) {
        const bool is_pair = first + step < count;
        Loaded<T, N> one = load<N>(in), other = load<N>(row_of(in, leap, is_pair));
        visit(one);
        if (is_pair)
            visit(other);
    }
}

/* Where the elements of one result start. The axes of the results have `extents`, x innermost, and
 * `strides` in bytes. */
template <typename T>
__device__ const T *start_of(const T *in, ulonglong3 extents, ulonglong3 strides, u64 result)
{
    if (result < extents.x)
        return row_of(in, strides.x, result);
    u64 row = result / extents.x;
    in = row_of(in, strides.x, result % extents.x);
    in = row_of(in, strides.y, row % extents.y);
    return row_of(in, strides.z, row / extents.y);
}

template <typename Out, typename Total>
__device__ Out finish(Total total, f64 divisor)
{
    if constexpr (is_float<Out>)
        return Out(divisor == 1 ? total : total / divisor);
    else
        return Out(total);
}

/* Along an axis of `length` neighbouring elements, which may start anywhere. A team of `lanes`
 * threads works on each result. A float result is divided by `divisor`.
 * Launch: blocks along x to cover the results; each block along y gives a row of partial ones. */
template <typename Op, typename Out, typename Total, typename T>
__global__ void __launch_bounds__(THREADS, 4)
    reduce_along(Out *out, const T *in, f64 divisor, ulonglong3 extents, ulonglong3 strides,
                 u64 length, u32 lanes)
{
    constexpr int N = 16 / sizeof(T);
    const u64 results = extents.x * extents.y * extents.z;
    const u64 result = (u64)blockIdx.x * (THREADS / lanes) + threadIdx.x / lanes;
    const u32 lane = threadIdx.x % lanes;

    Accumulator<Op, Total> mine = {};
    if (result < results) {
        in = start_of(in, extents, strides, result);
        mine.total = Op::start(Total(in[0]));
        const u32 first = blockIdx.y * lanes + lane, step = gridDim.y * lanes;
        const u32 head = min(-u64(in) % 16 / sizeof(T), length);
        const u64 packs = (length - head) / N;
        for_each_step<N>(in + head, 16, first, step, packs, mine);
#pragma unroll 1
        for (u32 i = first; i < length - packs * N; i += step)
            mine(load<1>(in + (i < head ? i : i + packs * N)));
    }

    Total total = merge_lanes(mine.total, lanes, 1, Op::template combine<Total>);
    if (lane == 0 && result < results)
        out[blockIdx.y * results + result] = finish<Out>(total, divisor);
}

template <typename Op, typename Total, int N>
struct Neighbours {
    Total total[N];

    template <typename T>
    __device__ void operator()(Loaded<T, N> pack)
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            total[i] = Op::combine(total[i], Total(pack[i]));
    }
};

/* Along an axis of any `length` and `stride`. A thread keeps a pack of N neighbouring results, and
 * `extents` count such packs. Neighbouring threads must read neighbouring packs, so a block's
 * threads count first over `across` packs, then over `lanes` along the axis, then over further
 * packs. The first `longer` results have one more element.
 * Launch: as for reduce_along. */
template <typename Op, typename Out, typename Total, typename T, int N>
__global__ void __launch_bounds__(THREADS, sizeof(Total) * N > 64 ? 2 : 4)
    reduce_across(Out *out, const T *in, f64 divisor, ulonglong3 extents, ulonglong3 strides,
                  u64 length, u32 lanes, u64 stride, u32 across, u64 longer)
{
    const u64 packs = extents.x * extents.y * extents.z;
    const u32 thread = threadIdx.x, lane = thread / across % lanes;
    const u64 pack =
        (u64)blockIdx.x * (THREADS / lanes) + thread / (across * lanes) * across + thread % across;

    Neighbours<Op, Total, N> mine = {};
    if (pack < packs) {
        in = start_of(in, extents, strides, pack);
        const u32 first = blockIdx.y * lanes + lane;
        const Loaded<T, N> top = load<N>(in);
#pragma unroll
        for (int i = 0; i < N; i++) {
            mine.total[i] = Op::start(Total(top[i]));
            if (first == 0 && pack * N + i < longer)
                mine.total[i] = Op::combine(mine.total[i], Total(row_of(in, stride, length)[i]));
        }
        for_each_step<N>(in, stride, first, gridDim.y * lanes, length, mine);
    }

    /* The lanes of a team share out its N results, and each merges some. */
    __shared__ Total totals[N][THREADS];
#pragma unroll
    for (int i = 0; i < N; i++)
        totals[i][thread] = mine.total[i];
#pragma unroll 1
    for (u32 left = lanes; left > N; left /= 2) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < N && lane < left / 2; i++)
            totals[i][thread] =
                Op::combine(totals[i][thread], totals[i][thread + left / 2 * across]);
    }
    __syncthreads();
#pragma unroll 1
    for (u32 i = lane; i < N && pack < packs; i += lanes) {
        const Total *team = &totals[i][thread - lane * across];
        Total total = team[0];
        for (u32 other = 1; other < min(lanes, u32(N)); other++)
            total = Op::combine(total, team[other * across]);
        out[(blockIdx.y * packs + pack) * N + i] = finish<Out>(total, divisor);
    }
}
