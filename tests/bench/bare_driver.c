/* bare_driver first|loop: the least that a C program does on the driver API, to hold gridsh
 * against. `first` launches a kernel and prints its result; `loop` prints the microseconds of a
 * launch. */
#include "base/clock.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAUNCHES = 100000, ROUNDS = 5 };

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".entry put(.param .u64 out, .param .u64 in, .param .u32 value) {\n"
                          ".reg .b64 %a; .reg .b32 %v; ld.param.u64 %a, [out];\n"
                          "ld.param.u32 %v, [value]; st.u32 [%a], %v; ret; }";

static void *library;

static void *symbol(const char *name)
{
    void *found = library ? dlsym(library, name) : NULL;
    if (!found) {
        fprintf(stderr, "the driver has no %s\n", name);
        exit(EXIT_FAILURE);
    }
    return found;
}

static void require(CUresult result, const char *name)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", name, result);
        exit(EXIT_FAILURE);
    }
}

/* cuda.h renames functions by macro, so the name is expanded before it is quoted. */
#define QUOTED(name) #name
#define FIND(name) ((__typeof__(&(name)))symbol(QUOTED(name)))
#define CALL(name, ...) require(FIND(name)(__VA_ARGS__), #name)

static double time_loop(CUfunction put, void **params)
{
    __typeof__(&cuLaunchKernel) launch = FIND(cuLaunchKernel);
    double started = clock_seconds();
    for (int i = 0; i < LAUNCHES; i++)
        require(launch(put, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL), "cuLaunchKernel");
    CALL(cuStreamSynchronize, NULL);
    return (clock_seconds() - started) / LAUNCHES * 1e6;
}

int main(int argc, char **argv)
{
    library = dlopen("libcuda.so.1", RTLD_NOW);
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction put;
    CUdeviceptr out;
    int value = 7, result = 0;
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, ptx);
    CALL(cuModuleGetFunction, &put, module, "put");
    CALL(cuMemAlloc, &out, sizeof value);

    void *params[] = {&out, &out, &value};
    CALL(cuLaunchKernel, put, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL);
    CALL(cuMemcpyDtoH, &result, out, sizeof result);
    if (argc < 2 || strcmp(argv[1], "loop") != 0) {
        printf("%d\n", result);
        return 0;
    }
    for (int round = 0; round < ROUNDS; round++)
        printf("%f\n", time_loop(put, params));
    return 0;
}
