/* sines: the sine transform of each row, times `scale`. For rows of n elements, counted from 1,
 *         out[k] = sum over j of in[j] sin(pi j k / (n + 1)).
 * Doing it twice gives the row back, times (n + 1) / 2. `out` may be `in`.
 * Idea:   a block keeps a whole row in shared memory through all of an FFT. If the row does not
 *         fit there, the block works in its own slab of global memory instead.
 * Launch: any number of blocks, each with 16 << BITS bytes of shared memory or of `slabs`.
 * Moves:  each array once. */
#include "gridsh_fft.cuh"

constexpr int MAX_THREADS = 512;

template <int BITS, bool IS_SHARED>
__device__ Fft<BITS> block_fft(Complex *slabs, const Complex *tables)
{
    extern __shared__ Complex shared_points[];
    return {IS_SHARED ? shared_points : slabs + ((u64)blockIdx.x << BITS), tables};
}

/* `tables` holds 2^bits twiddles, then as many points of the chirp exp(i pi j^2 / (2 (n + 1))),
 * and then the spectrum that sine_filter adds.
 * Launch: a thread for each of the 2^bits points. */
__global__ void sine_tables(Complex *tables, u32 bits, u64 n)
{
    u64 j = thread_x();
    if (j >> bits)
        return;
    tables[j] = twiddle(j);
    tables[(1ull << bits) + j] = half_turns(j * j, 2 * (n + 1));
}

/* For 2 (n + 1) = 2^BITS. A row followed by its negated mirror image has sines for its only
 * frequencies, and they come out imaginary. So a second row can ride along as the imaginary part,
 * and comes out real. */
template <int BITS, bool IS_SHARED, typename Out, typename In>
__global__ void __launch_bounds__(MAX_THREADS)
    sines_by_mirror(Out *out, u64 out_pitch, const In *in, u64 in_pitch, u32 n, u64 height,
                    f64 scale, const Complex *__restrict__ tables, Complex *slabs)
{
    const auto fft = block_fft<BITS, IS_SHARED>(slabs, tables);
    for (u64 y = 2ull * blockIdx.x; y < height; y += 2 * gridDim.x) {
        const bool has_pair = y + 1 < height;
        const In *first = row_of(in, in_pitch, y), *second = row_of(in, in_pitch, y + has_pair);
#pragma unroll 8
        for (u32 j = 1 + threadIdx.x; j <= n; j += blockDim.x) {
            Complex point = {first[j - 1], second[j - 1]};
            fft[j] = point;
            fft[fft.SIZE - j] = Complex{} - point;
        }
        if (threadIdx.x == 0)
            fft[0] = fft[n + 1] = {};
        __syncthreads();

        fft.forward();

        for (u32 k = 1 + threadIdx.x; k <= n; k += blockDim.x) {
            Complex point = fft.frequency(k);
            row_of(out, out_pitch, y)[k - 1] = point.im * (-0.5 * scale);
            if (has_pair)
                row_of(out, out_pitch, y + 1)[k - 1] = point.re * (0.5 * scale);
        }
        __syncthreads();
    }
}

/* The spectrum of the conjugate chirp, which sines_by_chirp convolves with.
 * Launch: one block. */
template <int BITS, bool IS_SHARED>
__global__ void __launch_bounds__(MAX_THREADS) sine_filter(Complex *tables, Complex *slabs)
{
    const auto fft = block_fft<BITS, IS_SHARED>(slabs, tables);
    Complex *chirp = tables + fft.SIZE, *filter = chirp + fft.SIZE;
    for (u32 j = threadIdx.x; j < fft.SIZE; j += blockDim.x)
        fft[j] = conjugate(chirp[min(j, fft.SIZE - j)]);
    __syncthreads();
    fft.forward();
    for (u32 j = threadIdx.x; j < fft.SIZE; j += blockDim.x)
        filter[j] = fft[j];
}

/* For any n with 2 n <= 2^BITS, by Bluestein's method: j k = (j^2 + k^2 - (k - j)^2) / 2, which
 * makes the sum of in[j] exp(i pi j k / (n + 1)) a convolution between two chirps. */
template <int BITS, bool IS_SHARED, typename Out, typename In>
__global__ void __launch_bounds__(MAX_THREADS)
    sines_by_chirp(Out *out, u64 out_pitch, const In *in, u64 in_pitch, u32 n, u64 height,
                   f64 scale, const Complex *__restrict__ tables, Complex *slabs)
{
    const auto fft = block_fft<BITS, IS_SHARED>(slabs, tables);
    const Complex *chirp = tables + fft.SIZE, *filter = chirp + fft.SIZE;
    for (u64 y = blockIdx.x; y < height; y += gridDim.x) {
        const In *row = row_of(in, in_pitch, y);
#pragma unroll 8
        for (u32 i = threadIdx.x; i < fft.SIZE; i += blockDim.x)
            fft[i] = i < n ? chirp[i + 1] * Complex{row[i], 0} : Complex{};
        __syncthreads();

        fft.forward();
#pragma unroll 8
        for (u32 i = threadIdx.x; i < fft.SIZE; i += blockDim.x)
            fft[i] = fft[i] * filter[i];
        __syncthreads();
        fft.inverse();

#pragma unroll 8
        for (u32 i = threadIdx.x; i < n; i += blockDim.x)
            row_of(out, out_pitch, y)[i] = (fft[i] * chirp[i + 1]).im * (scale / fft.SIZE);
        __syncthreads();
    }
}
