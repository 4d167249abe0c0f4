/* context.h: a device, and what all the launches on it share. */
#pragma once

#include "array/array.h"

/* Starts zeroed but for `device`, which frees the memory named here when it closes. */
typedef struct {
    Backend *device;
    ArrayList arrays;
    void *mailbox; /* mapped memory, through which instrumented kernels are stopped */
    DevPtr mailbox_address;
    void *staging;          /* mapped memory, through which a whole program's copies pass */
    DevPtr spare_workspace; /* of the last check, until another wants it or memory runs out */
    uint64_t spare_bytes;
    /* While `raw_timeout` is above 0, the emulator stops a raw launch that is still running so many
     * seconds after `raw_started`. A GPU cannot stop one. */
    double raw_timeout, raw_started;
    bool has_heap; /* code that calls malloc has been loaded */
} LaunchContext;
