// Prints what right and wrong calls of the runtime return. calls.txt has a real GPU's answers.
// With an argument, it ends with a kernel that fails in that way, since such an error is sticky.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW(call) show(#call, call)
#define LAUNCH(...) ((__VA_ARGS__), show(#__VA_ARGS__, cudaGetLastError()))

__constant__ float weights[4];
__device__ int counter = 7;

__global__ void fill(int *out, int value)
{
    out[threadIdx.x] = value;
}

__global__ void fail(int *out, int how)
{
    assert(how != 0);
    if (how == 1)
        __trap();
    *out = 1;
}

static void show(const char *call, cudaError_t status)
{
    printf("%s: %s, %s\n", call, cudaGetErrorName(status), cudaGetErrorString(status));
    cudaGetLastError();
}

static int host[256], other[256];

static void allocate()
{
    int *p = host, *pinned, *managed;
    SHOW(cudaMalloc(&p, 0));
    printf("null after 0 bytes: %d\n", p == NULL);
    p = host;
    SHOW(cudaMalloc(&p, (size_t)1 << 50));
    printf("null after a failure: %d\n", p == NULL);
    SHOW(cudaMalloc((void **)NULL, 4));
    SHOW(cudaMalloc(&p, 1024));
    printf("aligned: %d\n", (size_t)p % 256 == 0);
    SHOW(cudaFree(NULL));
    SHOW(cudaFree(host));
    SHOW(cudaFree(p + 1));
    SHOW(cudaFreeHost(p));
    SHOW(cudaFree(p));
    SHOW(cudaFree(p));
    SHOW(cudaMemcpy(p, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMallocHost(&pinned, 64));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeHost(NULL));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostGetDevicePointer(&managed, host, 0));
}

static void copy(int *d, int *e)
{
    SHOW(cudaMemcpy(d, host, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, host, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(NULL, NULL, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(NULL, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, NULL, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d + 1, host, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, d + 1, 1024, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(host, d, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, host, 1024, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(other, host, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(other, host, 1024, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(other, host, 1024, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(other, host, 1024, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(e, d, 1024, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(e, d, 1024, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(e, d, 1024, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(d, host, 1024, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, d, 1024, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(d, host, 1024, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(host, d, 1024, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(host, d, 1024, cudaMemcpyDefault));
    SHOW(cudaMemcpy(host, d, 1024, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy2D(d, 16, host, 16, 32, 2, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(d, 512, host, 16, 16, 3, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(d, 0, 1025));
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaMemset(NULL, 0, 0));
    SHOW(cudaMemset2D(d, 16, 0, 32, 2));
    SHOW(cudaMemset(d, 0x102, 4));
    SHOW(cudaMemcpy(host, d, 4, cudaMemcpyDeviceToHost));
    printf("set to %x\n", host[0]);
    size_t pitch;
    SHOW(cudaMallocPitch(&d, &pitch, 100, 3));
    printf("pitch %zu\n", pitch);
}

static void use_symbols(int *d)
{
    size_t size;
    SHOW(cudaMemcpyToSymbol(weights, host, 16));
    SHOW(cudaMemcpyToSymbol(weights, host, 20));
    SHOW(cudaMemcpyToSymbol(weights, host, 16, 4));
    SHOW(cudaMemcpyToSymbol("weights", host, 16));
    SHOW(cudaMemcpyToSymbol(&counter, host, 4));
    SHOW(cudaMemcpyToSymbol(d, host, 4));
    SHOW(cudaMemcpyToSymbol(weights, host, 16, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyToSymbol(weights, d, 16, 0, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpyFromSymbol(host, weights, 16, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(weights, host, 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyFromSymbol(host, counter, 4));
    SHOW(cudaGetSymbolSize(&size, weights));
    printf("counter %d, size %zu\n", host[0], size);
    SHOW(cudaGetSymbolAddress((void **)&d, host));
}

static void launch(int *d)
{
    LAUNCH(fill<<<1, 256>>>(d, 1));
    LAUNCH(fill<<<1, 2048>>>(d, 1));
    LAUNCH(fill<<<0, 32>>>(d, 1));
    LAUNCH(fill<<<1, 0>>>(d, 1));
    LAUNCH(fill<<<dim3(1, 70000), 32>>>(d, 1));
    LAUNCH(fill<<<1, dim3(1, 1, 65)>>>(d, 1));
    LAUNCH(fill<<<1, 32, 50000>>>(d, 1));
    SHOW(cudaFuncSetAttribute(fill, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    LAUNCH(fill<<<1, 32, 50000>>>(d, 1));
    SHOW(cudaFuncSetAttribute(fill, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    cudaFuncAttributes attributes;
    SHOW(cudaFuncGetAttributes(&attributes, (void *)host));
    fill<<<1, 2048>>>(d, 1);
    cudaError_t waited = cudaDeviceSynchronize(), peeked = cudaPeekAtLastError();
    cudaError_t first = cudaGetLastError(), second = cudaGetLastError();
    printf("after a refused launch: %d %d %d %d\n", waited, peeked, first, second);
}

static void ask(int *d)
{
    cudaEvent_t start, stop, untimed;
    float ms;
    int value;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    SHOW(cudaEventQuery(stop));
    SHOW(cudaEventSynchronize(stop));
    cudaEventRecord(start);
    cudaEventRecord(untimed);
    cudaDeviceSynchronize();
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    SHOW(cudaEventElapsedTime(&ms, start, untimed));
    SHOW(cudaEventRecord(NULL));
    SHOW(cudaStreamDestroy(0));
    SHOW(cudaStreamQuery(0));
    SHOW(cudaSetDevice(99));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
    SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    cudaDeviceProp properties;
    SHOW(cudaGetDeviceProperties(&properties, 99));
    cudaPointerAttributes of_host, of_device;
    SHOW(cudaPointerGetAttributes(&of_host, host));
    SHOW(cudaPointerGetAttributes(&of_device, d + 3));
    printf("types %d %d\n", of_host.type, of_device.type);
}

static void fail_for_good(int *d, const char *how)
{
    int *out = !strcmp(how, "null") ? NULL : (int *)((char *)d + !strcmp(how, "misaligned"));
    LAUNCH(fail<<<1, 1>>>(out, !strcmp(how, "assert") ? 0 : !strcmp(how, "trap") ? 1 : 2));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&out, 4));
    SHOW(cudaMemcpy(host, d, 4, cudaMemcpyDeviceToHost));
    LAUNCH(fill<<<1, 1>>>(d, 1));
    SHOW(cudaFree(d));
}

int main(int argc, char **argv)
{
    int *d, *e;
    cudaMalloc(&d, 1024);
    cudaMalloc(&e, 1024);
    if (argc > 1) {
        printf("== %s\n", argv[1]);
        fail_for_good(d, argv[1]);
        return 0;
    }
    allocate();
    copy(d, e);
    use_symbols(d);
    launch(d);
    ask(d);
}
