/* gridsh_fft.cuh: a Fourier transform of 2^BITS points, which one block does in place.
 * Idea:   the forward transform leaves its output in bit-reversed order and the inverse reads that
 *         order, so a convolution needs no reordering. Between barriers a thread takes 8 or 16
 *         points through 3 or 4 levels of butterflies in its registers.
 * All threads of the block, which has one dimension, must call these together. */
#pragma once

#include "gridsh_elements.cuh"

struct alignas(16) Complex {
    f64 re, im;
};

__device__ inline Complex operator+(Complex a, Complex b)
{
    return {a.re + b.re, a.im + b.im};
}

__device__ inline Complex operator-(Complex a, Complex b)
{
    return {a.re - b.re, a.im - b.im};
}

__device__ inline Complex operator*(Complex a, Complex b)
{
    return {fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re)};
}

__device__ inline Complex conjugate(Complex a)
{
    return {a.re, -a.im};
}

/* exp(i pi numerator / denominator) */
__device__ inline Complex half_turns(u64 numerator, u64 denominator)
{
    Complex point;
    sincospi(f64(numerator % (2 * denominator)) / f64(denominator), &point.im, &point.re);
    return point;
}

/* Entry half + j of the table serves the butterfly that starts j into a run of 2 * half points. */
__device__ inline Complex twiddle(u32 entry)
{
    u32 half = 1u << (31 - __clz(entry | 1));
    return conjugate(half_turns(entry % half, half));
}

template <int BITS>
struct Fft {
    static_assert(BITS >= 6, "the swizzle needs six bits");
    static constexpr u32 SIZE = 1u << BITS;

    Complex *points;
    const Complex *__restrict__ twiddles;

    /* Swizzled, so that eight threads meet eight different groups of banks whether their indices
     * differ in the lowest three bits, the next three, or the highest three. */
    __device__ Complex &operator[](u32 index) const
    {
        u32 swizzle = BITS >= 9 ? index >> 3 ^ index >> (BITS - 3) : index >> 3;
        return points[index ^ (swizzle & 7)];
    }

    /* Where the forward transform leaves a frequency. */
    __device__ Complex &frequency(u32 k) const
    {
        return (*this)[__brev(k) >> (32 - BITS)];
    }

    /* The levels that join points 2^LOW to 2^(LOW + LEVELS - 1) apart. */
    template <bool IS_INVERSE, int LOW, int LEVELS>
    __device__ void pass() const
    {
        constexpr u32 STRIDE = 1u << LOW, COUNT = 1u << LEVELS;
#pragma unroll 1
        for (u32 group = threadIdx.x; group < SIZE / COUNT; group += blockDim.x) {
            const u32 offset = group % STRIDE, first = (group - offset) * COUNT + offset;
            Complex held[COUNT];
#pragma unroll
            for (u32 i = 0; i < COUNT; i++)
                held[i] = (*this)[first + i * STRIDE];
#pragma unroll
            for (int level = 0; level < LEVELS; level++) {
                const u32 half = IS_INVERSE ? 1 << level : COUNT / 2 >> level;
#pragma unroll
                for (u32 i = 0; i < COUNT; i++)
                    if (!(i & half))
                        butterfly<IS_INVERSE>(held[i], held[i + half],
                                              twiddles[(half + i % half) * STRIDE + offset]);
            }
#pragma unroll
            for (u32 i = 0; i < COUNT; i++)
                (*this)[first + i * STRIDE] = held[i];
        }
        __syncthreads();
    }

    template <bool IS_INVERSE>
    __device__ static void butterfly(Complex &a, Complex &b, Complex turn)
    {
        Complex other = IS_INVERSE ? b * conjugate(turn) : b;
        b = IS_INVERSE ? a - other : (a - other) * turn;
        a = a + other;
    }

    __device__ static constexpr int levels_for(int bits)
    {
        return bits % 3 ? 4 : 3;
    }

    /* Call __syncthreads() after writing the points. The transform ends with one of its own. */
    template <int LEFT = BITS>
    __device__ void forward() const
    {
        if constexpr (LEFT > 0) {
            pass<false, LEFT - levels_for(LEFT), levels_for(LEFT)>();
            forward<LEFT - levels_for(LEFT)>();
        }
    }

    /* The result is not divided by SIZE. */
    template <int LEFT = BITS>
    __device__ void inverse() const
    {
        if constexpr (LEFT > 0) {
            inverse<LEFT - levels_for(LEFT)>();
            pass<true, LEFT - levels_for(LEFT), levels_for(LEFT)>();
        }
    }
};
