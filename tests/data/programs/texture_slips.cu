/* Right and wrong uses of textures and of cooperative launches, one for each argument. Each prints
 * the status that it ends with. */
#include <cooperative_groups.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 8, COUNT = SIDE * SIDE };

__global__ void reverse(float *a, float *b)
{
    auto grid = cooperative_groups::this_grid();
    a[grid.thread_rank()] = grid.thread_rank();
    grid.sync();
    b[grid.thread_rank()] = a[COUNT - 1 - grid.thread_rank()];
}

__global__ void unpack(float *out, cudaTextureObject_t image)
{
    out[blockIdx.x * SIDE + threadIdx.x] = tex2D<float>(image, threadIdx.x, blockIdx.x);
}

static const char *how;

static bool is(const char *name)
{
    return strcmp(how, name) == 0;
}

static cudaError_t cooperate(float *a, float *b)
{
    void *arguments[] = {&a, &b};
    if (!is("plain"))
        return cudaLaunchCooperativeKernel((void *)reverse, is("huge") ? 1 << 20 : SIDE, SIDE,
                                           arguments);
    reverse<<<SIDE, SIDE>>>(a, b);
    return cudaDeviceSynchronize();
}

static cudaError_t sample(float *from, float *to)
{
    cudaArray_t image;
    cudaChannelFormatDesc format =
        is("float3")   ? cudaCreateChannelDesc(32, 32, 32, 0, cudaChannelFormatKindFloat)
        : is("filter") ? cudaCreateChannelDesc<int>()
                       : cudaCreateChannelDesc<float>();
    size_t row = SIDE * sizeof(float);
    cudaError_t status = cudaMallocArray(&image, &format, is("narrow") ? SIDE / 2 : SIDE, SIDE,
                                         is("cube") ? cudaArrayCubemap : 0);
    if (status ||
        (status = cudaMemcpy2DToArray(image, 0, 0, from, row, row, is("half") ? SIDE / 2 : SIDE,
                                      cudaMemcpyDeviceToDevice)))
        return status;
    cudaResourceDesc resource = {};
    resource.res.array.array = image;
    cudaTextureDesc modes = {};
    modes.filterMode = is("filter") ? cudaFilterModeLinear : cudaFilterModePoint;
    modes.readMode = is("scale") ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    cudaTextureObject_t texture;
    if ((status = cudaCreateTextureObject(&texture, &resource, &modes, NULL)))
        return status;
    if (is("destroyed"))
        cudaDestroyTextureObject(texture);
    if (is("freed"))
        cudaFreeArray(image);
    unpack<<<SIDE, SIDE>>>(to, texture);
    return cudaDestroyTextureObject(texture);
}

int main(int count, char **arguments)
{
    how = count > 1 ? arguments[1] : "";
    float *a, *b, first = 0;
    cudaMalloc(&a, COUNT * sizeof(float));
    cudaMalloc(&b, COUNT * sizeof(float));
    cudaError_t status = cooperate(a, b);
    if (!status && !(status = sample(b, a)))
        cudaMemcpy(&first, a, sizeof first, cudaMemcpyDeviceToHost);
    printf("%d %g\n", status, first);
    return status != cudaSuccess;
}
