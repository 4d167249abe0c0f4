#include "launch/geometry.h"

#include "array/shape.h"

#include <stdio.h>
#include <string.h>

static Phrase extents(const uint64_t sizes[3])
{
    Shape shape = {.rank = sizes[2] > 1 ? 3 : 2, {sizes[0], sizes[1], sizes[2]}};
    return shape_format(&shape);
}

static bool check_not_zero(const char *what, const uint64_t sizes[3], const char *hint, Error *err)
{
    for (int axis = 0; axis < 3; axis++)
        if (sizes[axis] == 0)
            return fail(err, ERROR_BAD_LAUNCH, "%s.%c is 0, and must be at least 1%s", what,
                        'x' + axis, hint);
    return true;
}

static bool check_axes(const char *what, const uint64_t sizes[3], const int limits[3], Error *err)
{
    for (int axis = 0; axis < 3; axis++)
        if (sizes[axis] > (uint64_t)limits[axis])
            return fail(err, ERROR_BAD_LAUNCH, "%s.%c is %s; the limit is %s", what, 'x' + axis,
                        text_count(sizes[axis]).chars, text_count((uint64_t)limits[axis]).chars);
    return true;
}

static bool check_threads(const Geometry *geometry, int limit, const char *why, Error *err)
{
    const uint64_t *block = geometry->block;
    uint64_t threads;
    if (__builtin_mul_overflow(block[0], block[1], &threads) ||
        __builtin_mul_overflow(threads, block[2], &threads))
        threads = UINT64_MAX;
    if (threads <= (uint64_t)limit)
        return true;
    char product[sizeof(Phrase) + 4] = "";
    if (threads != block[0])
        snprintf(product, sizeof product, "%s = ", extents(block).chars);
    return fail(err, ERROR_BAD_LAUNCH, "a block of %s%s threads is too large; the limit is %s%s",
                product, text_count(threads).chars, text_count((uint64_t)limit).chars, why);
}

static bool check_kernel_block(const Geometry *geometry, const Kernel *kernel, Error *err)
{
    const uint64_t *required = kernel->entry->required_block;
    if (required[0] && memcmp(required, geometry->block, sizeof geometry->block) != 0)
        return fail(err, ERROR_BAD_LAUNCH, "the block is %s, but this kernel requires %s",
                    extents(geometry->block).chars, extents(required).chars);
    if (geometry_threads(geometry) <= (uint64_t)kernel->raw.max_threads)
        return true;
    char why[96] = " for this kernel, by its __launch_bounds__";
    if (kernel->entry->max_threads != (uint64_t)kernel->raw.max_threads)
        snprintf(why, sizeof why, " for this kernel, which needs %d registers a thread",
                 kernel->raw.registers);
    return check_threads(geometry, kernel->raw.max_threads, why, err);
}

static bool check_shared(const Geometry *geometry, const DeviceInfo *device, const Kernel *kernel,
                         Error *err)
{
    uint64_t declared = (uint64_t)kernel->raw.static_shared_bytes;
    uint64_t limit = (uint64_t)device->max_shared_bytes;
    if (geometry->shared_bytes <= limit - declared)
        return true;
    char own[96] = "";
    if (declared)
        snprintf(own, sizeof own, ", on top of the kernel's own %.30s", text_count(declared).chars);
    return fail(err, ERROR_BAD_LAUNCH,
                "a block asks for %s bytes of shared memory%s; the limit is %s",
                text_count(geometry->shared_bytes).chars, own, text_count(limit).chars);
}

bool geometry_check(const Geometry *geometry, const DeviceInfo *device, const Kernel *kernel,
                    Error *err)
{
    return check_not_zero("block", geometry->block, "", err) &&
           check_not_zero("grid", geometry->grid,
                          ". To round a division up, write (n + block - 1) / block", err) &&
           check_threads(geometry, device->max_threads, "", err) &&
           check_axes("block", geometry->block, device->max_block, err) &&
           check_axes("grid", geometry->grid, device->max_grid, err) &&
           (!kernel || (check_kernel_block(geometry, kernel, err) &&
                        check_shared(geometry, device, kernel, err)));
}
