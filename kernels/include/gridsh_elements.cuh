/* gridsh_elements.cuh: the element types under their gridsh names, and how kernels reach rows.
 * Every kernel here takes a pitch, in bytes, with each array, so padded rows need no special case.
 * They are compiled with --fmad=false: rounding is as written, and the same on every device. */
#pragma once

typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned u32;
typedef int i32;
typedef unsigned long long u64;
typedef long long i64;
typedef float f32;
typedef double f64;

/* The 16-bit floats only store; arithmetic is in f32. cuda_fp16.h would do, but it needs a toolkit
 * at run time and slows every compile. */
struct f16 {
    u16 bits;

    f16() = default;
    __device__ f16(f32 value)
    {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }
    /* Going through f32 would round twice. */
    template <typename T>
    __device__ f16(T value)
    {
        asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(f64(value)));
    }
    __device__ operator f32() const
    {
        f32 value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};

struct bf16 {
    u16 bits;

    bf16() = default;
    __device__ bf16(f32 value)
    {
        u32 wide = __float_as_uint(value);
        u32 half_to_even = 0x7fff + (wide >> 16 & 1);
        bits = isnan(value) ? 0x7fff : (wide + half_to_even) >> 16;
    }
    __device__ operator f32() const
    {
        return __uint_as_float((u32)bits << 16);
    }
};

template <typename T>
constexpr bool is_float = false;
template <>
constexpr bool is_float<f16> = true;
template <>
constexpr bool is_float<bf16> = true;
template <>
constexpr bool is_float<f32> = true;
template <>
constexpr bool is_float<f64> = true;

/* A float going to an integer is cut towards zero and held within the range, and NaN gives 0; C
 * leaves those cases open. An integer going to a narrower one wraps. */
template <typename To, typename From>
__device__ To convert(From value)
{
    if constexpr (is_float<From> && !is_float<To>) {
        constexpr bool is_signed = To(-1) < 0;
        constexpr To highest = To(~0ull >> (64 - 8 * sizeof(To) + is_signed));
        constexpr To lowest = is_signed ? -highest - 1 : 0;
        f64 real = value;
        if (isnan(real))
            return 0;
        if (real <= f64(lowest))
            return lowest;
        return real >= f64(highest) ? highest : To(real);
    } else {
        return To(+value);
    }
}

/* N neighbouring elements that move in one instruction. */
template <typename T, int N>
struct alignas(sizeof(T) * N) Pack {
    T item[N];
};

/* Fusing by name rounds alike on every device. */
template <typename Sum>
__device__ Sum multiply_add(Sum a, Sum b, Sum sum)
{
    if constexpr (is_float<Sum>)
        return fma(a, b, sum);
    else
        return a * b + sum;
}

template <int N, typename T>
__device__ Pack<T, N> load_pack(const T *first)
{
    return *(const Pack<T, N> *)first;
}

template <int N, typename T>
__device__ void store_pack(T *first, Pack<T, N> pack)
{
    *(Pack<T, N> *)first = pack;
}

template <typename T>
__device__ T *row_of(T *array, u64 pitch, u64 y)
{
    return (T *)((char *)array + y * pitch);
}

__device__ inline u64 thread_x()
{
    return (u64)blockIdx.x * blockDim.x + threadIdx.x;
}

/* Rows spill from the grid's y, which ends at 65,535, into its z. */
__device__ inline u64 block_y()
{
    return (u64)blockIdx.z * gridDim.y + blockIdx.y;
}

__device__ inline u64 thread_y()
{
    return block_y() * blockDim.y + threadIdx.y;
}
