// For program_bench.lua: a program that makes many small launches, or large copies, or little else.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__global__ void step(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main(int argc, char **argv)
{
    const char *job = argc > 1 ? argv[1] : "";
    int launches = strcmp(job, "launches") ? 1 : 10000;
    size_t bytes = strcmp(job, "copies") ? 4096 : 500000000; // up and down again
    float *values = (float *)malloc(bytes), *d_values;
    memset(values, 0, bytes);
    cudaMalloc(&d_values, bytes);
    cudaMemcpy(d_values, values, bytes, cudaMemcpyHostToDevice);
    for (int i = 0; i < launches; i++)
        step<<<4, 256>>>(d_values);
    cudaMemcpy(values, d_values, bytes, cudaMemcpyDeviceToHost);
    return values[1023] != launches;
}
