/* hist: counts the elements in each of `bins` bins, the last of which includes its upper edge.
 * Idea:   a block counts in shared memory, and adds to the totals once at its end. It guesses each
 *         bin cheaply, in `Real`, and searches only if that bin's own bounds say otherwise.
 * Launch: any grid of one or two dimensions. Shared memory holds bins + 1 of `Real`, which must
 *         hold every T as f64 would, and then bins + EXTRA_COUNTS of u32.
 * Moves:  the array once. */
#include "gridsh_reduce.cuh"

/* The counts that follow those of the bins; view/hist.lua has the same order. */
enum { BELOW, ABOVE, NOT_A_NUMBER, INFINITE, EXTRA_COUNTS };

/* Guesses the bin of a value. Values are halved, because the width of the range may overflow. */
template <typename Real>
struct Guess {
    Real half_low, bins_per_half;
    int last;

    __device__ Guess(const f64 *edges, u32 bins)
        : half_low(edges[0] / 2), bins_per_half(bins / (edges[bins] / 2 - edges[0] / 2)),
          last(bins - 1)
    {
    }

    __device__ u32 operator()(Real value) const
    {
        return fmax(fmin(fma(value, Real(0.5), -half_low) * bins_per_half, Real(last)), Real(0));
    }
};

__device__ u32 search(f64 value, const f64 *edges, u32 bins, u32 bin)
{
    if (!isfinite(value))
        return bins + (isnan(value) ? NOT_A_NUMBER : INFINITE);
    if (value < edges[0] || value > edges[bins])
        return bins + (value < edges[0] ? BELOW : ABOVE);
    while (value < edges[bin])
        bin--;
    while (bin + 1 < bins && value >= edges[bin + 1])
        bin++;
    return bin;
}

/* `counts` starts as zeros. `edges` are the bins + 1 evenly spaced bounds. */
template <typename Real, typename T>
__global__ void hist(u64 *counts, const T *in, u64 pitch, const u8 *written, u64 written_pitch,
                     u64 width, u64 height, const f64 *__restrict__ edges, u32 bins)
{
    extern __shared__ f64 shared[];
    Real *bounds = (Real *)shared;
    u32 *block_counts = (u32 *)(bounds + bins + 1);
    /* An f32 is below an edge exactly if it is below that edge rounded up. */
    for (u32 i = thread_in_block(); i <= bins; i += THREADS)
        bounds[i] = sizeof(Real) == 4 ? __double2float_ru(edges[i]) : edges[i];
    for (u32 i = thread_in_block(); i < bins + EXTRA_COUNTS; i += THREADS)
        block_counts[i] = 0;
    __syncthreads();

    const Guess<Real> guess(edges, bins);
    auto add = unpacking([&](Real value) {
        u32 slot = guess(value);
        if (!(value >= bounds[slot] & value < bounds[slot + 1]))
            slot = search(value, edges, bins, slot);
        atomicAdd(&block_counts[slot], 1);
    });
    if (written)
        for_each_written(in, pitch, written, written_pitch, width, height, add);
    else
        for_each_pack(in, pitch, width, height, add);

    __syncthreads();
    for (u32 i = thread_in_block(); i < bins + EXTRA_COUNTS; i += THREADS) {
        if (block_counts[i])
            atomicAdd(&counts[i], u64(block_counts[i]));
    }
}
