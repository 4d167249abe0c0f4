/* hist: counts the elements in each of `bins` bins, the last of which includes its upper edge.
 * Idea:   a block counts in shared memory, and adds to the totals once at its end.
 * Launch: any grid of one or two dimensions, with 4 * (bins + EXTRA_COUNTS) bytes of shared memory.
 * Moves:  the array once. */
#include "gridsh_reduce.cuh"

/* The counts that follow those of the bins; look/hist.lua knows their order. */
enum { BELOW, ABOVE, NOT_A_NUMBER, INFINITE, EXTRA_COUNTS };

/* `counts` starts as zeros. `edges` are the bins + 1 evenly spaced bounds. */
template <typename T>
__global__ void hist(u64 *counts, const T *in, u64 pitch, const u8 *written, u64 written_pitch,
                     u64 width, u64 height, const f64 *__restrict__ edges, u32 bins)
{
    extern __shared__ u32 block_counts[];
    for (u32 i = thread_in_block(); i < bins + EXTRA_COUNTS; i += THREADS)
        block_counts[i] = 0;
    __syncthreads();

    /* Halves, because the width of the range may overflow. */
    const f64 low = edges[0], high = edges[bins];
    const f64 bins_per_half = bins / (high / 2 - low / 2);
    auto slot_of = [=](f64 value) -> u32 {
        if (!isfinite(value))
            return bins + (isnan(value) ? NOT_A_NUMBER : INFINITE);
        if (value < low || value > high)
            return bins + (value < low ? BELOW : ABOVE);
        u32 bin = fmin((value * 0.5 - low * 0.5) * bins_per_half, f64(bins - 1));
        /* The estimate is rounded, so the edges have the last word. */
        while (value < edges[bin])
            bin--;
        while (bin + 1 < bins && value >= edges[bin + 1])
            bin++;
        return bin;
    };
    auto add = unpacking([&](T element) { atomicAdd(&block_counts[slot_of(f64(element))], 1); });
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
