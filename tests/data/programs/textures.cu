/* Samples textures and surfaces in every supported form, and prints a line for each.
 * textures.txt has what a GPU prints. An argument sets the number of samples on a line. */
#include <cuda_runtime.h>
#include <initializer_list>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 7, HEIGHT = 5, DEPTH = 3, TEXELS = WIDTH * HEIGHT * DEPTH, MOST = 1024 };
enum { FACES = 6, CUBE_COUNT = 2, STORED = WIDTH * HEIGHT * FACES * CUBE_COUNT, TIES = 27 };
enum Shape { FETCH, ONE, TWO, THREE, PITCHED, ROWS, PLANES, CUBE, CUBES };
static const char *const shapes[] = {"linear",     "1d",      "2d",
                                     "3d",         "pitched", "1d-layered",
                                     "2d-layered", "cubemap", "cubemap-layered"};
static const char *const addresses[] = {"wrap", "clamp", "mirror", "border"};
static const char *const kinds[] = {"i", "u", "f"};

static int samples = 20;
static float4 *d_places;
static uint4 *d_out;

template <class T>
__global__ void sample(T *out, cudaTextureObject_t t, float4 *at, int shape)
{
    float4 p = at[threadIdx.x];
    out[threadIdx.x] = shape == FETCH   ? tex1Dfetch<T>(t, (int)p.x)
                       : shape == ONE   ? tex1D<T>(t, p.x)
                       : shape == THREE ? tex3D<T>(t, p.x, p.y, p.z)
                                        : tex2D<T>(t, p.x, p.y);
}

template <class T>
__global__ void sample_layers(T *out, cudaTextureObject_t t, float4 *at, int shape)
{
    float4 p = at[threadIdx.x];
    out[threadIdx.x] = shape == ROWS     ? tex1DLayered<T>(t, p.x, (int)p.w)
                       : shape == PLANES ? tex2DLayered<T>(t, p.x, p.y, (int)p.w)
                       : shape == CUBE   ? texCubemap<T>(t, p.x, p.y, p.z)
                                         : texCubemapLayered<T>(t, p.x, p.y, p.z, (int)p.w);
}

template <class T>
__global__ void touch_layers(T *out, cudaSurfaceObject_t s, int shape, cudaSurfaceBoundaryMode mode,
                             bool writes)
{
    int count = mode == cudaBoundaryModeTrap ? 0 : 1;
    int layers = shape == CUBE ? FACES : shape == CUBES ? FACES * CUBE_COUNT : DEPTH;
    for (int i = 0; i < 12; i++) {
        int x = (i * 4 % (HEIGHT + 4 * count) - count) * (int)sizeof(T);
        int y = i * 2 % (HEIGHT + 2 * count) - count, layer = i * 11 % (layers + 2 * count) - count;
        if (writes && shape == ROWS)
            surf1DLayeredwrite(out[11 - i], s, x, layer, mode);
        else if (writes && shape == PLANES)
            surf2DLayeredwrite(out[11 - i], s, x, y, layer, mode);
        else if (writes && shape == CUBE)
            surfCubemapwrite(out[11 - i], s, x, y, layer, mode);
        else if (writes)
            surfCubemapLayeredwrite(out[11 - i], s, x, y, layer, mode);
        else
            out[i] = shape == ROWS     ? surf1DLayeredread<T>(s, x, layer, mode)
                     : shape == PLANES ? surf2DLayeredread<T>(s, x, y, layer, mode)
                     : shape == CUBE   ? surfCubemapread<T>(s, x, y, layer, mode)
                                       : surfCubemapLayeredread<T>(s, x, y, layer, mode);
    }
}

template <class T>
__global__ void touch(T *out, cudaSurfaceObject_t s, int shape, cudaSurfaceBoundaryMode mode,
                      bool writes)
{
    int count = mode == cudaBoundaryModeTrap ? 0 : 1;
    for (int i = 0; i < 12; i++) {
        int x = (i * 5 % (WIDTH + 4 * count) - 2 * count) * (int)sizeof(T);
        int y = i * 2 % (HEIGHT + 2 * count) - count, z = i % (DEPTH + 2 * count) - count;
        if (writes && shape == ONE)
            surf1Dwrite(out[11 - i], s, x, mode);
        else if (writes && shape == TWO)
            surf2Dwrite(out[11 - i], s, x, y, mode);
        else if (writes)
            surf3Dwrite(out[11 - i], s, x, y, z, mode);
        else
            out[i] = shape == ONE   ? surf1Dread<T>(s, x, mode)
                     : shape == TWO ? surf2Dread<T>(s, x, y, mode)
                                    : surf3Dread<T>(s, x, y, z, mode);
    }
}

static unsigned next(unsigned *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

static cudaChannelFormatDesc format_of(int kind, int bits, int channels)
{
    return cudaCreateChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                 channels > 2 ? bits : 0, (cudaChannelFormatKind)kind);
}

static int bytes_of(cudaChannelFormatDesc format)
{
    return (format.x + format.y + format.z + format.w) / 8;
}

static void *texels_of(cudaChannelFormatDesc format)
{
    static float texels[4 * STORED];
    unsigned state = 1;
    for (int i = 0; i < 4 * STORED; i++) {
        unsigned bits = next(&state) << 8 ^ next(&state);
        if (format.f == cudaChannelFormatKindFloat && format.x == 32)
            texels[i] = (float)(bits % 2001) / 1000 - 1;
        else
            ((unsigned *)texels)[i] =
                format.f == cudaChannelFormatKindFloat ? (bits & 0x8fff8fff) | 0x30003000 : bits;
    }
    return texels;
}

static cudaMemcpy3DParms copy_of(int shape, void *host, cudaChannelFormatDesc format, bool is_up)
{
    cudaMemcpy3DParms copy = {};
    (is_up ? copy.srcPtr : copy.dstPtr) =
        cudaPitchedPtr{host, (size_t)WIDTH * bytes_of(format), WIDTH, HEIGHT};
    const size_t depths[] = {1, 1, 1, DEPTH, 1, DEPTH, DEPTH, FACES, FACES * CUBE_COUNT};
    copy.extent = {size_t(shape >= CUBE ? HEIGHT : WIDTH),
                   shape == ONE || shape == ROWS ? 1U : HEIGHT, depths[shape]};
    copy.kind = is_up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    return copy;
}

static cudaResourceDesc resource_of(int shape, cudaChannelFormatDesc format)
{
    cudaResourceDesc resource = {};
    size_t row = WIDTH * bytes_of(format), pitch;
    void *texels = texels_of(format), *memory;
    if (shape == FETCH) {
        cudaMalloc(&memory, row);
        cudaMemcpy(memory, texels, row, cudaMemcpyHostToDevice);
        resource.resType = cudaResourceTypeLinear;
        resource.res.linear = {memory, format, row};
    } else if (shape == PITCHED) {
        cudaMallocPitch(&memory, &pitch, row, HEIGHT);
        cudaMemcpy2D(memory, pitch, texels, row, row, HEIGHT, cudaMemcpyHostToDevice);
        resource.resType = cudaResourceTypePitch2D;
        resource.res.pitch2D = {memory, format, WIDTH, HEIGHT, pitch};
    } else if (shape >= THREE) {
        cudaMemcpy3DParms copy = copy_of(shape, texels, format, true);
        cudaExtent extent = copy.extent;
        extent.height = shape == ROWS ? 0 : extent.height;
        cudaMalloc3DArray(&copy.dstArray, &format, extent,
                          cudaArraySurfaceLoadStore | (shape >= CUBE ? cudaArrayCubemap : 0) |
                              (shape == THREE || shape == CUBE ? 0 : cudaArrayLayered));
        cudaMemcpy3D(&copy);
        resource.res.array.array = copy.dstArray;
    } else {
        cudaArray_t *array = &resource.res.array.array;
        cudaMallocArray(array, &format, WIDTH, shape == ONE ? 0 : HEIGHT,
                        cudaArraySurfaceLoadStore);
        cudaMemcpy2DToArray(*array, 0, 0, texels, row, row, shape == ONE ? 1 : HEIGHT,
                            cudaMemcpyHostToDevice);
    }
    return resource;
}

static void release(cudaResourceDesc resource)
{
    if (resource.resType == cudaResourceTypeArray)
        cudaFreeArray(resource.res.array.array);
    else
        cudaFree(resource.res.linear.devPtr);
}

/* The first point at a cube's corners, the middles of its edges and faces, and nowhere. Of the
 * rest, half point near an edge. */
static void choose_direction(float *direction, int i, unsigned *state)
{
    for (int axis = 0, digits = i; axis < 3; axis++, digits /= 3) {
        float share = (float)next(state) / (1 << 23) - 1;
        float near_edge = (share < 0 ? -3 : 3) + share / 2;
        direction[axis] = i < TIES                 ? digits % 3 - 1
                          : i % 2 && axis != i % 3 ? near_edge
                                                   : 3 * share;
    }
}

/* Half of the places lie inside. Some are on the edges and centres of texels. */
static void choose_places(int shape, int samples, bool is_normalized)
{
    static float places[MOST][4];
    const int layers[] = {0, 1, 2, 0, 1, DEPTH, -1, 1, 1 << 16, 0, -(1 << 16)};
    const int extents[] = {WIDTH, HEIGHT, DEPTH};
    unsigned state = 7;
    for (int i = 0; i < samples; i++) {
        for (int axis = 0; axis < 3; axis++) {
            float share = (float)next(&state) / (1 << 24);
            float place = (i % 2 ? share * 4 - 1.5f : share) * extents[axis];
            place = i % 5 == 4 ? (int)(2 * place) / 2.0f : place;
            places[i][axis] = is_normalized ? place / extents[axis] : place;
        }
        if (shape >= CUBE)
            choose_direction(places[i], i, &state);
        places[i][3] = layers[i % 11];
    }
    cudaMemcpy(d_places, places, samples * sizeof(float4), cudaMemcpyHostToDevice);
}

static void texture_form(int shape, int kind, int bits, int channels, cudaTextureDesc modes)
{
    static unsigned out[MOST][4];
    cudaResourceDesc resource = resource_of(shape, format_of(kind, bits, channels));
    cudaTextureObject_t texture;
    printf("%s %s%dx%d %s %s%s%s:", shapes[shape], kinds[kind], bits, channels,
           modes.filterMode ? "filtered" : "point", addresses[modes.addressMode[0]],
           modes.normalizedCoords ? " normalized" : "", modes.readMode ? " as-float" : "");
    cudaError_t status = cudaCreateTextureObject(&texture, &resource, &modes, NULL);
    bool is_float = kind == cudaChannelFormatKindFloat || modes.readMode;
    int samples = ::samples + (shape >= CUBE ? TIES : 0);
    choose_places(shape, samples, modes.normalizedCoords);
    if (is_float && shape >= ROWS)
        sample_layers<<<1, samples>>>((float4 *)d_out, texture, d_places, shape);
    else if (shape >= ROWS)
        sample_layers<<<1, samples>>>(d_out, texture, d_places, shape);
    else if (is_float)
        sample<<<1, samples>>>((float4 *)d_out, texture, d_places, shape);
    else
        sample<<<1, samples>>>(d_out, texture, d_places, shape);
    cudaMemcpy(out, d_out, samples * sizeof(uint4), cudaMemcpyDeviceToHost);
    for (int i = 0; i < samples && !status; i++) {
        unsigned *value = &out[i][channels > 1 ? i % 4 : 0];
        is_float ? printf(" %.9g", *(float *)value) : printf(" %d", *value);
    }
    printf("\n");
    cudaDestroyTextureObject(texture);
    release(resource);
}

static cudaTextureDesc modes_of(int filter, int address, int normalized, int as_float)
{
    cudaTextureDesc modes = {};
    for (int axis = 0; axis < 3; axis++)
        modes.addressMode[axis] = (cudaTextureAddressMode)address;
    modes.filterMode = (cudaTextureFilterMode)filter;
    modes.normalizedCoords = normalized;
    modes.readMode = (cudaTextureReadMode)as_float;
    return modes;
}

static unsigned digest(const void *bytes, size_t count)
{
    unsigned sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = sum * 31 + ((const unsigned char *)bytes)[i];
    return sum;
}

template <class T, bool IS_LAYERED = false>
static void surface_forms(int bits, int channels)
{
    static const char *const modes[] = {"zero", "clamp", "trap"};
    cudaChannelFormatDesc format = format_of(cudaChannelFormatKindUnsigned, bits, channels);
    for (int form = 0; form < (IS_LAYERED ? 12 : 9); form++) {
        int shape = (IS_LAYERED ? ROWS : ONE) + form / 3;
        cudaSurfaceBoundaryMode mode = (cudaSurfaceBoundaryMode)(form % 3);
        cudaResourceDesc resource = resource_of(shape, format);
        cudaSurfaceObject_t surface;
        cudaCreateSurfaceObject(&surface, &resource);
        for (int writes = 0; writes < 2; writes++) {
            if constexpr (IS_LAYERED)
                touch_layers<<<1, 1>>>((T *)d_out, surface, shape, mode, writes);
            else
                touch<<<1, 1>>>((T *)d_out, surface, shape, mode, writes);
        }
        T read[12], after[IS_LAYERED ? (int)STORED : (int)TEXELS] = {};
        cudaMemcpy(read, d_out, sizeof read, cudaMemcpyDeviceToHost);
        cudaMemcpy3DParms copy = copy_of(shape, after, format, false);
        copy.srcArray = resource.res.array.array;
        cudaMemcpy3D(&copy);
        printf("surface %s u%dx%d %s: %u %u\n", shapes[shape], bits, channels, modes[mode],
               digest(read, sizeof read), digest(after, sizeof after));
        cudaDestroySurfaceObject(surface);
        release(resource);
    }
}

static void layered_forms()
{
    const int real = cudaChannelFormatKindFloat, clamp = cudaAddressModeClamp;
    for (int shape = ROWS; shape <= CUBES; shape++) {
        for (int form = 0; form < 16; form += shape == CUBES ? 3 : 1)
            texture_form(shape, real, 32, 1, modes_of(form / 8, form % 4, form / 4 % 2, 0));
        texture_form(shape, cudaChannelFormatKindSigned, 16, 2, modes_of(0, clamp, 1, 0));
        texture_form(shape, cudaChannelFormatKindUnsigned, 8, 4, modes_of(1, clamp, 1, 1));
    }
    surface_forms<unsigned, true>(32, 1);
}

/* The statuses of allocations whose extents may not fit their flags. */
static void layered_extents()
{
    const cudaExtent extents[] = {{4, 0, 0}, {4, 4, 0}, {4, 0, 6},  {4, 4, 1},
                                  {4, 4, 6}, {4, 5, 6}, {4, 4, 12}, {4, 4, 13}};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    for (int flags : {cudaArrayLayered, cudaArrayCubemap, cudaArrayLayered | cudaArrayCubemap}) {
        printf("extents with flags %d:", flags);
        for (cudaExtent extent : extents) {
            cudaArray_t array = NULL;
            printf(" %d", cudaMalloc3DArray(&array, &format, extent, flags));
            cudaFreeArray(array);
        }
        printf("\n");
    }
}

int main(int count, char **arguments)
{
    samples = count > 1 ? atoi(arguments[1]) : samples;
    cudaMalloc(&d_places, MOST * sizeof(float4));
    cudaMalloc(&d_out, MOST * sizeof(uint4));
    const int real = cudaChannelFormatKindFloat;
    const int border = cudaAddressModeBorder, clamp = cudaAddressModeClamp;
    for (int shape = ONE; shape <= PITCHED; shape++)
        for (int form = 0; form < 16; form++)
            texture_form(shape, real, 32, 1, modes_of(form / 8, form % 4, form / 4 % 2, 0));
    for (int kind = 0; kind <= real; kind++) {
        for (int bits = kind == real ? 16 : 8; bits <= 32; bits *= 2) {
            for (int channels = 1; channels <= 4; channels *= 2) {
                bool scales = kind != real && bits < 32;
                texture_form(FETCH, kind, bits, channels, modes_of(0, clamp, 0, 0));
                texture_form(TWO, kind, bits, channels, modes_of(kind == real, border, 0, 0));
                for (int filter = 0; scales && filter < 2; filter++)
                    texture_form(ONE + channels / 2, kind, bits, channels,
                                 modes_of(filter, clamp, 0, 1));
            }
        }
    }
    cudaTextureDesc mixed = modes_of(1, border, 1, 0);
    mixed.addressMode[1] = cudaAddressModeWrap;
    mixed.addressMode[2] = cudaAddressModeMirror;
    mixed.borderColor[0] = 0.25f;
    mixed.borderColor[1] = -3;
    texture_form(THREE, real, 32, 2, mixed);
    surface_forms<unsigned char>(8, 1);
    surface_forms<unsigned short>(16, 1);
    surface_forms<unsigned>(32, 1);
    surface_forms<uchar4>(8, 4);
    surface_forms<uint2>(32, 2);
    surface_forms<uint4>(32, 4);
    layered_forms();
    layered_extents();
    cudaFree(d_places);
    cudaFree(d_out);
    return cudaDeviceSynchronize();
}
