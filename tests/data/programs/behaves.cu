// A program that does what its first argument says.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef SIDE
#define SIDE 8
#endif

__global__ void product(float *c, const float *a, const float *b, int rows, int columns)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < columns)
        c[row * columns + column] = a[row] * b[column];
}

__global__ void add_one(float *values, int count)
{
    if (threadIdx.x <= count)
        values[threadIdx.x] += 1;
}

__global__ void greet()
{
    printf("from thread %d\n", threadIdx.x);
}

__global__ void wait_for(volatile float *flag)
{
    while (*flag >= 0) {
    }
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "product";
    float host[SIDE * 12], *d_a, *d_b, *d_c;
    for (int i = 0; i < SIDE * 12; i++)
        host[i] = i;
    cudaMalloc(&d_a, SIDE * sizeof(float));
    cudaMalloc(&d_b, 12 * sizeof(float));
    cudaMalloc(&d_c, sizeof host);
    cudaMemcpy(d_a, host, SIDE * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, host, 12 * sizeof(float), cudaMemcpyHostToDevice);
    if (!strcmp(what, "echo")) {
        for (int i = 2; i < argc; i++)
            printf("[%s]", argv[i]);
        for (int c; (c = getchar()) != EOF;)
            putchar(c);
        return SIDE;
    } else if (!strcmp(what, "crash")) {
        printf("so far\n");
        *(volatile int *)(size_t)(argc - 2) = 1; // crashes
    } else if (!strcmp(what, "spin")) {
    spin:
        goto spin; // spins
    } else if (!strcmp(what, "wait")) {
        wait_for<<<1, 1>>>(d_a); // waits
    } else if (!strcmp(what, "greet")) {
        greet<<<1, 1>>>();
        printf("from the host\n");
        if (argc == 2)
            cudaDeviceSynchronize();
    } else if (!strcmp(what, "repeat")) {
        for (int i = 0; i < 30; i++)
            add_one<<<1, 32>>>(d_b, atoi(argv[2]));
        cudaMemcpy(host, d_b, 12 * sizeof(float), cudaMemcpyDeviceToHost);
        printf("%g\n", host[1]);
    } else {
        product<<<dim3(2, 2), dim3(8, 8)>>>(d_c, d_a, d_b, SIDE, 12);
        cudaMemcpy(host, d_c, sizeof host, cudaMemcpyDeviceToHost);
        printf("%g\n", host[2 * 12 + 5]);
        cudaFree(d_a);
        cudaFree(d_b);
        cudaFree(d_c);
    }
}
