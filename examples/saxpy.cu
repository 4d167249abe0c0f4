// A first program, with a first mistake. usage: gridsh examples/saxpy.cu
#include <stdio.h>

__global__ void saxpy(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = a * x[i] + y[i];
}

int main()
{
    const int n = 1000;
    float x[n], y[n], *d_x, *d_y;
    for (int i = 0; i < n; i++) {
        x[i] = i;
        y[i] = 1;
    }
    cudaMalloc(&d_x, n * sizeof(float));
    cudaMalloc(&d_y, n * sizeof(float));
    cudaMemcpy(d_x, x, n, cudaMemcpyHostToDevice);
    cudaMemcpy(d_y, y, n * sizeof(float), cudaMemcpyHostToDevice);
    saxpy<<<(n + 255) / 256, 256>>>(n, 2, d_x, d_y);
    cudaMemcpy(y, d_y, n * sizeof(float), cudaMemcpyDeviceToHost);
    puts(y[n - 1] == 2 * (n - 1) + 1 ? "right" : "wrong");
    cudaFree(d_x);
    cudaFree(d_y);
}
