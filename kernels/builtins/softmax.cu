/* softmax: out[y][x] = exp(in[y][x]) / the sum of exp over row y, or the logarithm of that.
 * Idea:   a team keeps the row in its registers. Each warp subtracts its own greatest element, so
 *         that exp cannot overflow, and need not wait for the others until it has its sum. It then
 *         rescales its results by the Weight of the whole row. A row that is too long for a team is
 *         cut into pieces: weigh_pieces finds the Weight of each, merge_weights that of the row,
 *         and softmax<..., true> uses it.
 * Launch: as gridsh_teams.cuh says, with a block along x for each piece.
 * Moves:  each array once, but `in` twice if there are several pieces. */
#include "gridsh_teams.cuh"

template <typename Real>
struct Weight {
    Real greatest, sum; /* of exp(element - shift(greatest)) */
};

template <typename Real>
__device__ Real masked()
{
    return __uint_as_float(0xff800000); /* minus infinity */
}

/* A piece that is all masked must add 0 to its row's sum, but -inf - -inf is NaN. */
template <typename Real>
__device__ Real shift(Real greatest)
{
    return greatest == masked<Real>() ? 0 : greatest;
}

/* fmax passes over a NaN, which reaches the whole row through the sum instead. */
template <typename Real>
__device__ Real greater(Real a, Real b)
{
    return fmax(a, b);
}

template <typename Real>
__device__ Real plus(Real a, Real b)
{
    return a + b;
}

template <int LANES, typename Real, int DEPTH, int N>
__device__ Real greatest_of(const Real (&values)[DEPTH][N])
{
    Real greatest = masked<Real>();
#pragma unroll
    for (auto &pack : values)
        for (Real value : pack)
            greatest = fmax(greatest, value);
    return merge_group<LANES>(greatest, greater<Real>);
}

/* Shifts the values, raises e to them unless `as_log`, and returns the sum of those powers. */
template <typename Real, int DEPTH, int N>
__device__ Real exponentiate(Real (&values)[DEPTH][N], Real greatest, bool as_log)
{
    Real sum = 0;
#pragma unroll
    for (auto &pack : values) {
#pragma unroll
        for (Real &value : pack) {
            Real shifted = value - shift(greatest), power = exp(shifted);
            value = as_log ? shifted : power;
            sum += power;
        }
    }
    return sum;
}

/* Exponentiates a group's values as if they were the whole row, and returns their Weight. */
template <int LANES, typename Real, int DEPTH, int N>
__device__ Weight<Real> weigh_group(Real (&values)[DEPTH][N], bool as_log)
{
    const Real greatest = greatest_of<LANES>(values);
    return {greatest, merge_group<LANES>(exponentiate(values, greatest, as_log), plus<Real>)};
}

template <int LANES, typename Real>
__device__ Weight<Real> weigh_team(Weight<Real> group)
{
    if (LANES < 32 || blockDim.x == 32)
        return group;
    const Weight<Real> warp = from_each_warp(group, Weight<Real>{masked<Real>(), 0});
    const Real greatest = merge_group<32>(warp.greatest, greater<Real>);
    return {greatest, merge_group<32>(warp.sum * exp(warp.greatest - shift(greatest)), plus<Real>)};
}

template <typename T, typename Real, int N, int DEPTH, int LANES, bool IN_PIECES>
__global__ void __launch_bounds__(MAX_TEAM)
    softmax(T *out, u64 out_pitch, const T *in, u64 in_pitch, u64 width, u64 height,
            const Real *weights, bool as_log)
{
    Share<N, DEPTH, LANES> share(blockIdx.x, in_pitch / sizeof(T), width, height);
    Real values[DEPTH][N];
    share.load(values, in, in_pitch, masked<Real>());
    Weight<Real> row, group;
    if constexpr (IN_PIECES) {
        group = row = ((const Weight<Real> *)weights)[min(thread_y(), height - 1) * gridDim.x];
        exponentiate(values, row.greatest, as_log);
    } else {
        group = weigh_group<LANES>(values, as_log);
        row = weigh_team<LANES>(group);
    }
    const Real gap = group.greatest - shift(row.greatest);
    const Real factor = as_log ? 1 : exp(gap) / row.sum, offset = as_log ? gap - log(row.sum) : 0;
#pragma unroll
    for (auto &pack : values)
        for (Real &value : pack)
            value = fma(value, factor, offset);
    share.store(out, out_pitch, values);
}

template <typename T, typename Real, int N, int DEPTH, int LANES>
__global__ void __launch_bounds__(MAX_TEAM)
    weigh_pieces(Real *weights, const T *in, u64 in_pitch, u64 width, u64 height)
{
    Share<N, DEPTH, LANES> share(blockIdx.x, in_pitch / sizeof(T), width, height);
    Real values[DEPTH][N];
    share.load(values, in, in_pitch, masked<Real>());
    const Weight<Real> piece = weigh_team<LANES>(weigh_group<LANES>(values, false));
    if (threadIdx.x == 0 && thread_y() < height)
        ((Weight<Real> *)weights)[thread_y() * gridDim.x + blockIdx.x] = piece;
}

/* Leaves each row's Weight in place of its first piece's. Launch: a block of whole warps a row. */
template <typename Real>
__global__ void __launch_bounds__(MAX_TEAM) merge_weights(Real *weights, u32 pieces)
{
    Weight<Real> *row = (Weight<Real> *)weights + (u64)blockIdx.x * pieces;
    Real greatest = masked<Real>();
    for (u32 i = threadIdx.x; i < pieces; i += blockDim.x)
        greatest = fmax(greatest, row[i].greatest);
    greatest = merge_team<32>(greatest, masked<Real>(), greater<Real>);

    f64 sum = 0;
    for (u32 i = threadIdx.x; i < pieces; i += blockDim.x)
        sum += row[i].sum * exp(row[i].greatest - shift(greatest));
    sum = team_sum<32>(sum);
    if (threadIdx.x == 0)
        row[0] = {greatest, Real(sum)};
}
