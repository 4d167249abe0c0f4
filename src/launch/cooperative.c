#include "launch/cooperative.h"

bool cooperative_most_blocks(Kernel *kernel, int threads, uint64_t shared_bytes, uint64_t *out,
                             Error *err)
{
    Backend *device = kernel->module->context->device;
    const DeviceInfo *info = &device->info;
    int each;
    if (!device->occupancy(device, &kernel->raw, threads, shared_bytes, &each, err))
        return false;
    /* The emulator holds as many as a large GPU, however few cores it has. */
    int least = info->is_emulator ? MOST_RESIDENT_THREADS / info->threads_per_multiprocessor : 0;
    *out =
        (uint64_t)each * (uint64_t)(info->multiprocessors > least ? info->multiprocessors : least);
    return true;
}

PtxGridMode cooperative_mode(const Call *call, const Geometry *geometry)
{
    if (call->is_plain)
        return GRID_PLAIN;
    return cooperative_check(call, geometry, &(Error){0}) ? GRID_RESIDENT : GRID_TOO_LARGE;
}

bool cooperative_check(const Call *call, const Geometry *geometry, Error *err)
{
    if (!call->kernel->usage.syncs_grid || call->is_plain)
        return true;
    uint64_t threads = geometry_threads(geometry), most;
    if (!cooperative_most_blocks(call->kernel, (int)threads, geometry->shared_bytes, &most, err))
        return false;
    return geometry_blocks(geometry) <= most ||
           fail(err, ERROR_BAD_LAUNCH,
                "the kernel syncs its grid, so all %s blocks have to be resident at once, and only "
                "%s blocks of %s threads fit",
                text_count(geometry_blocks(geometry)).chars, text_count(most).chars,
                text_count(threads).chars);
}

bool cooperative_reset_barrier(const Call *call, PtxGridMode mode, void *loaded, Error *err)
{
    KernelModule *module = call->kernel->module;
    Backend *device = module->context->device;
    bool is_raw = loaded == module->loaded;
    /* Nothing stops a raw launch on a GPU, and a fill would count in its time. */
    bool is_ready = is_raw && !device->info.is_emulator && module->raw_grid_mode == (int)mode;
    if (!call->kernel->usage.syncs_grid || is_ready)
        return true;
    if (is_raw)
        module->raw_grid_mode = (int)mode;
    /* The guard takes the trap's place, and reports the thread and the line. */
    uint8_t byte = (uint8_t)(mode == GRID_TOO_LARGE && !is_raw ? GRID_PLAIN : mode);
    DevPtr barrier;
    return device->find_variable(device, loaded, PTX_GRID_BARRIER, &barrier, err) &&
           device->fill(device, barrier, byte, PTX_GRID_BARRIER_BYTES, err);
}

bool cooperative_confirm_raw(const Call *call, const Geometry *geometry, Error *err)
{
    KernelModule *module = call->kernel->module;
    Backend *device = module->context->device;
    if (!call->kernel->usage.syncs_grid || module->raw_grid_mode != GRID_TOO_LARGE)
        return true;
    DevPtr barrier;
    uint32_t count;
    if (!device->find_variable(device, module->loaded, PTX_GRID_BARRIER, &barrier, err) ||
        !backend_download(device, &count, barrier + PTX_GRID_COUNT_OFFSET, sizeof count, err))
        return false;
    return count || (device->fill(device, barrier, GRID_TOO_LARGE, PTX_GRID_BARRIER_BYTES, err) &&
                     cooperative_check(call, geometry, err));
}
