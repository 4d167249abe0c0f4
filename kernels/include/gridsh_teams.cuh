/* gridsh_teams.cuh: how a team of threads holds a piece of a row in its registers.
 * A team is the threads of a block that share a threadIdx.y. It is one group of LANES threads, or
 * several whole warps. Each group has one stretch of the piece, which it reads as DEPTH runs of
 * LANES packs, each of N elements. Packs lie on multiples of their size in memory, so the first of
 * a row may begin before the row does.
 * Launch: a team for each row, with blocks of whole warps. No thread may leave early. */
#pragma once

#include "gridsh_elements.cuh"

constexpr u32 ALL_LANES = 0xffffffff;
constexpr int MAX_TEAM = 1024;

/* Marks a whole pack as not to be read soon, so that it leaves the cache first. That gains 2%. */
template <int N, typename T>
__device__ void store_streaming(T *first, Pack<T, N> pack)
{
    if constexpr (sizeof pack == 16) {
        u32 word[4];
        memcpy(word, &pack, sizeof pack);
        asm volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(first), "r"(word[0]),
                     "r"(word[1]), "r"(word[2]), "r"(word[3])
                     : "memory");
    } else {
        store_pack(first, pack);
    }
}

/* One thread's share of a piece. The rows of all the arrays must start equally far into a pack. */
template <int N, int DEPTH, int LANES>
struct Share {
    static constexpr int STEP = LANES * N, REACH = (DEPTH - 1) * STEP + N;
    i64 column;     /* of its first element */
    int begin, end; /* what lies within the row, counted from that column */
    bool is_whole;  /* for the whole warp */

    __device__ Share(u64 piece, u64 elements_a_pitch, u64 width, u64 height)
    {
        u32 pack = threadIdx.x / LANES * DEPTH * LANES + threadIdx.x % LANES;
        column = (piece * blockDim.x * DEPTH + pack) * N - thread_y() * elements_a_pitch % N;
        begin = column < 0 ? -column : 0;
        end = thread_y() < height ? max(min(i64(width) - column, i64(REACH)), 0ll) : 0;
        is_whole = __all_sync(ALL_LANES, begin == 0 && end == REACH);
    }

    __device__ bool has(int i, int j) const
    {
        return (i > 0 || j >= begin) && i * STEP + j < end;
    }

    /* Places outside the row get `blank`. All the loads are issued before one is waited for. */
    template <typename Value, typename T>
    __device__ void load(Value (&values)[DEPTH][N], const T *in, u64 pitch, Value blank) const
    {
        in = row_of(in, pitch, thread_y()) + column;
        if (is_whole) {
#pragma unroll
            for (int i = 0; i < DEPTH; i++) {
                Pack<T, N> pack = load_pack<N>(in + i * STEP);
                for (int j = 0; j < N; j++)
                    values[i][j] = +pack.item[j];
            }
            return;
        }
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            for (int j = 0; j < N; j++)
                values[i][j] = has(i, j) ? Value(+in[i * STEP + j]) : blank;
    }

    template <typename T, typename Value>
    __device__ void store(T *out, u64 pitch, const Value (&values)[DEPTH][N]) const
    {
        out = row_of(out, pitch, thread_y()) + column;
#pragma unroll
        for (int i = 0; i < DEPTH; i++) {
            Pack<T, N> pack;
            for (int j = 0; j < N; j++)
                pack.item[j] = T(values[i][j]);
            if (has(i, 0) && has(i, N - 1)) {
                store_streaming(out + i * STEP, pack);
            } else {
                for (int j = 0; j < N; j++)
                    if (has(i, j))
                        out[i * STEP + j] = pack.item[j];
            }
        }
    }
};

/* Each warp of a team gives a value. Lane i gets that of warp i, or `blank` if there is none. */
template <typename Value>
__device__ Value from_each_warp(Value given, Value blank)
{
    __shared__ Value of_warp[MAX_TEAM / 32];
    u32 warps = blockDim.x / 32, lane = threadIdx.x % 32;
    Value *of_team = of_warp + threadIdx.y * warps;
    if (lane == 0)
        of_team[threadIdx.x / 32] = given;
    __syncthreads();
    Value taken = lane < warps ? of_team[lane] : blank;
    __syncthreads(); /* the next call writes the same places */
    return taken;
}

template <int LANES, typename Value, typename Merge>
__device__ Value merge_group(Value mine, Merge merge)
{
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2)
        mine = merge(mine, __shfl_xor_sync(ALL_LANES, mine, distance));
    return mine;
}

/* Every thread of the team gets the result. Merging with `blank` must change nothing. */
template <int LANES, typename Value, typename Merge>
__device__ Value merge_team(Value mine, Value blank, Merge merge)
{
    mine = merge_group<LANES>(mine, merge);
    if (LANES == 32 && blockDim.x > 32)
        mine = merge_group<32>(from_each_warp(mine, blank), merge);
    return mine;
}

template <int LANES, typename Value>
__device__ Value team_sum(Value mine)
{
    return merge_team<LANES>(mine, Value(0), [](Value a, Value b) { return a + b; });
}
