/* CUB's block and warp primitives. Every kernel sets out[t] for each of 128 threads. */
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

constexpr int THREADS = 128;

struct Larger {
    template <typename T>
    __device__ T operator()(T a, T b) const
    {
        return a > b ? a : b;
    }
};

struct Less {
    template <typename T>
    __device__ bool operator()(T a, T b) const
    {
        return a < b;
    }
};

__global__ void block_reduce(long long *out)
{
    using ByWarps = cub::BlockReduce<int, THREADS>;
    using ByRaking = cub::BlockReduce<double, THREADS, cub::BLOCK_REDUCE_RAKING>;
    __shared__ ByWarps::TempStorage for_sum;
    __shared__ ByRaking::TempStorage for_largest;
    int t = threadIdx.x;
    int sum = ByWarps(for_sum).Sum(t);
    double largest = ByRaking(for_largest).Reduce(t * 37 % 100, Larger());
    out[t] = t == 0 ? sum + 10000 * largest : 0;
}

__global__ void block_scan(long long *out)
{
    using ByRaking = cub::BlockScan<long long, THREADS>;
    using ByWarps = cub::BlockScan<float, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ union {
        ByRaking::TempStorage raking;
        ByWarps::TempStorage warps;
    } storage;
    int t = threadIdx.x;
    long long before;
    float through;
    ByRaking(storage.raking).ExclusiveSum(t, before);
    __syncthreads();
    ByWarps(storage.warps).InclusiveSum(1, through);
    out[t] = before + 10000 * (int)through;
}

/* In both sorts, the keys are 0 to 255 in a jumbled order. */
__global__ void radix_sort(long long *out)
{
    using Sort = cub::BlockRadixSort<unsigned char, THREADS, 2, int>;
    __shared__ Sort::TempStorage storage;
    int t = threadIdx.x;
    unsigned char keys[2] = {(unsigned char)(74 * t), (unsigned char)(74 * t + 37)};
    int values[2] = {3 * keys[0], 3 * keys[1]};
    Sort(storage).SortDescending(keys, values);
    out[t] = values[0] + 1000 * keys[1];
}

__global__ void merge_sort(long long *out)
{
    using Sort = cub::BlockMergeSort<float, THREADS, 2>;
    __shared__ Sort::TempStorage storage;
    int t = threadIdx.x;
    float keys[2] = {(float)(74 * t % 256), (float)((74 * t + 37) % 256)};
    Sort(storage).Sort(keys, Less());
    out[t] = keys[0] + 1000 * keys[1];
}

__device__ int numbers[4 * THREADS];

__global__ void block_load_and_store(long long *out)
{
    using Load = cub::BlockLoad<int, THREADS, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<int, THREADS, 4, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ Load::TempStorage for_load;
    __shared__ Store::TempStorage for_store;
    int t = threadIdx.x, items[4] = {4 * t, 4 * t + 1, 4 * t + 2, 4 * t + 3};
    Store(for_store).Store(numbers, items);
    __syncthreads();
    Load(for_load).Load(numbers + 1, items, 500, -1);
    out[t] = items[0] + 1000 * items[3];
}

__global__ void block_histogram(long long *out)
{
    using Histogram = cub::BlockHistogram<unsigned char, THREADS, 2, THREADS>;
    __shared__ Histogram::TempStorage storage;
    __shared__ unsigned counts[THREADS];
    int t = threadIdx.x;
    unsigned char samples[2] = {(unsigned char)(t / 4), (unsigned char)t};
    Histogram(storage).Histogram(samples, counts);
    __syncthreads();
    out[t] = counts[t];
}

/* A team of 7 is not a power of two, so it works through shared memory. */
__global__ void warp_primitives(long long *out)
{
    using Reduce = cub::WarpReduce<float>;
    using Scan = cub::WarpScan<int, 16>;
    using OddScan = cub::WarpScan<int, 7>;
    __shared__ Reduce::TempStorage for_reduce[4];
    __shared__ Scan::TempStorage for_scan[8];
    __shared__ OddScan::TempStorage for_odd_scan;
    int t = threadIdx.x, scanned, odd = 0;
    int sum = Reduce(for_reduce[t / 32]).Sum(t);
    Scan(for_scan[t / 16]).InclusiveSum(1, scanned);
    if (t < 7)
        OddScan(for_odd_scan).InclusiveSum(1, odd);
    out[t] = scanned + 100 * odd + (t % 32 == 0 ? 1000 * sum : 0);
}
