// A right program, to look around in. usage: gridsh -i examples/product.cu, and then why d_c[0, 1]
#include <stdio.h>

const int N = 32, TILE = 16;

__global__ void product(float *c, const float *a, const float *b, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

int main()
{
    static float a[N][N], b[N][N], c[N][N];
    for (int i = 0; i < N * N; i++) {
        a[i / N][i % N] = i % 7;
        b[i / N][i % N] = i % 5;
    }
    float *d_a, *d_b, *d_c;
    cudaMalloc(&d_a, sizeof a);
    cudaMalloc(&d_b, sizeof b);
    cudaMalloc(&d_c, sizeof c);
    cudaMemcpy(d_a, a, sizeof a, cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, b, sizeof b, cudaMemcpyHostToDevice);
    product<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(d_c, d_a, d_b, N);
    cudaMemcpy(c, d_c, sizeof c, cudaMemcpyDeviceToHost);
    printf("c[0][1] = %g\n", c[0][1]);
    cudaFree(d_a);
    cudaFree(d_b);
    cudaFree(d_c);
}
