/* libcuda.c: a stand-in for libcuda.so.1, so that the GPU back end and its failures can be
 * tested anywhere. Kernels run on gridsh's own emulator, in a thread, so launches return at once.
 * It is built against cuda.h, which holds it to the real signatures. Settings:
 *
 *   FAKE_VERSION      of CUDA, such as 12020; by default that of cuda.h
 *   FAKE_PTX_VERSION  the newest that it takes, such as 82; by default any
 *   FAKE_GPUS         how many; 1
 *   FAKE_NAME         of each; "Fake GPU 0" and so on
 *   FAKE_SMS          its multiprocessors; 2
 *   FAKE_KHZ          its clock; 0, as are FAKE_MEMORY_KHZ and FAKE_BUS_BITS, for its memory
 *   FAKE_CAPABILITY   such as 75; 80
 *   FAKE_OTHER_WMMA   if 1, `wmma.load` and `wmma.store` take `.row` for `.col`, as if fragments
 *                     had other layouts; 0
 *   FAKE_LIMITS       a multiprocessor's threads and blocks, then in KiB its shared memory, the
 *                     most for a block, and the reserve for each; "2048 32 164 163 1"
 *   FAKE_REGISTERS    that every kernel has; 32
 *   FAKE_WATCHDOG     milliseconds: a launch that takes longer ends the context; none
 *   FAKE_RESET        the result that the watchdog leaves; 702
 *   FAKE_SLOW         "cuModuleLoadDataEx PATH": that function, or cuModuleGetFunction, does not
 *                     return while there is a file of that name
 *   FAKE_MIB          of memory; 1024
 *   FAKE_FAIL         "cuInit 803": that function gives that result
 *   FAKE_FAULT        the result that a kernel's fault leaves; 700
 *   FAKE_HANG         a path: a launch does not end while there is a file of that name
 *   FAKE_KEEP         a folder, in which the PTX that it takes is saved as 1.ptx, 2.ptx and so on
 */
#include "base/clock.h"
#include "base/memory.h"
#include "device/emulator/emulator.h"

#include <cuda.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* gridsh asks for the version that every CUDA 12 driver has. */
#undef cuEventElapsedTime

enum {
    MOST_PARAM_BYTES = 32 * 1024,
    MOST_ALLOCATIONS = 4096,
    MOST_MODULES = 1024,
    MOST_KERNELS = 64,
    REGISTERS = 65536
};

struct CUmod_st {
    void *loaded;
    DeviceKernel kernels[MOST_KERNELS];
    size_t kernel_count;
    atomic_int users; /* the slow calls that are at work on it */
    bool was_slow;
};

struct CUevent_st {
    double seconds;
};

static Backend *emulator;
static _Atomic CUresult lost_to;
static _Thread_local bool has_context;
/* The context owns them, so those that gridsh cannot unload are no leak. */
static struct CUmod_st modules[MOST_MODULES];

static struct {
    DevPtr address;
    size_t bytes;
} allocations[MOST_ALLOCATIONS];
static size_t used_bytes;
static DevPtr mapped_address;

static struct {
    pthread_t thread;
    bool is_started;
    atomic_bool is_done;
    bool has_faulted, was_reset;
    double ended;
    CUevent next_event; /* recorded behind it */
    Launch launch;
    char params[MOST_PARAM_BYTES];
} job;

static int setting(const char *name, int otherwise)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

static size_t total_bytes(void)
{
    return (size_t)setting("FAKE_MIB", 1024) << 20;
}

/* What follows the function's name in a setting; NULL if the setting names another. */
static const char *wish_for(const char *function, const char *name)
{
    const char *wish = getenv(name);
    size_t length = wish ? strcspn(wish, " ") : 0;
    bool is_named =
        length && strcspn(function, "_") == length && strncmp(wish, function, length) == 0;
    return is_named ? wish + length + 1 : NULL;
}

static CUresult forced_result(const char *function)
{
    const char *wish = wish_for(function, "FAKE_FAIL");
    return wish ? (CUresult)strtol(wish, NULL, 10) : lost_to;
}

/* It comes after the function's work, so that the emulator is never used by two threads. */
static CUresult linger(const char *function, CUmodule module)
{
    const char *path = wish_for(function, "FAKE_SLOW");
    if (!path || access(path, F_OK) != 0)
        return CUDA_SUCCESS;
    module->was_slow = true;
    module->users++;
    fprintf(stderr, "fake driver: assembling\n");
    while (access(path, F_OK) == 0)
        usleep(1000);
    module->users--;
    return CUDA_SUCCESS;
}

typedef enum { THREADS, BLOCKS, SHARED_KIB, BLOCK_SHARED_KIB, RESERVED_KIB } Limit;

static int limit_of(Limit wanted)
{
    char *rest = getenv("FAKE_LIMITS");
    rest = rest ? rest : (char[]){"2048 32 164 163 1"};
    long value = 0;
    for (Limit each = THREADS; each <= wanted; each++)
        value = strtol(rest, &rest, 10);
    return (int)value;
}

static bool is_hanging(void)
{
    const char *path = getenv("FAKE_HANG");
    return job.is_started && path && access(path, F_OK) == 0;
}

static void finish_job(void)
{
    if (!job.is_started)
        return;
    pthread_join(job.thread, NULL);
    job.is_started = false;
    if (job.next_event)
        job.next_event->seconds = job.ended;
    job.next_event = NULL;
    if (job.was_reset)
        lost_to = (CUresult)setting("FAKE_RESET", CUDA_ERROR_LAUNCH_TIMEOUT);
    else if (job.has_faulted)
        lost_to = (CUresult)setting("FAKE_FAULT", CUDA_ERROR_ILLEGAL_ADDRESS);
}

/* A real driver would wait here for ever, deaf to Ctrl-C. */
static CUresult after_waiting(const char *function)
{
    if (is_hanging()) {
        fprintf(stderr, "fake driver: %s would never return\n", function);
        abort();
    }
    if (!has_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    finish_job();
    return forced_result(function);
}

#define RETURN_IF_FAILED(call)   \
    do {                         \
        CUresult got = (call);   \
        if (got != CUDA_SUCCESS) \
            return got;          \
    } while (0)
#define ENTER() RETURN_IF_FAILED(forced_result(__func__))
#define ENTER_AND_WAIT() RETURN_IF_FAILED(after_waiting(__func__))
#define EMULATE(operation, ...)                                             \
    (emulator->operation(emulator, __VA_ARGS__, &(Error){0}) ? CUDA_SUCCESS \
                                                             : CUDA_ERROR_INVALID_VALUE)

/* A real driver takes itself apart at exit. */
static void shut_down(void)
{
    for (CUmodule module = modules; module < modules + MOST_MODULES; module++) {
        if (module->users) {
            fprintf(stderr, "fake driver: exit while a module is being assembled\n");
            abort();
        }
    }
}

CUresult cuInit(unsigned flags)
{
    ENTER();
    atexit(shut_down);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    return setting("FAKE_GPUS", 1) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER();
    *version = setting("FAKE_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : NULL;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER();
    *count = setting("FAKE_GPUS", 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER();
    *device = ordinal;
    return ordinal < setting("FAKE_GPUS", 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    ENTER();
    const char *given = getenv("FAKE_NAME");
    if (given)
        snprintf(name, (size_t)length, "%s", given);
    else
        snprintf(name, (size_t)length, "Fake GPU %d", device);
    return CUDA_SUCCESS;
}

static int attribute_value(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return setting("FAKE_CAPABILITY", 80) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return setting("FAKE_CAPABILITY", 80) % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return setting("FAKE_SMS", 2);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return setting("FAKE_KHZ", 0);
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return setting("FAKE_MEMORY_KHZ", 0);
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        return setting("FAKE_BUS_BITS", 0);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return limit_of(THREADS);
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
        return limit_of(BLOCKS);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return limit_of(SHARED_KIB) * 1024;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
        return limit_of(RESERVED_KIB) * 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
        return REGISTERS;
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
        return setting("FAKE_WATCHDOG", 0) > 0;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
        return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
        return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
        return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
        return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return limit_of(BLOCK_SHARED_KIB) * 1024;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return 64 * 1024;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
        return 512;
    default:
        return 0;
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER();
    (void)device;
    *value = attribute_value(attribute);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    ENTER();
    (void)device;
    *bytes = total_bytes();
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER();
    (void)device;
    emulator = emulator ? emulator : emulator_open();
    *context = (CUcontext)emulator;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER();
    has_context = context == (CUcontext)emulator;
    return has_context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER_AND_WAIT();
    if (limit == CU_LIMIT_STACK_SIZE)
        job.launch.stack_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return after_waiting(__func__);
}

CUresult cuStreamQuery(CUstream stream)
{
    (void)stream;
    if (is_hanging() || (job.is_started && !atomic_load(&job.is_done)))
        return CUDA_ERROR_NOT_READY;
    return after_waiting(__func__);
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    ENTER();
    *total = total_bytes();
    *available = *total - used_bytes;
    return CUDA_SUCCESS;
}

/* MOST_ALLOCATIONS if there is none. */
static size_t allocation_at(DevPtr address)
{
    size_t i = 0;
    while (i < MOST_ALLOCATIONS && allocations[i].address != address)
        i++;
    return i;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    ENTER_AND_WAIT();
    size_t i = allocation_at(0);
    if (i == MOST_ALLOCATIONS || bytes > total_bytes() - used_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    RETURN_IF_FAILED(EMULATE(alloc, bytes, &allocations[i].address));
    allocations[i].bytes = bytes;
    used_bytes += bytes;
    *address = allocations[i].address;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    ENTER_AND_WAIT();
    size_t i = allocation_at(address);
    if (i == MOST_ALLOCATIONS) {
        fprintf(stderr, "fake driver: cuMemFree of what is not allocated\n");
        abort();
    }
    emulator->release(emulator, address);
    allocations[i].address = 0;
    used_bytes -= allocations[i].bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned flags)
{
    ENTER_AND_WAIT();
    (void)flags;
    return EMULATE(map, bytes, host, &mapped_address);
}

/* Only for the latest of those. */
CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags)
{
    ENTER();
    (void)host;
    *address = mapped_address;
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUresult copy_run(Direction direction, uint64_t to, uint64_t from, size_t bytes)
{
    Transfer run = {to, bytes, from, bytes, bytes, 1};
    return EMULATE(transfer, direction, &run);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
    ENTER_AND_WAIT();
    return copy_run(TO_DEVICE, to, (uintptr_t)from, bytes);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes)
{
    ENTER_AND_WAIT();
    return copy_run(TO_HOST, (uintptr_t)to, from, bytes);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER_AND_WAIT();
    return copy_run(WITHIN_DEVICE, to, from, bytes);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *copy)
{
    ENTER_AND_WAIT();
    if (copy->WidthInBytes > copy->srcPitch || copy->WidthInBytes > copy->dstPitch)
        return CUDA_ERROR_INVALID_VALUE;
    Transfer rows = {copy->dstDevice, copy->dstPitch,     copy->srcDevice,
                     copy->srcPitch,  copy->WidthInBytes, copy->Height};
    Direction direction = WITHIN_DEVICE;
    if (copy->srcMemoryType == CU_MEMORYTYPE_HOST) {
        direction = TO_DEVICE;
        rows.from = (uintptr_t)copy->srcHost;
    } else if (copy->dstMemoryType == CU_MEMORYTYPE_HOST) {
        direction = TO_HOST;
        rows.to = (uintptr_t)copy->dstHost;
    }
    return EMULATE(transfer, direction, &rows);
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char byte, size_t count)
{
    ENTER_AND_WAIT();
    return EMULATE(fill, address, byte, count);
}

static int number_after(const char *ptx, const char *words)
{
    const char *place = strstr(ptx, words);
    return place ? (int)(10 * strtod(place + strlen(words), NULL) + 0.5) : 0;
}

static void keep(const char *ptx)
{
    static int count;
    const char *folder = getenv("FAKE_KEEP");
    if (!folder)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.ptx", folder, ++count);
    FILE *file = fopen(path, "w");
    if (!file || fputs(ptx, file) < 0 || fclose(file) != 0)
        abort();
}

static void *option_value(CUjit_option wanted, unsigned count, const CUjit_option *options,
                          void **values)
{
    for (unsigned i = 0; i < count; i++)
        if (options[i] == wanted)
            return values[i];
    return NULL;
}

static CUresult load_on_card(const char *ptx, void **loaded)
{
    char *text = strdup(ptx);
    for (char *at = text; setting("FAKE_OTHER_WMMA", 0) && (at = strstr(at, "wmma.")); at++) {
        char *order = strstr(at, ".row.");
        if (strncmp(at, "wmma.mma", 8) != 0 && order && order < at + strcspn(at, " \t"))
            order[1] = 'c', order[3] = 'l';
    }
    CUresult result = EMULATE(load, text, loaded);
    free(text);
    return result;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *ptx, unsigned count,
                            CUjit_option *options, void **values)
{
    char *log = option_value(CU_JIT_ERROR_LOG_BUFFER, count, options, values);
    size_t size =
        (uintptr_t)option_value(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, count, options, values);
    if (number_after(ptx, "\n.version ") > setting("FAKE_PTX_VERSION", INT_MAX)) {
        snprintf(log, size, "unsupported .version");
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    if (forced_result(__func__) != CUDA_SUCCESS)
        snprintf(log, size, "the assembler's log");
    ENTER_AND_WAIT();
    if (number_after(ptx, "\n.target sm_") > 10 * setting("FAKE_CAPABILITY", 80))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    keep(ptx);
    for (*module = modules; *module < modules + MOST_MODULES; ++*module) {
        if (!(*module)->loaded) {
            RETURN_IF_FAILED(load_on_card(ptx, &(*module)->loaded));
            return linger(__func__, *module);
        }
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER_AND_WAIT();
    if (module->users) {
        fprintf(stderr, "fake driver: cuModuleUnload of a module that is being assembled\n");
        abort();
    }
    if (module->was_slow)
        fprintf(stderr, "fake driver: the slow module is unloaded\n");
    emulator->unload(emulator, module->loaded);
    *module = (struct CUmod_st){0};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER_AND_WAIT();
    if (module->kernel_count == MOST_KERNELS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    DeviceKernel *kernel = &module->kernels[module->kernel_count++];
    *function = (CUfunction)kernel;
    RETURN_IF_FAILED(EMULATE(find_kernel, module->loaded, name, kernel));
    kernel->dynamic_shared_granted = MAX_STATIC_SHARED_BYTES - kernel->static_shared_bytes;
    return linger(__func__, module);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name)
{
    ENTER();
    if (bytes) /* the emulator does not tell */
        *bytes = 0;
    return EMULATE(find_variable, module->loaded, name, (DevPtr *)address);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER();
    const DeviceKernel *kernel = (DeviceKernel *)function;
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = kernel->max_threads,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = setting("FAKE_REGISTERS", 32),
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = kernel->static_shared_bytes,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = kernel->dynamic_shared_granted,
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER();
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        ((DeviceKernel *)function)->dynamic_shared_granted = value;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes)
{
    ENTER();
    int lanes = (threads + WARP_SIZE - 1) / WARP_SIZE * WARP_SIZE;
    int shared = (int)shared_bytes + ((DeviceKernel *)function)->static_shared_bytes +
                 limit_of(RESERVED_KIB) * 1024;
    const int room[] = {limit_of(THREADS) / lanes,
                        REGISTERS / (lanes * setting("FAKE_REGISTERS", 32)),
                        shared ? limit_of(SHARED_KIB) * 1024 / shared : INT_MAX};
    *blocks = limit_of(BLOCKS);
    for (size_t i = 0; i < COUNT_OF(room); i++)
        *blocks = room[i] < *blocks ? room[i] : *blocks;
    return CUDA_SUCCESS;
}

/* The emulator heeds Ctrl-C by itself, which is no fault of the kernel's. */
static void *run_job(void *unused)
{
    Error err;
    job.has_faulted =
        !emulator->launch(emulator, &job.launch, &err) && err.kind != ERROR_INTERRUPTED;
    job.was_reset = job.has_faulted && err.kind == ERROR_TIMEOUT;
    if (job.has_faulted)
        fprintf(stderr, "fake driver: %s\n", job.was_reset ? "the watchdog fired" : err.text);
    job.ended = clock_seconds();
    atomic_store(&job.is_done, true);
    return unused;
}

static CUresult start_kernel(CUfunction function, Geometry geometry, bool is_cooperative,
                             CUstream stream, void **params, void **extra)
{
    Launch *launch = &job.launch;
    launch->kernel = (DeviceKernel *)function;
    if (stream || params ||
        geometry.shared_bytes > (unsigned)launch->kernel->dynamic_shared_granted)
        return CUDA_ERROR_INVALID_VALUE;
    launch->geometry = geometry;
    launch->is_cooperative = is_cooperative;
    launch->params = job.params;
    launch->param_bytes = extra ? *(size_t *)extra[3] : 0;
    if (extra)
        memcpy(job.params, extra[1], launch->param_bytes);
    launch->timeout = setting("FAKE_WATCHDOG", 0) / 1e3;
    launch->started = clock_seconds();
    atomic_store(&job.is_done, false);
    job.is_started = pthread_create(&job.thread, NULL, run_job, NULL) == 0;
    return job.is_started ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **params, void **extra)
{
    ENTER_AND_WAIT();
    Geometry geometry = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    return start_kernel(function, geometry, false, stream, params, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **params,
                          void **extra)
{
    ENTER_AND_WAIT();
    Geometry geometry = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                         {config->blockDimX, config->blockDimY, config->blockDimZ},
                         config->sharedMemBytes};
    bool is_cooperative = config->numAttrs && config->attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    return start_kernel(function, geometry, is_cooperative, config->hStream, params, extra);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    static struct CUevent_st events[16];
    static size_t count;
    ENTER();
    if (flags || count == COUNT_OF(events))
        return CUDA_ERROR_INVALID_VALUE;
    *event = &events[count++];
    return CUDA_SUCCESS;
}

/* The first event behind a kernel is given its time when the kernel has ended. */
CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER();
    (void)stream;
    event->seconds = clock_seconds();
    if (job.is_started && !job.next_event)
        job.next_event = event;
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop)
{
    ENTER();
    *milliseconds = (float)(1e3 * (stop->seconds - start->seconds));
    return CUDA_SUCCESS;
}

/* The emulator has no nested launches, so there is nothing to link. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *link)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *options, void **values)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *options, void **values)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkComplete(CUlinkState link, void **cubin, size_t *size)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkDestroy(CUlinkState link)
{
    return CUDA_ERROR_INVALID_HANDLE;
}
