// Mistakes in calls of cuBLAS and cuRAND. Two arguments name one, and a third mends it.
// The headers are not found, so gridsh's stand-ins serve.
#include "absent/cublas_v2.h"
#include "absent/curand.h"

#include <cuda_fp16.h>
#include <string>
#include <vector>

const cublasOperation_t N = CUBLAS_OP_N;
const float one = 1, zero = 0;
cublasHandle_t handle;
bool mended;
float *a, *b, *c;

__global__ void twice(float *x)
{
    x[threadIdx.x] *= 2;
}

// a is m x k and b is k x n, and both hold ones.
void prepare(int m, int n, int k)
{
    std::vector<float> ones(m * k + k * n, 1);
    cudaMalloc(&a, m * k * sizeof(float));
    cudaMalloc(&b, k * n * sizeof(float));
    cudaMalloc(&c, m * n * sizeof(float));
    cublasSetMatrix(m, k, sizeof(float), ones.data(), m, a, m);
    cublasSetVector(k * n, sizeof(float), ones.data(), 1, b, 1);
}

void finish(int count)
{
    std::vector<float> host(count);
    cublasGetVector(count, sizeof(float), c, 1, host.data(), 1); // the fetch
    printf("%g\n", host.back());
}

void row_major(int m, int n, int k, bool is_half_swapped = false)
{
    prepare(m, n, k);
    if (mended)
        cublasSgemm(handle, N, N, n, m, k, &one, b, n, a, k, &zero, c, n);
    else if (is_half_swapped)
        cublasSgemm(handle, N, N, n, m, k, &one, a, n, b, k, &zero, c, n); // half swapped
    else
        cublasSgemm(handle, N, N, m, n, k, &one, a, k, b, n, &zero, c, n); // as row-major
    finish(m * n);
}

void of_squares(std::string name)
{
    prepare(4, 4, 4);
    auto is_wrong = [&](const char *which) { return name == which && !mended; };
    float host[16] = {};
    const float *left = is_wrong("host-matrix") ? host : a;
    const float *alpha = is_wrong("device-alpha") ? a : &one;
    const float *beta = is_wrong("unset-c") ? &one : &zero;
    float *out = is_wrong("in-place") ? b : c;
    int n = is_wrong("too-wide") ? 5 : is_wrong("too-narrow") ? 3 : 4;
    if (is_wrong("freed"))
        cudaFree(b);
    if (is_wrong("host-alpha"))
        cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    if (name == "two-streams") {
        cudaStream_t first, second;
        cudaStreamCreate(&first);
        cudaStreamCreate(&second);
        twice<<<1, 16, 0, first>>>(a);
        cublasSetStream(handle, mended ? first : second);
    }
    cublasSgemm(handle, N, N, 4, n, 4, alpha, left, 4, b, 4, beta, out, 4); // the product
    c = out;
    finish(16);
}

void other(std::string name)
{
    prepare(4, 4, 4);
    if (name == "long-stride") {
        int by = mended ? 4 : 16;
        cublasSgemmStridedBatched( // the batch
            handle, N, N, 2, 2, 2, &one, a, 2, by, b, 2, 4, &zero, c, 2, 4, 4);
    } else if (name == "alpha-in-doubles") {
        double wide = 1;
        const void *alpha = mended ? (const void *)&one : &wide;
        const cudaDataType F = CUDA_R_32F;
        cublasGemmEx( // the Ex
            handle, N, N, 4, 4, 4, alpha, a, F, 4, b, F, 4, &zero, c, F, 4, F, CUBLAS_GEMM_DEFAULT);
    } else if (name == "count-in-bytes") {
        curandGenerator_t generator;
        curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
        curandGenerateNormal(generator, c, mended ? 16 : 16 * sizeof(float), 5, 0); // the draw
    } else if (name == "size-as-count") {
        curandGenerator_t generator;
        curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
        cudaFree(c);
        cudaMalloc(&c, 16 * 4);
        curandGenerateNormal(generator, c, mended ? 16 : 16 * 4, 5, 0); // the bare draw
    } else if (name == "axpy-in-bytes" || name == "transfer-in-bytes") {
        const int bytes = 16 * sizeof(float);
        std::vector<float> twos(bytes, 2);
        if (!mended && name == "transfer-in-bytes")
            cublasSetVector(bytes, sizeof(float), twos.data(), 1, c, 1); // the long transfer
        cublasSetVector(16, sizeof(float), twos.data(), 1, c, 1);
        if (!mended && name == "axpy-in-bytes")
            cublasSaxpy(handle, bytes, &one, a, 1, c, 1); // the long sum
        cublasSaxpy(handle, 16, &one, c, 1, c, 1);
    } else if (name == "short-stride") {
        int by = mended ? 2 : 1;   // the rows of two matrices interleave
        cublasSgemmStridedBatched( // the close batch
            handle, N, N, 2, 4, 2, &one, a, 2, 4, b, 2, 0, &zero, c, 4, by, 2);
    } else if (name == "shared-rows") {
        cudaMemcpy(c, a, 16 * sizeof(float), cudaMemcpyDeviceToDevice);
        float *lower = c + (mended ? 2 : 1);
        cublasSgemm(handle, N, N, 2, 4, 2, &one, a, 2, c, 4, &zero, lower, 4); // the update
    } else if (name == "no-wait") {
        float *shared;
        cudaMallocManaged(&shared, 16 * sizeof(float));
        shared[15] = 2;
        cublasSaxpy(handle, 16, &one, a, 1, shared, 1);
        if (mended)
            cudaDeviceSynchronize();
        printf("%g\n", shared[15]); // the touch
        return;
    } else {
        return;
    }
    finish(16);
}

__global__ void fill(half *x)
{
    x[threadIdx.x] = __float2half(1);
}

// The mended product keeps its halves in the storage of other types.
void of_types(std::string name)
{
    prepare(4, 4, 4);
    auto is_wrong = [&](const char *which) { return name == which && !mended; };
    unsigned short *bits;
    cudaMalloc(&bits, 16 * sizeof(half));
    cublasSetVector(16, sizeof(half), std::vector<unsigned short>(16, 0x3c00).data(), 1, bits, 1);
    if (!is_wrong("floats-as-halves"))
        fill<<<1, 16>>>((half *)a);
    half narrow[] = {__float2half(1), __float2half(0), __float2half(1)};
    int whole = 1;
    const void *alpha = &one, *beta = &zero;
    if (is_wrong("half-scalars"))
        alpha = &narrow[0], beta = &narrow[1];
    if (is_wrong("whole-alpha"))
        alpha = &whole;
    const cudaDataType H = CUDA_R_16F, F = CUDA_R_32F;
    cublasGemmEx( // the mixed product
        handle, N, N, 4, 4, 4, alpha, a, H, 4, bits, H, 4, beta, c, F, 4, F, CUBLAS_GEMM_DEFAULT);
    finish(16);
}

int main(int count, char **words)
{
    std::string group = words[1], name = words[2];
    mended = count > 3;
    cublasCreate(&handle);
    if (name == "half-swapped")
        row_major(5, 7, 3, true);
    else if (group == "types")
        of_types(name);
    else if (group == "row-major")
        name == "tall" ? row_major(8, 3, 5) : row_major(3, 8, 8);
    else if (group == "squares")
        of_squares(name);
    else
        other(name);
    cublasDestroy(handle);
}
