/* module.h: a compiled source, loaded on a device, and its kernels. */
#pragma once

#include "backend/backend.h"
#include "compile/compile.h"
#include "compile/signature.h"
#include "ptx/usage.h"

typedef struct KernelModule KernelModule;

typedef struct {
    KernelModule *module;
    const PtxFunction *entry;
    Signature signature;
    size_t param_bytes;
    PtxUsage usage;
    DeviceKernel raw; /* its handle is NULL until kernel_load */
} Kernel;

struct KernelModule {
    Backend *device;
    Arena arena;
    CompileRequest request; /* the caller fills this, with strings from the arena */
    Compiled compiled;
    PtxModule *ptx;
    void *loaded;
    VEC(Kernel) kernels;
};

/* Compiles the module's request and lists its kernels. If that fails with ERROR_COMPILE, the whole
 * message is in `compiled.log`. The caller frees the module either way. */
bool kernel_module_build(KernelModule *module, Error *err);
/* Accepts a zeroed or already freed module. */
void kernel_module_free(KernelModule *module);

/* Puts the kernel on the device, which may refuse what it cannot run. */
bool kernel_load(Kernel *kernel, Error *err);
