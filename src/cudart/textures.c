/* textures.c: CUDA arrays, textures and surfaces. An array's handle is the address of its first
 * row, so a copy to or from it is an ordinary pitched copy. */
#include "cudart/runtime.h"

#include <string.h>

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static uint64_t pack_format(struct cudaChannelFormatDesc format)
{
    uint64_t packed = (uint32_t)format.f;
    const int bits[] = {format.w, format.z, format.y, format.x};
    for (int i = 0; i < 4; i++)
        packed = packed << 8 | (bits[i] == (uint8_t)bits[i] ? (uint8_t)bits[i] : UINT8_MAX);
    return packed;
}

static cudaError_t allocate_array(const char *call, cudaArray_t *array,
                                  const struct cudaChannelFormatDesc *format,
                                  struct cudaExtent extent, unsigned flags)
{
    Request request = {.name = call,
                       .numbers = {NUMBER(array), format ? pack_format(*format) : 0, extent.width,
                                   extent.height, extent.depth, flags}};
    cudaError_t status = gridsh_ask(&request);
    if (status == cudaSuccess)
        *array = (cudaArray_t)(uintptr_t)request.results[1];
    return status;
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format,
                            size_t width, size_t height, unsigned flags)
{
    return allocate_array(__func__, array, format, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format,
                              struct cudaExtent extent, unsigned flags)
{
    return allocate_array(__func__, array, format, extent, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    return ASK(NUMBER(array));
}

typedef struct {
    uint64_t pitch, texel_bytes, format, width, height, depth, flags;
} ArrayFacts;

static cudaError_t describe_array(const char *call, cudaArray_const_t array, ArrayFacts *facts)
{
    Request request = {"describe array", {NUMBER(array)}, call, strlen(call), .answer = NULL};
    cudaError_t status = gridsh_ask(&request);
    memcpy(facts, request.results + 1, sizeof *facts);
    return status;
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
                             unsigned *flags, cudaArray_t array)
{
    ArrayFacts facts;
    cudaError_t status = describe_array(__func__, array, &facts);
    uint64_t packed = facts.format;
    if (status == cudaSuccess && format)
        *format = cudaCreateChannelDesc((uint8_t)packed, (uint8_t)(packed >> 8),
                                        (uint8_t)(packed >> 16), (uint8_t)(packed >> 24),
                                        (enum cudaChannelFormatKind)(packed >> 32));
    if (status == cudaSuccess && extent)
        *extent = (struct cudaExtent){facts.width, facts.height, facts.depth};
    if (status == cudaSuccess && flags)
        *flags = (unsigned)facts.flags;
    return status;
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *format, cudaArray_const_t array)
{
    return cudaArrayGetInfo(format, NULL, NULL, (cudaArray_t)array);
}

static bool lies_within(size_t start, size_t count, size_t extent)
{
    return start <= extent && count <= extent - start;
}

/* Gives the array as pitched memory, if it holds the box. Here x counts bytes. */
static cudaError_t open_array(const char *call, cudaArray_const_t array, struct cudaPos corner,
                              struct cudaExtent box, struct cudaPitchedPtr *out)
{
    ArrayFacts facts;
    cudaError_t status = describe_array(call, array, &facts);
    *out = (struct cudaPitchedPtr){(void *)array, facts.pitch, facts.width * facts.texel_bytes,
                                   facts.height ? facts.height : 1};
    if (status != cudaSuccess || (lies_within(corner.x, box.width, out->xsize) &&
                                  lies_within(corner.y, box.height, out->ysize) &&
                                  lies_within(corner.z, box.depth, facts.depth ? facts.depth : 1)))
        return status;
    return gridsh_ask(&(Request){
        "copy leaves array",
        {NUMBER(array), corner.x + box.width, corner.y + box.height, corner.z + box.depth},
        call,
        strlen(call),
        .answer = NULL});
}

cudaError_t gridsh_copy_texels(const char *call, const struct cudaMemcpy3DParms *given,
                               cudaStream_t stream)
{
    struct cudaMemcpy3DParms p = *given;
    ArrayFacts facts;
    cudaError_t status = describe_array(call, p.dstArray ? p.dstArray : p.srcArray, &facts);
    p.extent.width *= facts.texel_bytes;
    p.dstPos.x *= p.dstArray ? facts.texel_bytes : 1;
    p.srcPos.x *= p.srcArray ? facts.texel_bytes : 1;
    if (status == cudaSuccess && p.dstArray)
        status = open_array(call, p.dstArray, p.dstPos, p.extent, &p.dstPtr);
    if (status == cudaSuccess && p.srcArray)
        status = open_array(call, p.srcArray, p.srcPos, p.extent, &p.srcPtr);
    p.dstArray = p.srcArray = NULL;
    return status == cudaSuccess ? gridsh_copy_planes(call, &p, stream) : status;
}

/* A copy between an array and other memory. */
typedef struct {
    const char *call;
    bool is_to_array;
    cudaArray_const_t array;
    size_t x, y;
    const void *memory;
    enum cudaMemcpyKind kind;
    cudaStream_t stream;
} ArrayCopy;

static cudaError_t copy_rows(ArrayCopy c, size_t pitch, size_t width, size_t rows)
{
    struct cudaMemcpy3DParms p = {.extent = {width, rows, 1}, .kind = c.kind};
    struct cudaPos corner = {c.x, c.y, 0};
    *(c.is_to_array ? &p.dstPos : &p.srcPos) = corner;
    *(c.is_to_array ? &p.srcPtr : &p.dstPtr) =
        (struct cudaPitchedPtr){(void *)c.memory, pitch, width, rows};
    cudaError_t status =
        open_array(c.call, c.array, corner, p.extent, c.is_to_array ? &p.dstPtr : &p.srcPtr);
    return status == cudaSuccess ? gridsh_copy_planes(c.call, &p, c.stream) : status;
}

/* A run of bytes goes on from the end of one row to the start of the next. */
static cudaError_t copy_run(ArrayCopy c, size_t bytes)
{
    ArrayFacts facts;
    cudaError_t status = describe_array(c.call, c.array, &facts);
    size_t row = facts.width * facts.texel_bytes;
    while (status == cudaSuccess && bytes) {
        size_t width = c.x < row && row - c.x < bytes ? row - c.x : bytes;
        size_t rows = width == row ? bytes / row : 1;
        status = copy_rows(c, width, width, rows);
        c.memory = (const char *)c.memory + width * rows;
        bytes -= width * rows;
        c.x = 0;
        c.y += rows;
    }
    return status;
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind)
{
    return copy_run((ArrayCopy){__func__, true, to, x, y, from, kind, NO_STREAM}, bytes);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                   size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_run((ArrayCopy){__func__, true, to, x, y, from, kind, stream}, bytes);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                enum cudaMemcpyKind kind)
{
    return copy_run((ArrayCopy){__func__, false, from, x, y, to, kind, NO_STREAM}, bytes);
}

cudaError_t cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x, size_t y,
                                     size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_run((ArrayCopy){__func__, false, from, x, y, to, kind, stream}, bytes);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                size_t width, size_t rows, enum cudaMemcpyKind kind)
{
    return copy_rows((ArrayCopy){__func__, true, to, x, y, from, kind, NO_STREAM}, pitch, width,
                     rows);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                     size_t pitch, size_t width, size_t rows,
                                     enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_rows((ArrayCopy){__func__, true, to, x, y, from, kind, stream}, pitch, width, rows);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t rows, enum cudaMemcpyKind kind)
{
    return copy_rows((ArrayCopy){__func__, false, from, x, y, to, kind, NO_STREAM}, pitch, width,
                     rows);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t rows,
                                       enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_rows((ArrayCopy){__func__, false, from, x, y, to, kind, stream}, pitch, width,
                     rows);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                     cudaArray_const_t from, size_t from_x, size_t from_y,
                                     size_t width, size_t rows, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms p = {.extent = {width, rows, 1},
                                  .kind = kind,
                                  .dstPos = {to_x, to_y, 0},
                                  .srcPos = {from_x, from_y, 0}};
    cudaError_t status = open_array(__func__, to, p.dstPos, p.extent, &p.dstPtr);
    if (status == cudaSuccess)
        status = open_array(__func__, from, p.srcPos, p.extent, &p.srcPtr);
    return status == cudaSuccess ? gridsh_copy_planes(__func__, &p, NO_STREAM) : status;
}

/* The numbers are the kind of resource, its address, and for plain memory its format and sizes. */
static Request about_resource(const char *call, const struct cudaResourceDesc *resource)
{
    if (resource->resType == cudaResourceTypeLinear)
        return (Request){.name = call,
                         .numbers = {resource->resType, NUMBER(resource->res.linear.devPtr),
                                     pack_format(resource->res.linear.desc),
                                     resource->res.linear.sizeInBytes}};
    if (resource->resType == cudaResourceTypePitch2D)
        return (Request){.name = call,
                         .numbers = {resource->resType, NUMBER(resource->res.pitch2D.devPtr),
                                     pack_format(resource->res.pitch2D.desc),
                                     resource->res.pitch2D.width, resource->res.pitch2D.height,
                                     resource->res.pitch2D.pitchInBytes}};
    return (Request){.name = call,
                     .numbers = {resource->resType, NUMBER(resource->res.array.array)}};
}

static cudaError_t make_object(Request *request, unsigned long long *object)
{
    cudaError_t status = gridsh_ask(request);
    if (status == cudaSuccess)
        *object = request->results[1];
    return status;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture,
                                    const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *modes,
                                    const struct cudaResourceViewDesc *view)
{
    enum { RESOURCE_NUMBERS = 6 };
    Request request = about_resource(__func__, resource);
    const uint64_t numbers[] = {
        modes->addressMode[0], modes->addressMode[1], modes->addressMode[2],
        modes->filterMode,     modes->readMode,       modes->normalizedCoords != 0,
        modes->sRGB != 0,      view != NULL,          modes->seamlessCubemap != 0};
    memcpy(request.numbers + RESOURCE_NUMBERS, numbers, sizeof numbers);
    request.bytes = modes->borderColor;
    request.byte_count = sizeof modes->borderColor;
    return make_object(&request, texture);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                    const struct cudaResourceDesc *resource)
{
    Request request = about_resource(__func__, resource);
    return make_object(&request, surface);
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture)
{
    return ASK(texture);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface)
{
    return ASK(surface);
}
