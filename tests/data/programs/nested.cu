#include <cstdio>

__global__ void store(int *out, int value)
{
    *out = value;
}

__global__ void delegate(int *out, int value)
{
    store<<<1, 1>>>(out, value);
}

static void print_int(const int *on_device)
{
    int value;
    cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost);
    printf("%d\n", value);
    fflush(stdout);
}

int main()
{
    int *out;
    cudaMalloc(&out, 2 * sizeof *out);
    store<<<1, 1>>>(out, 1);
    print_int(out);
    delegate<<<1, 1>>>(out + 1, 2); // nests
    print_int(out + 1);
}
