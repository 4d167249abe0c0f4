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

template <typename T>
constexpr bool is_small_integer = sizeof(T) < 4 && !is_float<T>;

/* N neighbouring elements, as one instruction loads them. Each reads as an int or a float at least.
 * Narrow ones stay in their words until then, or each would take a register while in flight. */
template <typename T, int N, bool IN_WORDS = (sizeof(T) < 4 && sizeof(T) * N >= 4)>
struct Loaded {
    Pack<T, N> pack;

    __device__ auto operator[](int i) const
    {
        return +pack.item[i];
    }
};

template <typename T, int N>
struct Loaded<T, N, true> {
    Pack<u32, sizeof(T) * N / 4> words;

    __device__ auto operator[](int i) const
    {
        const u32 word = words.item[i * sizeof(T) / 4], low = i * sizeof(T) % 4;
        if constexpr (is_float<T>) {
            T element;
            element.bits = word >> 8 * low;
            return f32(element);
        } else {
            /* Shifts would take two instructions. Each digit of `picks` names a byte of `word`,
             * or 4 for a zero, or 8 more than a byte for its sign. */
            const u32 high = low + sizeof(T) - 1, rest = T(-1) < 0 ? 8 + high : 4;
            const u32 picks = rest * 0x1100 + (sizeof(T) == 1 ? rest : high) * 0x10 + low;
            i32 element;
            asm("prmt.b32 %0, %1, 0, %2;" : "=r"(element) : "r"(word), "r"(picks));
            return element;
        }
    }
};

/* Whole packs are marked as read only once, which spares the caches and gains a little. */
template <int N, typename T>
__device__ Loaded<T, N> load(const T *first)
{
    if constexpr (sizeof(T) * N == 16) {
        Loaded<T, N> pack;
        u32 word[4];
        asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                     : "l"(first));
        memcpy(&pack, word, sizeof pack);
        return pack;
    } else {
        return *(const Loaded<T, N> *)first;
    }
}

/* Adds the products of four pairs of bytes to `total`. */
template <typename T>
__device__ i32 add_byte_products(u32 a, u32 b, i32 total)
{
#if __CUDA_ARCH__ >= 610
    if constexpr (T(-1) < 0)
        asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(total) : "r"(a), "r"(b));
    else
        asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(total) : "r"(a), "r"(b));
#else
    for (int shift = 0; shift < 32; shift += 8)
        total += T(a >> shift) * T(b >> shift);
#endif
    return total;
}

/* For small integers, whose sum cannot overflow. */
template <typename T, int N>
__device__ i32 sum_of(Loaded<T, N> pack)
{
    i32 sum = 0;
    if constexpr (sizeof(T) == 1 && N >= 4) {
#pragma unroll
        for (u32 word : pack.words.item)
            sum = add_byte_products<T>(word, 0x01010101, sum);
    } else {
#pragma unroll
        for (int i = 0; i < N; i++)
            sum += pack[i];
    }
    return sum;
}

template <bool GREATEST, typename T>
__device__ T extreme(T a, T b)
{
    return GREATEST ? max(a, b) : min(a, b);
}

/* The least or the greatest of a pack of small integers. Words compare as their top bytes do, so
 * bytes need only be moved up, and not cut out. */
template <bool GREATEST, typename T, int N>
__device__ i32 extreme_of(Loaded<T, N> pack)
{
    if constexpr (sizeof(T) == 1 && N >= 4) {
        const auto as_word = [](u32 bits) {
            if constexpr (T(-1) < 0)
                return i32(bits);
            else
                return bits;
        };
        auto best = as_word(pack.words.item[0]);
#pragma unroll
        for (int i = 1; i < N; i++)
            best = extreme<GREATEST>(best, as_word(pack.words.item[i / 4] << i % 4 * 8));
        return best >> 24;
    } else {
        i32 best = pack[0];
#pragma unroll
        for (int i = 1; i < N; i++)
            best = extreme<GREATEST>(best, i32(pack[i]));
        return best;
    }
}

template <typename T, int N>
__device__ bool are_finite(Loaded<T, N> pack)
{
    bool all = true;
#pragma unroll
    for (int i = 0; i < N; i++)
        all &= is_finite(pack[i]);
    return all;
}

/* Shares the elements out among the grid's threads, and gives them to `visit` as Loaded: 16 bytes
 * of them, or one at the end of a row. Rows must start on a multiple of 16 bytes. A visitor
 * that needs few registers can afford more packs IN_FLIGHT. */
template <int IN_FLIGHT = 4, typename T, typename Visit>
__device__ void for_each_pack(const T *in, u64 pitch, u64 width, u64 height, Visit &&visit)
{
    constexpr int N = 16 / sizeof(T);
    const u64 packs = width / N, stride = threads_along_x();
    const u32 chunk = IN_FLIGHT * blockDim.x; /* a power of two */
    const u64 in_chunks = packs & -u64(chunk);

    for (u64 y = thread_y(); y < height; y += threads_along_y()) {
        const T *row = row_of(in, pitch, y);
        u64 x = (u64)blockIdx.x * chunk + threadIdx.x;
        /* Memory is kept busy only if a thread asks for several packs before it waits for one. */
#pragma unroll 1
        for (; x < in_chunks; x += IN_FLIGHT * stride) {
            Loaded<T, N> loaded[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                loaded[i] = load<N>(row + x * N + i * blockDim.x * N);
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                visit(loaded[i]);
        }
#pragma unroll 1
        for (x = in_chunks + thread_x(); x < packs; x += stride)
            visit(load<N>(row + x * N));
#pragma unroll 1
        for (x = packs * N + thread_x(); x < width; x += stride)
            visit(load<1>(row + x));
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
            Loaded<T, 1> element = load<1>(row_of(in, pitch, y) + x);
            if (!written || row_of(written, written_pitch, y)[x])
                visit(element);
        }
    }
}

/* Visits what is written, in packs if that is everything. */
template <int IN_FLIGHT = 4, typename T, typename Visit>
__device__ void scan(const T *in, u64 pitch, const u8 *written, u64 written_pitch, u64 width,
                     u64 height, Visit &&visit)
{
    if (written)
        for_each_written(in, pitch, written, written_pitch, width, height, visit);
    else
        for_each_pack<IN_FLIGHT>(in, pitch, width, height, visit);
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

/* Where the blocks of a launch leave their totals. array/reduce.lua allocates it. */
template <typename Total>
struct Gathering {
    u32 arrived; /* 0 before a launch, and again after it */
    alignas(8) Total of_block[1];
};

/* In the host's memory, which the host watches. */
template <typename Total>
struct Reply {
    volatile u64 is_ready;
    Total total;
};

/* Merges the totals of all the grid's threads into `reply`. The block that arrives last does the
 * final merge, which is quicker than a second launch. Merging with `blank` must change nothing.
 * All threads must call it. */
template <typename Total, typename Merge>
__device__ void store_grid_total(Reply<Total> *reply, Gathering<Total> *gathering, Total mine,
                                 Merge merge, Total blank = {})
{
    __shared__ bool is_last;
    const u32 thread = thread_in_block(), blocks = gridDim.x * gridDim.y;
    Total *of_block = gathering->of_block;
    mine = merge_lanes(mine, THREADS, 1, merge);
    if (blocks > 1) {
        if (thread == 0) {
            of_block[blockIdx.y * gridDim.x + blockIdx.x] = mine;
            __threadfence();
            is_last = atomicInc(&gathering->arrived, blocks - 1) == blocks - 1;
            __threadfence();
        }
        __syncthreads();
        if (!is_last)
            return;
        mine = blank;
#pragma unroll 2
        for (u32 block = thread; block < blocks; block += THREADS)
            mine = merge(mine, of_block[block]);
        mine = merge_lanes(mine, THREADS, 1, merge);
    }
    if (thread == 0) {
        reply->total = mine;
        __threadfence_system();
        reply->is_ready = 1;
    }
}
