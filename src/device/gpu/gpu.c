#include "device/gpu/gpu.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "device/gpu/cublas.h"
#include "device/gpu/driver.h"
#include "device/gpu/loader.h"
#include "device/gpu/loss.h"
#include "device/gpu/printout.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    CUevent start, stop;
} Timer;

typedef struct {
    Backend backend;
    const Driver *cu;
    Loader loader;
    Timer timer, launch_timer;
    uint64_t stack_bytes;
    bool may_be_busy;
    bool may_print;    /* a module that calls printf has been loaded */
    bool is_abandoned; /* a wait was given up, so cleaning up must not start another */
    bool is_stuck;     /* a kernel ignored its stop word, so nothing at all may wait for it */
    /* Freed while a kernel was running, and so kept until the kernel can no longer use it. */
    VEC(DevPtr) memory_to_free;
    VEC(CUmodule) modules_to_unload;
    CUresult lost_to; /* the fault that ended the context, or CUDA_SUCCESS */
} Gpu;

/* CU_DEVICE_ATTRIBUTE_MAX_PITCH, which is the same on every GPU. */
enum { LARGEST_PITCH = INT32_MAX };
enum { MOST_WAITING_TO_BE_FREED = 256 };

static Gpu *gpu_of(Backend *backend)
{
    return (Gpu *)backend;
}

static bool check(Gpu *gpu, CUresult result, const char *doing, Error *err)
{
    if (result == CUDA_SUCCESS)
        return true;
    if (!gpu->lost_to && loss_follows(gpu->cu, result))
        gpu->lost_to = result;
    if (!gpu->lost_to)
        return loss_explain_survived(gpu->cu, result, doing, err);
    return loss_explain(gpu->cu, &gpu->backend.info, gpu->lost_to, err);
}

/* Spins at first, since most kernels are short, and then leaves the core to others. */
static void pause_since(double started)
{
    if (clock_seconds() - started > 0.02)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static bool is_running(const Gpu *gpu)
{
    return gpu->cu->StreamQuery(NULL) == CUDA_ERROR_NOT_READY;
}

static bool give_up_on_kernel(Gpu *gpu, Error *err)
{
    gpu->is_abandoned = gpu->is_stuck = true;
    return loss_explain_stuck(&gpu->backend.info, err);
}

static void clean_up(Gpu *gpu)
{
    VEC_FOR_EACH (address, &gpu->memory_to_free)
        gpu->cu->MemFree(*address);
    gpu->memory_to_free.count = 0;
    if (loader_collect(&gpu->loader))
        return;
    VEC_FOR_EACH (module, &gpu->modules_to_unload)
        gpu->cu->ModuleUnload(*module);
    gpu->modules_to_unload.count = 0;
}

/* The driver's own waits cannot be interrupted, so everything that might wait comes here first. */
static bool synchronise(Backend *backend, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    if (!gpu->may_be_busy)
        return check(gpu, gpu->lost_to, "go on", err);
    double started = clock_seconds();
    CUresult result;
    while ((result = gpu->cu->StreamQuery(NULL)) == CUDA_ERROR_NOT_READY) {
        if (gpu->is_stuck)
            return give_up_on_kernel(gpu, err);
        if (interrupt_requested()) {
            gpu->is_abandoned = true;
            return fail(err, ERROR_INTERRUPTED,
                        "interrupted; an unguarded launch is still running, and only `restart` or "
                        "leaving gridsh can stop it");
        }
        pause_since(started);
    }
    gpu->may_be_busy = gpu->is_abandoned = gpu->is_stuck = false;
    /* This prints what kernels have printed, or a failed assert. It costs two microseconds. */
    if (gpu->may_print || result != CUDA_SUCCESS)
        result = gpu->cu->CtxSynchronize();
    clean_up(gpu);
    return check(gpu, result, "finish its work", err);
}

/* Failures, Ctrl-C and what kernels print are all left to synchronise(). */
static bool await_flag(Backend *backend, const volatile uint64_t *flag, Error *err)
{
    double deadline = clock_seconds() + 0.001;
    while (!gpu_of(backend)->may_print && clock_seconds() < deadline) {
        if (*flag) {
            atomic_thread_fence(memory_order_acquire);
            return true;
        }
    }
    return synchronise(backend, err);
}

/* For Lua's collector and for exit, which must not hang on a kernel that the user has given up on.
 */
static void clean_up_unless_abandoned(Gpu *gpu)
{
    bool would_hang = gpu->is_abandoned && is_running(gpu);
    if (!would_hang && synchronise(&gpu->backend, &(Error){0}))
        clean_up(gpu);
}

/* Comes before a call that queues work. */
static bool take_work(Gpu *gpu, Error *err)
{
    if (gpu->is_stuck && !synchronise(&gpu->backend, err))
        return false;
    gpu->may_be_busy = true;
    return true;
}

/* The context goes with the process; releasing it first would only be slower. */
static void close_gpu(Backend *backend)
{
    Gpu *gpu = gpu_of(backend);
    clean_up_unless_abandoned(gpu);
    loader_close(&gpu->loader);
    free(gpu->memory_to_free.items);
    free(gpu->modules_to_unload.items);
    free(gpu);
}

static bool attribute(Backend *backend, int number, int *out)
{
    const Driver *cu = gpu_of(backend)->cu;
    CUdevice device;
    return cu->DeviceGet(&device, backend->info.index) == CUDA_SUCCESS &&
           cu->DeviceGetAttribute(out, (CUdevice_attribute)number, device) == CUDA_SUCCESS;
}

static bool alloc(Backend *backend, uint64_t bytes, DevPtr *out, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    CUdeviceptr address;
    if ((gpu->is_abandoned && !synchronise(backend, err)) ||
        !check(gpu, gpu->cu->MemAlloc(&address, bytes), "allocate memory", err))
        return false;
    *out = address;
    return true;
}

static void release(Backend *backend, DevPtr address)
{
    Gpu *gpu = gpu_of(backend);
    if (!address || gpu->lost_to)
        return;
    VEC_PUSH(&gpu->memory_to_free, address);
    clean_up_unless_abandoned(gpu);
}

static void release_soon(Backend *backend, DevPtr address)
{
    Gpu *gpu = gpu_of(backend);
    if (gpu->may_be_busy && gpu->memory_to_free.count < MOST_WAITING_TO_BE_FREED)
        VEC_PUSH(&gpu->memory_to_free, address);
    else
        release(backend, address);
}

static bool free_bytes(Backend *backend, uint64_t *out, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    size_t available, total;
    if (gpu->is_abandoned || gpu->memory_to_free.count)
        clean_up_unless_abandoned(gpu);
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
    if (t->to_pitch > LARGEST_PITCH || t->from_pitch > LARGEST_PITCH) {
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
    if (direction != TO_HOST && !take_work(gpu, err))
        return false;
    return check(gpu, copy_rows(gpu->cu, direction, t), "copy memory", err);
}

static bool fill(Backend *backend, DevPtr address, uint8_t byte, uint64_t bytes, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    return take_work(gpu, err) &&
           check(gpu, gpu->cu->MemsetD8(address, byte, bytes), "fill memory", err);
}

static bool map(Backend *backend, size_t bytes, void **host, DevPtr *device, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    CUdeviceptr address;
    void *pinned;
    if (!synchronise(backend, err) ||
        !check(gpu, gpu->cu->MemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "pin memory",
               err) ||
        !check(gpu, gpu->cu->MemHostGetDevicePointer(&address, pinned, 0), "map memory", err))
        return false;
    *host = pinned;
    *device = address;
    return true;
}

static bool load(Backend *backend, const char *ptx, void **module, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    LoadedPtx loaded;
    if (!synchronise(backend, err) || !loader_load(&gpu->loader, ptx, &loaded, err))
        return false;
    if (load_blames_ptx(&loaded) && !loss_follows(gpu->cu, loaded.result))
        return load_explain(gpu->cu, &loaded, err);
    if (!check(gpu, loaded.result, "load the kernel", err))
        return false;
    gpu->may_print |= strstr(ptx, "vprintf") != NULL;
    *module = loaded.module;
    return true;
}

static void unload(Backend *backend, void *module)
{
    Gpu *gpu = gpu_of(backend);
    if (!module || gpu->lost_to)
        return;
    VEC_PUSH(&gpu->modules_to_unload, module);
    clean_up_unless_abandoned(gpu);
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
    /* The driver loads a kernel only now, which may wait for the others. */
    CUresult result;
    if (!synchronise(backend, err) ||
        !loader_find(&gpu->loader, module, name, &function, &result, err))
        return false;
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
    while (is_running(gpu)) {
        if (stopped == 0 && !backend_launch_may_go_on(request, err)) {
            atomic_store(request->stop, 1);
            stopped = clock_seconds();
        }
        if (stopped > 0 && clock_seconds() - stopped > GRACE_SECONDS)
            return give_up_on_kernel(gpu, err);
        if (request->prints)
            printout_explain_wait(clock_seconds() - started);
        pause_since(started);
    }
    return synchronise(&gpu->backend, err) && stopped == 0;
}

static bool grant_stack(Gpu *gpu, uint64_t bytes, Error *err)
{
    if (bytes <= gpu->stack_bytes)
        return true;
    if (!synchronise(&gpu->backend, err) ||
        !check(gpu, gpu->cu->CtxSetLimit(CU_LIMIT_STACK_SIZE, bytes), "make room for recursion",
               err))
        return false;
    gpu->stack_bytes = bytes;
    return true;
}

static CUresult launch_cooperatively(const Driver *cu, const Launch *request, void **params)
{
    const Geometry *g = &request->geometry;
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {(unsigned)g->grid[0],
                             (unsigned)g->grid[1],
                             (unsigned)g->grid[2],
                             (unsigned)g->block[0],
                             (unsigned)g->block[1],
                             (unsigned)g->block[2],
                             (unsigned)g->shared_bytes,
                             NULL,
                             &cooperative,
                             1};
    return cu->LaunchKernelEx(&config, request->kernel->handle, NULL, params);
}

static bool start_kernel(Gpu *gpu, const Launch *request, Error *err)
{
    const Geometry *g = &request->geometry;
    size_t param_bytes = request->param_bytes;
    void *params[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)request->params,
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &param_bytes, CU_LAUNCH_PARAM_END};
    if (!take_work(gpu, err))
        return false;
    if (request->is_cooperative)
        return check(gpu, launch_cooperatively(gpu->cu, request, param_bytes ? params : NULL),
                     "launch the kernel cooperatively", err);
    CUresult result = gpu->cu->LaunchKernel(
        request->kernel->handle, (unsigned)g->grid[0], (unsigned)g->grid[1], (unsigned)g->grid[2],
        (unsigned)g->block[0], (unsigned)g->block[1], (unsigned)g->block[2],
        (unsigned)g->shared_bytes, NULL, NULL, param_bytes ? params : NULL);
    return check(gpu, result, "launch the kernel", err);
}

static bool record(Gpu *gpu, CUevent event, Error *err)
{
    return take_work(gpu, err) && check(gpu, gpu->cu->EventRecord(event, NULL), "set a timer", err);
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

static bool run_to_end(Gpu *gpu, const Launch *request, Error *err)
{
    const Timer *timer = &gpu->launch_timer;
    return record(gpu, timer->start, err) && start_kernel(gpu, request, err) &&
           record(gpu, timer->stop, err) && supervise(gpu, request, err) &&
           (!request->milliseconds || read_timer(gpu, timer, request->milliseconds, err));
}

static bool launch(Backend *backend, const Launch *request, Error *err)
{
    Gpu *gpu = gpu_of(backend);
    if (!grant_shared(gpu, request->kernel, request->geometry.shared_bytes, err) ||
        !grant_stack(gpu, request->stack_bytes, err))
        return false;
    if (!request->stop)
        return start_kernel(gpu, request, err);
    if (!request->prints)
        return run_to_end(gpu, request, err);
    Printout printout = printout_catch();
    return printout_show(printout, run_to_end(gpu, request, err), err);
}

static bool multiply(Backend *backend, const Product *product, bool *is_taken, Error *err)
{
    if (!take_work(gpu_of(backend), err))
        return false;
    *is_taken = cublas_multiply(product);
    return true;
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

static CUresult start_context(Gpu *gpu)
{
    CUdevice device;
    CUresult result = gpu->cu->DeviceGet(&device, gpu->backend.info.index);
    if (result == CUDA_SUCCESS)
        result = gpu->cu->DevicePrimaryCtxRetain(&gpu->loader.context, device);
    if (result == CUDA_SUCCESS)
        result = gpu->cu->CtxSetCurrent(gpu->loader.context);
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
    gpu->cu = gpu->loader.cu = driver_open(err);
    gpu->backend = (Backend){
        .info = info,
        .close = close_gpu,
        .attribute = attribute,
        .alloc = alloc,
        .release = release,
        .release_soon = release_soon,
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
        .open_blas = cublas_open,
        .multiply = multiply,
        .sync = synchronise,
        .await_flag = await_flag,
        .start_timer = start_timer,
        .stop_timer = stop_timer,
    };
    CUresult result = start_context(gpu);
    if (result == CUDA_SUCCESS)
        return &gpu->backend;
    driver_fail(gpu->cu, result, "start", err);
    free(gpu);
    return NULL;
}
