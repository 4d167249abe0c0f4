/* errors.h: how the stand-ins for other people's headers end a program whose call has failed. */
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void gridsh_must_succeed(cudaError_t status, const char *file, int line)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(status));
        exit(EXIT_FAILURE);
    }
}

#define GRIDSH_MUST_SUCCEED(call) gridsh_must_succeed((cudaError_t)(call), __FILE__, __LINE__)
