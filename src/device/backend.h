/* backend.h: what the shell needs from a GPU or the emulator.
 * A false return fills *err and leaves outputs untouched. Operations take effect in the order they
 * are called. Nothing here calls Lua. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Backend Backend;
typedef uint64_t DevPtr; /* 0 means none */

enum { WARP_SIZE = 32 };
/* On every GPU. More has to be dynamic. */
/* What a large GPU holds at once. On the emulator too, so many may wait for each other. */
enum { MOST_RESIDENT_BLOCKS = 160 * 32, MOST_RESIDENT_THREADS = 160 * 2048 };
enum { MAX_STATIC_SHARED_BYTES = 48 * 1024 };

typedef struct {
    char name[128];
    bool is_emulator;
    int index;      /* of a GPU */
    int capability; /* 90 for compute capability 9.0 */
    int multiprocessors;
    uint64_t memory_bytes;
    int max_threads, max_block[3], max_grid[3];
    int max_shared_bytes; /* for one block, static and dynamic together */
    int threads_per_multiprocessor, blocks_per_multiprocessor, registers_per_multiprocessor;
    int shared_bytes_per_multiprocessor;
    int reserved_shared_bytes; /* what the driver takes of that for each block */
    double watchdog_seconds;   /* how long one kernel may run; 0 for no limit */
    int pitch_alignment;
    int cache_bytes; /* of the L2; 0 on the emulator */
    int stack_bytes; /* what a thread can be given for recursion */
} DeviceInfo;

/* `rows` runs of `row_bytes`. An address on the host is passed as an integer too. */
typedef struct {
    uint64_t to, to_pitch, from, from_pitch;
    uint64_t row_bytes, rows;
} Transfer;

typedef enum { TO_DEVICE, TO_HOST, WITHIN_DEVICE } Direction;

/* A kernel of a loaded module, which it must not outlive. */
typedef struct {
    void *handle;
    int max_threads; /* what its registers and launch bounds allow in a block */
    int registers;   /* 0 on the emulator */
    int local_bytes; /* for a thread, spills included; 0 on the emulator */
    int static_shared_bytes;
    int dynamic_shared_granted;
} DeviceKernel;

/* x first, as dim3. Wide, so that a launch past the limits can be described. */
typedef struct {
    uint64_t grid[3], block[3];
    uint64_t shared_bytes;
} Geometry;

typedef struct {
    DeviceKernel *kernel;
    Geometry geometry;
    const void *params; /* laid out as the kernel declares them */
    size_t param_bytes;
    bool is_cooperative; /* all its blocks must be resident at once */
    /* If set, a mapped word that the kernel polls. The launch then waits for the kernel, and sets
     * the word and fails after Ctrl-C or `timeout` seconds (0 for no limit). */
    atomic_uint *stop;
    double timeout, started; /* it counts from `started`, a time of clock_seconds */
    double *milliseconds;    /* if set along with `stop`, gets the kernel's own time */
    bool prints;             /* if set along with `stop`, the kernel's output can be stopped too */
    uint64_t stack_bytes;    /* for each thread, if the default will not do */
    /* For a device with `native_runtime`: the host's RuntimeState, and its regions. */
    void *runtime_state, *runtime_regions;
} Launch;

typedef enum { PRODUCT_F16, PRODUCT_BF16, PRODUCT_F32, PRODUCT_F64 } ProductType;

/* Column-major. The distances between its columns, and between matrices, count elements. */
typedef struct {
    DevPtr start;
    ProductType type;
    bool is_transposed;
    int leading;
    int64_t stride;
} ProductMatrix;

/* c = alpha * a b + beta * c, where a is m x k and b is k x n. */
typedef struct {
    ProductMatrix a, b, c;
    int m, n, k, batches;
    double alpha, beta;
} Product;

struct Backend {
    DeviceInfo info;
    /* If the device has check's runtime built in: the PTX module that stands for it. */
    const char *native_runtime;

    void (*close)(Backend *);
    /* By the driver's number for it. NULL for a device that has no driver. */
    bool (*attribute)(Backend *, int number, int *out);

    /* Fails with ERROR_OUT_OF_MEMORY when it does not fit. */
    bool (*alloc)(Backend *, uint64_t bytes, DevPtr *out, Error *err);
    /* As alloc, at an address that another process could map. NULL if alloc's are like that. */
    bool (*alloc_mappable)(Backend *, uint64_t bytes, DevPtr *out, Error *err);
    void (*release)(Backend *, DevPtr); /* accepts 0 */
    /* As release, but it may keep the memory rather than wait. NULL if release never waits. */
    void (*release_soon)(Backend *, DevPtr);
    bool (*free_bytes)(Backend *, uint64_t *out, Error *err);
    bool (*transfer)(Backend *, Direction, const Transfer *, Error *err);
    bool (*fill)(Backend *, DevPtr, uint8_t byte, uint64_t bytes, Error *err);
    /* Host memory that running kernels can reach. It lasts until close. */
    bool (*map)(Backend *, size_t bytes, void **host, DevPtr *device, Error *err);

    bool (*load)(Backend *, const char *ptx, void **module, Error *err);
    void (*unload)(Backend *, void *module); /* accepts NULL */
    bool (*find_kernel)(Backend *, void *module, const char *name, DeviceKernel *out, Error *err);
    bool (*find_variable)(Backend *, void *module, const char *name, DevPtr *out, Error *err);
    /* How many blocks one multiprocessor holds at a time. */
    bool (*occupancy)(Backend *, DeviceKernel *, int threads, uint64_t shared_bytes, int *out,
                      Error *err);

    bool (*launch)(Backend *, const Launch *, Error *err);
    /* The maker's library of products; both NULL if the device can have none. `path` may say where
     * it is. The library may decline a product, which is no failure. */
    bool (*open_blas)(const char *path);
    bool (*multiply)(Backend *, const Product *, bool *is_taken, Error *err);
    bool (*sync)(Backend *, Error *err);
    /* As sync, but may return as soon as a kernel has set `flag`, which is in mapped memory. That
     * is some microseconds before the driver knows. NULL if launches block. */
    bool (*await_flag)(Backend *, const volatile uint64_t *flag, Error *err);
    /* Device time between the two calls; stopping waits for the work. */
    bool (*start_timer)(Backend *, Error *err);
    bool (*stop_timer)(Backend *, double *milliseconds, Error *err);
};

/* Plain runs of bytes. */
bool backend_upload(Backend *device, DevPtr to, const void *from, uint64_t bytes, Error *err);
bool backend_download(Backend *device, void *to, DevPtr from, uint64_t bytes, Error *err);
bool backend_copy(Backend *device, DevPtr to, DevPtr from, uint64_t bytes, Error *err);

/* Fails once the launch ought to stop. */
bool backend_launch_may_go_on(const Launch *launch, Error *err);

/* Before compute capability 7.0 a warp has one program counter, so every barrier is aligned: all of
 * a warp's running threads have to reach it together. */
static inline bool device_has_lockstep_warps(const DeviceInfo *info)
{
    return info->capability < 70;
}

static inline uint64_t geometry_threads(const Geometry *geometry)
{
    return geometry->block[0] * geometry->block[1] * geometry->block[2];
}

static inline uint64_t geometry_blocks(const Geometry *geometry)
{
    return geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
}
