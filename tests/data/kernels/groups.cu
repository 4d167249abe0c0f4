/* Cooperative groups and asynchronous copies. Every kernel sets out[t] for each of 128 threads. */
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

__device__ int sum_through_memory(cg::thread_group group, int *scratch, int value)
{
    int rank = group.thread_rank();
    for (int half = group.size() / 2; half > 0; half /= 2) {
        scratch[rank] = value;
        group.sync();
        if (rank < half)
            value += scratch[rank + half];
        group.sync();
    }
    return rank == 0 ? value : 0;
}

__global__ void block_and_tiles(long long *out)
{
    __shared__ int scratch[128];
    cg::thread_block block = cg::this_thread_block();
    int t = cg::this_grid().thread_rank();
    int of_block = sum_through_memory(block, scratch, t);
    int of_tile = sum_through_memory(cg::tiled_partition(block, 16), scratch + t / 16 * 16, t);
    out[t] = of_block + 10000 * of_tile;
}

__global__ void tile_collectives(long long *out)
{
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int t = threadIdx.x;
    out[t] = tile.shfl(t, 3) + 1000 * cg::reduce(tile, 1.0 * t, cg::plus<double>()) +
             1000000 * cg::inclusive_scan(tile, 1) + 10000000ll * tile.ballot(t % 8 < 2) +
             100000000ll * cg::reduce(tile, t, cg::greater<int>());
}

__global__ void partitions(long long *out)
{
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int t = threadIdx.x;
    auto alike = cg::labeled_partition(warp, t % 4);
    auto side = cg::binary_partition(warp, t % 32 < 5);
    out[t] = cg::reduce(alike, t, cg::plus<int>()) + 1000 * cg::exclusive_scan(side, 2);
}

/* Whichever lanes run together, one of them counts for all. */
__global__ void coalesced(long long *out)
{
    __shared__ int count;
    int t = threadIdx.x;
    if (t == 0)
        count = 0;
    __syncthreads();
    if (t % 3 == 0) {
        cg::coalesced_group together = cg::coalesced_threads();
        if (together.thread_rank() == 0)
            atomicAdd(&count, together.size());
    }
    __syncthreads();
    out[t] = count;
}

__global__ void tiles_of_two_warps(long long *out)
{
    __shared__ cg::block_tile_memory<128> memory;
    auto tile = cg::tiled_partition<64>(cg::this_thread_block(memory));
    int t = threadIdx.x;
    out[t] = cg::reduce(tile, t, cg::plus<int>()) + 10000 * tile.shfl(t, 40);
}

__device__ __align__(16) int squares[128];

__device__ void fill_squares()
{
    squares[threadIdx.x] = threadIdx.x * threadIdx.x;
    __syncthreads();
}

__global__ void group_copy(long long *out)
{
    __shared__ __align__(16) int staged[128];
    fill_squares();
    cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, staged, squares, sizeof staged);
    cg::wait(block);
    out[threadIdx.x] = staged[127 - threadIdx.x];
}

/* Each thread copies one number, and pads it with a zero. */
__global__ void pipeline_copy(long long *out)
{
    __shared__ __align__(16) int staged[64][2];
    fill_squares();
    int t = threadIdx.x;
    if (t < 64)
        __pipeline_memcpy_async(staged[t], squares + 2 * t, 8, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[t] = staged[t / 2][t % 2];
}

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void arrive_and_wait(long long *out)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ __align__(16) int staged[128];
    cg::thread_block block = cg::this_thread_block();
    int t = threadIdx.x;
    if (t == 0)
        init(&barrier, 128);
    fill_squares();
    cuda::memcpy_async(block, staged, squares, sizeof staged, barrier);
    barrier.arrive_and_wait();
    for (int round = 0; round < 3; round++) {
        int next = staged[(t + 40) % 128];
        barrier.arrive_and_wait();
        staged[t] = next;
        barrier.wait(barrier.arrive());
    }
    out[t] = staged[t];
}
