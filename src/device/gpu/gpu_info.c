/* gpu_info.c: which GPUs there are, and their limits. None of this makes a context. */
#include "base/memory.h"
#include "device/gpu/driver.h"
#include "device/gpu/gpu.h"
#include "device/watchdog.h"

/* The driver sets this much aside for every thread that the GPU can hold. */
enum { RECURSION_STACK_BYTES = 16 * 1024 };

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
    int major = 0, minor = 0, has_watchdog = 0;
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
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, &info.blocks_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, &info.registers_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
         &info.shared_bytes_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, &info.reserved_shared_bytes},
        {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, &has_watchdog},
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
    if (result != CUDA_SUCCESS)
        return driver_fail(cu, result, "describe itself", err);
    /* Cards before Volta have no more to opt in to, and may answer 0. */
    if (info.max_shared_bytes < MAX_STATIC_SHARED_BYTES)
        info.max_shared_bytes = MAX_STATIC_SHARED_BYTES;
    info.stack_bytes = RECURSION_STACK_BYTES;
    info.capability = 10 * major + minor;
    info.memory_bytes = memory;
    info.watchdog_seconds = watchdog_seconds(has_watchdog);
    *out = info;
    return true;
}
