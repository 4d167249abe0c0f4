#include <stdio.h>
#include <vector>

__global__ void relu(float *values, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        values[i] = fmaxf(values[i], 0.0f);
}

int main()
{
    int n;
    if (scanf("%d", &n) != 1)
        return 1;
    std::vector<float> values(n);
    for (float &value : values)
        if (scanf("%f", &value) != 1)
            return 1;
    float *d_values;
    cudaMalloc(&d_values, n * sizeof(float));
    cudaMemcpy(d_values, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    relu<<<(n + 255) / 256, 256>>>(d_values, n);
    cudaMemcpy(values.data(), d_values, n * sizeof(float), cudaMemcpyDeviceToHost);
    for (float value : values)
        printf("%f\n", value);
}
