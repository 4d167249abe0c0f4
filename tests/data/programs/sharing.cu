// Right uses of memory that the host and the device share, one for each argument.
#include <stdio.h>
#include <string.h>
#include <thread>

const int N = 4096;

__managed__ int few[32], *pointer;
__device__ int launches;

__global__ void add_one(int *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void add_one_through_variable()
{
    pointer[threadIdx.x] += 1;
}

__global__ void add_one_through_bytes(char *bytes)
{
    (*(int **)bytes)[threadIdx.x] += 1;
}

__global__ void count()
{
    launches++;
}

static void add_to_all(int *values, cudaStream_t stream = 0)
{
    add_one<<<N / 256, 256, 0, stream>>>(values);
}

static void fill(int *values, int value)
{
    for (int i = 0; i < N; i++)
        values[i] = value;
}

static int in_chunks(const char *name, int *m)
{
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        cudaStreamCreate(&stream);
    add_to_all(m, streams[0]);
    if (!strcmp(name, "filled-meanwhile")) {
        std::thread other(fill, m + N, 6);
        other.join();
    } else if (!strcmp(name, "copied-meanwhile")) {
        static int sixes[N];
        fill(sixes, 6);
        cudaMemcpyAsync(m + N, sixes, sizeof sixes, cudaMemcpyDefault, streams[1]);
        cudaStreamSynchronize(streams[1]);
        return m[N] + 1;
    }
    add_to_all(m + N, streams[1]);
    cudaStreamSynchronize(streams[0]);
    int written = fwrite(m, sizeof *m, N, fopen("/dev/null", "w"));
    cudaDeviceSynchronize();
    return written == N ? m[N] : -1;
}

static int answer(const char *name)
{
    int *m, result;
    cudaMallocManaged(&m, 2 * N * sizeof *m);
    fill(m, 6);
    fill(m + N, strstr(name, "meanwhile") ? 0 : 6);
    if (!strcmp(name, "variable-as-argument")) {
        cudaMemset(few, 0, sizeof few);
        few[0] = 6;
        add_one<<<1, 32>>>(few);
        cudaDeviceSynchronize();
        return few[0];
    } else if (!strcmp(name, "pointer-in-variable")) {
        pointer = m;
        add_one_through_variable<<<1, 32>>>();
    } else if (!strcmp(name, "pointer-in-bytes")) {
        char *bytes;
        cudaMalloc(&bytes, sizeof m);
        cudaMemcpy(bytes, &m, sizeof m, cudaMemcpyHostToDevice);
        add_one_through_bytes<<<1, 32>>>(bytes);
    } else if (!strcmp(name, "after-a-refused-launch")) {
        m[0] = 0;
        add_one<<<1, N>>>(m);
        m[0] = cudaGetLastError() != cudaSuccess ? 6 : 0;
        add_to_all(m);
    } else if (!strcmp(name, "reset")) {
        count<<<1, 1>>>();
        cudaDeviceReset();
        count<<<1, 1>>>();
        cudaMemcpyFromSymbol(&result, launches, sizeof result);
        return 6 + result;
    } else if (!strcmp(name, "negative-size")) {
        return 6 + cudaMemset2D(m, 8, 0, 8, -1);
    } else if (!strcmp(name, "too-soon")) {
        add_to_all(m);
        m[5] = 0;
    } else {
        return in_chunks(name, m);
    }
    cudaDeviceSynchronize();
    return m[0];
}

int main(int, char **argv)
{
    printf("%d\n", answer(argv[1]));
}
