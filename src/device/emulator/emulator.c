#include "device/emulator/emulator.h"

#include "base/clock.h"
#include "base/text.h"
#include "device/emulator/grid.h"
#include "device/emulator/module.h"
#include "device/emulator/native/steps.h"
#include "device/watchdog.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Backend backend;
    Heap heap;
    Pool *pool;
    double timer_started;
} Emulator;

static Emulator *emulator_of(Backend *backend)
{
    return (Emulator *)backend;
}

static void close_emulator(Backend *backend)
{
    Emulator *emulator = emulator_of(backend);
    pool_free(emulator->pool);
    heap_destroy(&emulator->heap);
    free(emulator);
}

static bool alloc(Backend *backend, uint64_t bytes, DevPtr *out, Error *err)
{
    return heap_alloc(&emulator_of(backend)->heap, bytes, out, err);
}

static bool alloc_mappable(Backend *backend, uint64_t bytes, DevPtr *out, Error *err)
{
    return heap_alloc_mappable(&emulator_of(backend)->heap, bytes, out, err);
}

static void release(Backend *backend, DevPtr address)
{
    heap_release(&emulator_of(backend)->heap, address);
}

static bool free_bytes(Backend *backend, uint64_t *out, Error *err)
{
    (void)err;
    const Heap *heap = &emulator_of(backend)->heap;
    *out = heap->capacity - heap->used;
    return true;
}

static char *locate(Backend *backend, DevPtr address, uint64_t bytes, Error *err)
{
    char *place = heap_locate(&emulator_of(backend)->heap, address, bytes);
    if (!place)
        error_fill(err, ERROR_DEVICE, 0, "a transfer reaches outside its allocation");
    return place;
}

static bool transfer(Backend *backend, Direction direction, const Transfer *t, Error *err)
{
    char *to = (char *)(uintptr_t)t->to, *from = (char *)(uintptr_t)t->from;
    if (direction != TO_HOST)
        to = locate(backend, t->to, (t->rows - 1) * t->to_pitch + t->row_bytes, err);
    if (direction != TO_DEVICE)
        from = locate(backend, t->from, (t->rows - 1) * t->from_pitch + t->row_bytes, err);
    if (!to || !from)
        return false;
    for (uint64_t row = 0; row < t->rows; row++)
        memmove(to + row * t->to_pitch, from + row * t->from_pitch, t->row_bytes);
    return true;
}

static bool fill(Backend *backend, DevPtr address, uint8_t byte, uint64_t bytes, Error *err)
{
    char *place = locate(backend, address, bytes, err);
    if (place)
        heap_fill(place, byte, bytes);
    return place != NULL;
}

static bool map(Backend *backend, size_t bytes, void **host, DevPtr *device, Error *err)
{
    if (!alloc(backend, bytes, device, err))
        return false;
    *host = locate(backend, *device, bytes, err);
    return true;
}

static bool load(Backend *backend, const char *ptx, void **module, Error *err)
{
    Module *loaded = module_load(&emulator_of(backend)->heap, ptx, err);
    if (loaded)
        *module = loaded;
    return loaded != NULL;
}

static void unload(Backend *backend, void *module)
{
    if (module)
        module_free(&emulator_of(backend)->heap, module);
}

static bool find_kernel(Backend *backend, void *module, const char *name, DeviceKernel *out,
                        Error *err)
{
    const PtxFunction *entry = ptx_find_function(((Module *)module)->ptx, name);
    if (!entry || !entry->is_entry || !entry->has_body)
        return fail(err, ERROR_ARGUMENT, "there is no kernel %s", name);
    const Program *program = module_program(module, entry, err);
    if (!program)
        return false;
    uint64_t static_shared = program->dynamic_shared_start - program->reserved_shared_bytes;
    if (static_shared > MAX_STATIC_SHARED_BYTES)
        return fail(err, ERROR_BAD_LAUNCH, "too much shared memory");
    if (program->uses_malloc && !heap_serve_malloc(&emulator_of(backend)->heap, err))
        return false;

    *out = (DeviceKernel){.handle = (void *)program, .max_threads = backend->info.max_threads};
    out->static_shared_bytes = (int)static_shared;
    if (entry->max_threads && entry->max_threads < (uint64_t)out->max_threads)
        out->max_threads = (int)entry->max_threads;
    return true;
}

static bool find_variable(Backend *backend, void *module, const char *name, DevPtr *out, Error *err)
{
    (void)backend;
    return module_variable(module, name, out, err);
}

/* The occupancy of a GPU with the emulator's limits, so that the same launches are chosen for both.
 */
static bool occupancy(Backend *backend, DeviceKernel *kernel, int threads, uint64_t shared_bytes,
                      int *out, Error *err)
{
    (void)err;
    const DeviceInfo *info = &backend->info;
    int blocks = info->threads_per_multiprocessor / (int)round_up((uint64_t)threads, WARP_SIZE);
    int shared = (int)shared_bytes + kernel->static_shared_bytes + info->reserved_shared_bytes;
    if (blocks > info->shared_bytes_per_multiprocessor / shared)
        blocks = info->shared_bytes_per_multiprocessor / shared;
    *out = blocks < info->blocks_per_multiprocessor ? blocks : info->blocks_per_multiprocessor;
    return true;
}

static bool launch(Backend *backend, const Launch *request, Error *err)
{
    Emulator *emulator = emulator_of(backend);
    const Program *program = request->kernel->handle;
    if (request->param_bytes < program->param_bytes)
        return fail(err, ERROR_ARGUMENT, "the kernel was given too few bytes of arguments");
    return grid_run(emulator->pool, backend->info.multiprocessors, program, &emulator->heap,
                    request, err);
}

/* Launches have finished when they return. */
static bool synchronise(Backend *backend, Error *err)
{
    (void)backend;
    (void)err;
    return true;
}

static bool start_timer(Backend *backend, Error *err)
{
    (void)err;
    emulator_of(backend)->timer_started = clock_seconds();
    return true;
}

static bool stop_timer(Backend *backend, double *milliseconds, Error *err)
{
    (void)err;
    *milliseconds = (clock_seconds() - emulator_of(backend)->timer_started) * 1e3;
    return true;
}

/* The limits are those of compute capability 8.0. */
DeviceInfo emulator_describe(void)
{
    return (DeviceInfo){
        .name = "PTX emulator",
        .is_emulator = true,
        .capability = 80,
        .multiprocessors = pool_core_count(),
        .memory_bytes = heap_capacity(),
        .max_threads = 1024,
        .max_block = {1024, 1024, 64},
        .max_grid = {INT32_MAX, 65535, 65535},
        .max_shared_bytes = 163 * 1024,
        .threads_per_multiprocessor = 2048,
        .blocks_per_multiprocessor = 32,
        .registers_per_multiprocessor = 65536,
        .shared_bytes_per_multiprocessor = 164 * 1024,
        .reserved_shared_bytes = 1024,
        .watchdog_seconds = watchdog_seconds(false),
        .pitch_alignment = 512,
        .stack_bytes = RECURSION_BYTES,
    };
}

Backend *emulator_open(void)
{
    Emulator *emulator = memory_new(1, sizeof *emulator);
    emulator->backend = (Backend){
        .info = emulator_describe(),
        .native_runtime = native_runtime,
        .close = close_emulator,
        .alloc = alloc,
        .alloc_mappable = alloc_mappable,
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
    heap_init(&emulator->heap);
    emulator->pool = pool_new(emulator->backend.info.multiprocessors);
    return &emulator->backend;
}
