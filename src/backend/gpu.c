#include "backend/gpu.h"

#include "backend/driver.h"
#include "backend/link.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    CUevent start, stop;
} Timer;

typedef struct {
    Backend backend;
    const Driver *cu;
    Timer timer, launch_timer;
    uint64_t stack_bytes;
    bool may_be_busy;
    CUresult lost_to; /* the fault that ended the context, or CUDA_SUCCESS */
} Gpu;

/* The driver sets this much aside for every thread that the GPU can hold. */
enum { RECURSION_STACK_BYTES = 16 * 1024 };

static Gpu *gpu_of(Backend *backend)
{
    return (Gpu *)backend;
}

/* After one of these, every call in the process fails, making a new context included. */
static bool ends_context(CUresult result)
{
    bool is_kernel_fault =
        result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED;
    return is_kernel_fault || result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_ASSERT ||
           result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ECC_UNCORRECTABLE;
}

static bool check(Gpu *gpu, CUresult result, const char *doing, Error *err)
{
    if (result == CUDA_SUCCESS)
        return true;
    if (!gpu->lost_to && ends_context(result))
        gpu->lost_to = result;
    if (gpu->lost_to)
        return fail(err, ERROR_DEVICE,
                    "the GPU context is gone, and with it every array and kernel: an unguarded "
                    "launch faulted (%s). Lua's own values are intact. Only a new process can use "
                    "the GPU again: type `restart` at the prompt",
                    driver_error_text(gpu->cu, gpu->lost_to));
    ErrorKind kind = result == CUDA_ERROR_OUT_OF_MEMORY ? ERROR_OUT_OF_MEMORY : ERROR_DEVICE;
    return fail(err, kind, "the GPU cannot %s: %s", doing, driver_error_text(gpu->cu, result));
}

/* Spins at first, since most kernels are short, and then leaves the core to others. */
static void pause_since(double started)
{
    if (clock_seconds() - started > 0.02)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

/* The driver's own waits cannot be interrupted, so everything that might wait comes here first. */
static bool synchronise(Backend *backend, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    if (!gpu->may_be_busy)
        return check(gpu, gpu->lost_to, "go on", err);
    double started = clock_seconds();
    while (gpu->cu->StreamQuery(NULL) == CUDA_ERROR_NOT_READY) {
        if (interrupt_requested())
            return fail(err, ERROR_INTERRUPTED,
                        "interrupted; an unguarded launch is still running, and only `restart` or "
                        "leaving gridsh can stop it");
        pause_since(started);
    }
    gpu->may_be_busy = false;
    /* This also prints what kernels have printed. */
    return check(gpu, gpu->cu->CtxSynchronize(), "finish its work", err);
}

/* The context goes with the process; releasing it first would only be slower. */
static void close_gpu(Backend *backend)
{
    synchronise(backend, &(Error){0});
    free(backend);
}

static bool alloc(Backend *backend, uint64_t bytes, DevPtr *out, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    CUdeviceptr address;
    if (!check(gpu, gpu->cu->MemAlloc(&address, bytes), "allocate memory", err))
        return false;
    *out = address;
    return true;
}

static void release(Backend *backend, DevPtr address)
{
    if (address && synchronise(backend, &(Error){0}))
        gpu_of(backend)->cu->MemFree(address);
}

static bool free_bytes(Backend *backend, uint64_t *out, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    size_t available, total;
    if (!check(gpu, gpu->cu->MemGetInfo(&available, &total), "measure its memory", err))
        return false;
    *out = available;
    return true;
}

static CUresult copy_run(const Driver *cu, Direction direction, uint64_t to, uint64_t from,
                         size_t bytes)
{
    if (direction == TO_DEVICE)
        return cu->MemcpyHtoD(to, (const void *)(uintptr_t)from, bytes);
    if (direction == TO_HOST)
        return cu->MemcpyDtoH((void *)(uintptr_t)to, from, bytes);
    return cu->MemcpyDtoD(to, from, bytes);
}

static CUresult copy_rows(const Driver *cu, Direction direction, const Transfer *t)
{
    if (t->rows == 1 || (t->to_pitch == t->row_bytes && t->from_pitch == t->row_bytes))
        return copy_run(cu, direction, t->to, t->from, t->rows * t->row_bytes);
    if (t->to_pitch > INT32_MAX ||
        t->from_pitch > INT32_MAX) { /* past the driver's largest pitch */
        CUresult result = CUDA_SUCCESS;
        for (uint64_t row = 0; row < t->rows && result == CUDA_SUCCESS; row++)
            result = copy_run(cu, direction, t->to + row * t->to_pitch,
                              t->from + row * t->from_pitch, t->row_bytes);
        return result;
    }
    return cu->Memcpy2DUnaligned(&(CUDA_MEMCPY2D){
        .srcMemoryType = direction == TO_DEVICE ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = (const void *)(uintptr_t)t->from,
        .srcDevice = t->from,
        .srcPitch = t->from_pitch,
        .dstMemoryType = direction == TO_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstHost = (void *)(uintptr_t)t->to,
        .dstDevice = t->to,
        .dstPitch = t->to_pitch,
        .WidthInBytes = t->row_bytes,
        .Height = t->rows,
    });
}

static bool transfer(Backend *backend, Direction direction, const Transfer *t, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    if (direction != WITHIN_DEVICE && !synchronise(backend, err))
        return false;
    gpu->may_be_busy |= direction != TO_HOST;
    return check(gpu, copy_rows(gpu->cu, direction, t), "copy memory", err);
}

static bool fill(Backend *backend, DevPtr address, uint8_t byte, uint64_t bytes, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    gpu->may_be_busy = true;
    return check(gpu, gpu->cu->MemsetD8(address, byte, bytes), "fill memory", err);
}

static bool map(Backend *backend, size_t bytes, void **host, DevPtr *device, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    CUdeviceptr address;
    if (!check(gpu, gpu->cu->MemHostAlloc(host, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "pin memory",
               err) ||
        !check(gpu, gpu->cu->MemHostGetDevicePointer(&address, *host, 0), "map memory", err))
        return false;
    *device = address;
    return true;
}

/* A driver refuses PTX from a newer NVRTC for its version line alone, though such PTX seldom uses
 * anything new. PTX N.0 came with CUDA N+4.0, and its minor version lags CUDA's by one at most. */
static void claim_older_version(Text *ptx, int driver_version)
{
    int major = driver_version / 1000 - 4, minor = driver_version % 1000 / 10;
    char *line = strstr(ptx->chars, ".version ");
    if (!line || major > 9 || strcspn(line, "\n") < strlen(".version 9.0"))
        return;
    char *number = line + strlen(".version ");
    number[0] = (char)('0' + major);
    number[2] = (char)('0' + (minor > 0 ? minor - 1 : 0));
}

static CUresult load_text(const Driver *cu, const char *ptx, CUmodule *module, char *log,
                          size_t size)
{
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(uintptr_t)size};
    log[0] = '\0';
    if (link_is_needed(ptx))
        return link_and_load(cu, ptx, module, log, size);
    return cu->ModuleLoadDataEx(module, ptx, COUNT_OF(options), options, values);
}

static bool load(Backend *backend, const char *ptx, void **module, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    char log[sizeof err->text];
    CUmodule loaded;
    if (!synchronise(backend, err))
        return false;
    CUresult result = load_text(gpu->cu, ptx, &loaded, log, sizeof log);
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        Text older = {0};
        text_add(&older, ptx);
        claim_older_version(&older, gpu->cu->version);
        result = load_text(gpu->cu, older.chars, &loaded, log, sizeof log);
        text_free(&older);
    }
    if (result != CUDA_SUCCESS && log[0])
        return fail(err, ERROR_COMPILE, "the driver refuses the PTX: %s", log);
    if (!check(gpu, result, "load the kernel", err))
        return false;
    *module = loaded;
    return true;
}

static void unload(Backend *backend, void *module)
{
    if (module && synchronise(backend, &(Error){0}))
        gpu_of(backend)->cu->ModuleUnload(module);
}

static bool find_kernel(Backend *backend, void *module, const char *name, DeviceKernel *out,
                        Error *err)
{
    Gpu *gpu = gpu_of(backend);
    CUfunction function;
    DeviceKernel kernel = {0};
    const struct {
        CUfunction_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &kernel.max_threads},
        {CU_FUNC_ATTRIBUTE_NUM_REGS, &kernel.registers},
        {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &kernel.local_bytes},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &kernel.static_shared_bytes},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &kernel.dynamic_shared_granted},
    };
    CUresult result = gpu->cu->ModuleGetFunction(&function, module, name);
    for (size_t i = 0; i < COUNT_OF(wanted) && result == CUDA_SUCCESS; i++)
        result = gpu->cu->FuncGetAttribute(wanted[i].value, wanted[i].attribute, function);
    if (!check(gpu, result, "find the kernel", err))
        return false;
    kernel.handle = function;
    *out = kernel;
    return true;
}

static bool find_variable(Backend *backend, void *module, const char *name, DevPtr *out, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    CUdeviceptr address;
    if (!check(gpu, gpu->cu->ModuleGetGlobal(&address, NULL, module, name), "find a variable", err))
        return false;
    *out = address;
    return true;
}

/* More than 48 KiB has to be asked for. */
static bool grant_shared(Gpu *gpu, DeviceKernel *kernel, uint64_t bytes, Error *err)
{
    if (bytes <= (uint64_t)kernel->dynamic_shared_granted)
        return true;
    CUresult result = gpu->cu->FuncSetAttribute(
        kernel->handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes);
    if (result == CUDA_SUCCESS)
        kernel->dynamic_shared_granted = (int)bytes;
    return check(gpu, result, "grant that much shared memory", err);
}

static bool occupancy(Backend *backend, DeviceKernel *kernel, int threads, uint64_t shared_bytes,
                      int *out, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    if (!grant_shared(gpu, kernel, shared_bytes, err))
        return false;
    CUresult result = gpu->cu->OccupancyMaxActiveBlocksPerMultiprocessor(out, kernel->handle,
                                                                         threads, shared_bytes);
    return check(gpu, result, "work out the occupancy", err);
}

/* A kernel that has been told to stop is given this long to notice. */
#define GRACE_SECONDS 5.0

static bool supervise(Gpu *gpu, const Launch *request, Error *err)
{
    double started = clock_seconds(), stopped = 0;
    while (gpu->cu->StreamQuery(NULL) == CUDA_ERROR_NOT_READY) {
        if (stopped == 0 && !backend_launch_may_go_on(request, err)) {
            atomic_store(request->stop, 1);
            stopped = clock_seconds();
        }
        if (stopped > 0 && clock_seconds() - stopped > GRACE_SECONDS)
            return fail(err, ERROR_DEVICE,
                        "the kernel does not stop; only `restart` or leaving "
                        "gridsh can end it");
        pause_since(started);
    }
    return synchronise(&gpu->backend, err) && stopped == 0;
}

static bool grant_stack(Gpu *gpu, uint64_t bytes, Error *err)
{
    if (bytes <= gpu->stack_bytes)
        return true;
    if (!check(gpu, gpu->cu->CtxSetLimit(CU_LIMIT_STACK_SIZE, bytes), "make room for recursion",
               err))
        return false;
    gpu->stack_bytes = bytes;
    return true;
}

static bool start_kernel(Gpu *gpu, const Launch *request, Error *err)
{
    const Geometry *g = &request->geometry;
    size_t param_bytes = request->param_bytes;
    void *params[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)request->params,
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &param_bytes, CU_LAUNCH_PARAM_END};
    gpu->may_be_busy = true;
    CUresult result = gpu->cu->LaunchKernel(
        request->kernel->handle, (unsigned)g->grid[0], (unsigned)g->grid[1], (unsigned)g->grid[2],
        (unsigned)g->block[0], (unsigned)g->block[1], (unsigned)g->block[2],
        (unsigned)g->shared_bytes, NULL, NULL, param_bytes ? params : NULL);
    return check(gpu, result, "launch the kernel", err);
}

static bool record(Gpu *gpu, CUevent event, Error *err)
{
    gpu->may_be_busy = true;
    return check(gpu, gpu->cu->EventRecord(event, NULL), "set a timer", err);
}

static bool read_timer(Gpu *gpu, const Timer *timer, double *milliseconds, Error *err)
{
    float elapsed;
    if (!check(gpu, gpu->cu->EventElapsedTime(&elapsed, timer->start, timer->stop), "read a timer",
               err))
        return false;
    *milliseconds = elapsed;
    return true;
}

static bool launch(Backend *backend, const Launch *request, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    if (!grant_shared(gpu, request->kernel, request->geometry.shared_bytes, err) ||
        !grant_stack(gpu, request->stack_bytes, err))
        return false;
    if (!request->stop)
        return start_kernel(gpu, request, err);
    const Timer *timer = &gpu->launch_timer;
    return record(gpu, timer->start, err) && start_kernel(gpu, request, err) &&
           record(gpu, timer->stop, err) && supervise(gpu, request, err) &&
           (!request->milliseconds || read_timer(gpu, timer, request->milliseconds, err));
}

static bool start_timer(Backend *backend, Error *err)
{
    return record(gpu_of(backend), gpu_of(backend)->timer.start, err);
}

static bool stop_timer(Backend *backend, double *milliseconds, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    return record(gpu, gpu->timer.stop, err) && synchronise(backend, err) &&
           read_timer(gpu, &gpu->timer, milliseconds, err);
}

int gpu_count(Error *err)
{
    const Driver *cu = driver_open(err);
    return cu ? cu->device_count : 0;
}

bool gpu_describe(int index, DeviceInfo *out, Error *err)
{
    const Driver *cu = driver_open(err);
    if (!cu)
        return false;
    if (index >= cu->device_count)
        return fail(err, ERROR_DEVICE, "the last GPU here is number %d", cu->device_count - 1);

    DeviceInfo info = {.index = index};
    int major = 0, minor = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info.multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info.max_threads},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &info.max_block[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &info.max_block[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &info.max_block[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &info.max_grid[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &info.max_grid[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &info.max_grid[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &info.max_shared_bytes},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &info.threads_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &info.cache_bytes},
        {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, &info.pitch_alignment},
    };
    CUdevice device;
    size_t memory = 0;
    CUresult result = cu->DeviceGet(&device, index);
    for (size_t i = 0; i < COUNT_OF(wanted) && result == CUDA_SUCCESS; i++)
        result = cu->DeviceGetAttribute(wanted[i].value, wanted[i].attribute, device);
    if (result == CUDA_SUCCESS)
        result = cu->DeviceGetName(info.name, sizeof info.name, device);
    if (result == CUDA_SUCCESS)
        result = cu->DeviceTotalMem(&memory, device);
    info.stack_bytes = RECURSION_STACK_BYTES;
    info.capability = 10 * major + minor;
    info.memory_bytes = memory;
    *out = info;
    return check(&(Gpu){.cu = cu}, result, "describe itself", err);
}

static CUresult start_context(Gpu *gpu)
{
    CUdevice device;
    CUcontext context;
    CUresult result = gpu->cu->DeviceGet(&device, gpu->backend.info.index);
    if (result == CUDA_SUCCESS)
        result = gpu->cu->DevicePrimaryCtxRetain(&context, device);
    if (result == CUDA_SUCCESS)
        result = gpu->cu->CtxSetCurrent(context);
    CUevent *events[] = {&gpu->timer.start, &gpu->timer.stop, &gpu->launch_timer.start,
                         &gpu->launch_timer.stop};
    for (size_t i = 0; i < COUNT_OF(events) && result == CUDA_SUCCESS; i++)
        result = gpu->cu->EventCreate(events[i], CU_EVENT_DEFAULT);
    return result;
}

Backend *gpu_open(int index, Error *err)
{
    DeviceInfo info;
    if (!gpu_describe(index, &info, err))
        return NULL;
    Gpu *gpu = memory_new(1, sizeof *gpu);
    gpu->cu = driver_open(err);
    gpu->backend = (Backend){
        .info = info,
        .close = close_gpu,
        .alloc = alloc,
        .release = release,
        .free_bytes = free_bytes,
        .transfer = transfer,
        .fill = fill,
        .map = map,
        .load = load,
        .unload = unload,
        .find_kernel = find_kernel,
        .find_variable = find_variable,
        .occupancy = occupancy,
        .launch = launch,
        .sync = synchronise,
        .start_timer = start_timer,
        .stop_timer = stop_timer,
    };
    if (check(gpu, start_context(gpu), "start", err))
        return &gpu->backend;
    free(gpu);
    return NULL;
}
