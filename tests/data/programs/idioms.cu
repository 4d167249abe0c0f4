/* Correct code of kinds that are common in real programs. The first argument chooses one. */
#include <cstdio>
#include <cstring>
#include <ctime>

#include "idioms.cuh"

static void print_int(const int *on_device)
{
    int value;
    cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost);
    printf("%d\n", value);
}

__global__ void count_up(int *out)
{
    out[threadIdx.x] = threadIdx.x;
}

__global__ void count_up(char *out)
{
    out[threadIdx.x] = 1;
}

/* One allocation is used as bytes and as words, with either first. */
static void arena()
{
    char *bytes, all[256];
    int *words;
    cudaMalloc(&bytes, 256);
    cudaMalloc(&words, 256);
    count_up<<<1, 128>>>(bytes);
    count_up<<<1, 32>>>((int *)(bytes + 128));
    count_up<<<1, 1>>>(words);
    count_up<<<1, 128>>>((char *)words);
    cudaMemcpy(all, bytes, 256, cudaMemcpyDeviceToHost);
    cudaMemcpy(all, words, 256, cudaMemcpyDeviceToHost); // half is unwritten
}

struct Shape {
    __device__ virtual int area() const = 0;
};

struct Square : Shape {
    int side = 7;
    __device__ int area() const override
    {
        return side * side;
    }
};

__global__ void create(Shape **shape)
{
    *shape = new Square;
}

__global__ void measure(Shape **shape, int *out)
{
    *out = (*shape)->area();
}

static void objects(int *out)
{
    Shape **shape;
    cudaMalloc(&shape, sizeof *shape);
    create<<<1, 1>>>(shape);
    measure<<<1, 1>>>(shape, out);
    print_int(out);
}

typedef int (*Operation)(int);

__device__ int triple(int x)
{
    return 3 * x;
}

__device__ Operation tripling = triple;

__global__ void apply(Operation operation, int *out)
{
    *out = operation(5);
}

static void callback(int *out)
{
    Operation operation;
    cudaMemcpyFromSymbol(&operation, tripling, sizeof operation);
    apply<<<1, 1>>>(operation, out);
    print_int(out);
}

__global__ void add_for_system(int *total)
{
    atomicAdd_system(total, 1);
}

static void shared_counter()
{
    int *total;
    cudaMallocManaged(&total, sizeof *total);
    *total = 0;
    add_for_system<<<1, 32>>>(total);
    __sync_fetch_and_add(total, 100);
    cudaDeviceSynchronize();
    printf("%d\n", *total);
}

static void roomy()
{
    int n = 16, *spare, *exact;
    size_t bytes = n * sizeof(int);
    cudaMalloc(&spare, 4 * n * sizeof(int));
    cudaMemset(spare, 0, bytes);
    cudaMalloc(&exact, n * sizeof(int));
    cudaMemset(exact, 0, n); // counts elements
}

__global__ void sum_in_place(int *values)
{
    __shared__ int copies[2];
    copies[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[0] = copies[0] + copies[1];
}

static void all_write()
{
    int *values;
    cudaMalloc(&values, 2 * sizeof *values);
    cudaMemset(values, 0, 2 * sizeof *values);
    sum_in_place<<<1, 2>>>(values);
    print_int(values);
}

static long now()
{
    return clock();
}

static void step()
{
    int *scratch;
    cudaMalloc(&scratch, sizeof *scratch); // allocates
    count_up<<<1, 1>>>(scratch);
    print_int(scratch);
    cudaFree(scratch);
}

static void phase()
{
    for (int i = 0; i < 15; i++)
        step(); // steps
}

static void deep(int *out)
{
    phase();
    phase();
    now();
    count_up<<<1, 1>>>(out);
    now(); // too soon
    print_int(out);
}

/* CUB puts .sync after the mode. */
__global__ void poll(unsigned *out)
{
    asm("{ .reg .pred p; setp.eq.u32 p, 0, 0; vote.ballot.sync.b32 %0, p, -1; }" : "=r"(*out));
}

static void pool()
{
    cudaMemPool_t pool;
    unsigned long long threshold = ~0ULL;
    printf("%d ", cudaDeviceGetDefaultMemPool(&pool, 0));
    printf("%d\n", cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

int main(int, char **argv)
{
    int *out;
    cudaMalloc(&out, sizeof *out);
    if (!strcmp(argv[1], "arena"))
        arena();
    if (!strcmp(argv[1], "objects"))
        objects(out);
    if (!strcmp(argv[1], "callback"))
        callback(out);
    if (!strcmp(argv[1], "shared_counter"))
        shared_counter();
    if (!strcmp(argv[1], "roomy"))
        roomy();
    if (!strcmp(argv[1], "all_write"))
        all_write();
    if (!strcmp(argv[1], "deep"))
        deep(out);
    if (!strcmp(argv[1], "pool"))
        pool();
    if (!strcmp(argv[1], "header"))
        overrun<<<1, 2>>>(out);
}
