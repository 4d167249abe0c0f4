#include "device/gpu/load.h"

#include "compile/toolkit.h"
#include "ptx/usage.h"

#include <stdio.h>
#include <string.h>

/* PTX that launches kernels itself has to be linked with the toolkit's device runtime. */
static CUresult link_and_load(const Driver *cu, const char *ptx, CUmodule *module, char *log,
                              size_t size)
{
    char runtime[PATH_MAX];
    if (!toolkit_find_library("libcudadevrt.a", runtime)) {
        snprintf(log, size, "a kernel that launches others needs the toolkit's libcudadevrt.a");
        return CUDA_ERROR_FILE_NOT_FOUND;
    }
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(uintptr_t)size}, *cubin;
    CUlinkState link;
    CUresult result = cu->LinkCreate(COUNT_OF(options), options, values, &link);
    if (result != CUDA_SUCCESS)
        return result;
    result = cu->LinkAddData(link, CU_JIT_INPUT_PTX, (void *)ptx, strlen(ptx) + 1, "the kernel", 0,
                             NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = cu->LinkAddFile(link, CU_JIT_INPUT_LIBRARY, runtime, 0, NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = cu->LinkComplete(link, &cubin, &(size_t){0});
    if (result == CUDA_SUCCESS)
        result = cu->ModuleLoadDataEx(module, cubin, 0, NULL, NULL);
    cu->LinkDestroy(link);
    return result;
}

static void try_to_load(const Driver *cu, const char *ptx, LoadedPtx *out)
{
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {out->log, (void *)(uintptr_t)sizeof out->log};
    out->log[0] = '\0';
    if (strstr(ptx, PTX_DEVICE_RUNTIME_PREFIX))
        out->result = link_and_load(cu, ptx, &out->module, out->log, sizeof out->log);
    else
        out->result = cu->ModuleLoadDataEx(&out->module, ptx, COUNT_OF(options), options, values);
}

/* PTX N.M came with CUDA N+4.M, except that CUDA 12.6 brought no new version. */
static void add_drivers_ptx_version(Text *ptx, int driver_version)
{
    int major = driver_version / 1000, minor = driver_version % 1000 / 10;
    text_printf(ptx, ".version %d.%d", major - 4, major == 12 && minor >= 6 ? minor - 1 : minor);
}

/* A driver refuses PTX from a newer toolkit for its version line alone, though such PTX seldom uses
 * anything new. A cubin would not do instead: it needs a driver of its own major version. */
static void try_as_older(const Driver *cu, const char *ptx, LoadedPtx *out)
{
    const char *line = text_starts_with(ptx, ".version") ? ptx : strstr(ptx, "\n.version");
    if (!line)
        return;
    const char *directive = strchr(line, '.'), *number = directive + strlen(".version");
    Text older = {0};
    text_append(&older, ptx, (size_t)(directive - ptx));
    add_drivers_ptx_version(&older, cu->version);
    text_add(&older, number + strspn(number, " \t0123456789."));
    try_to_load(cu, older.chars, out);
    text_free(&older);
}

LoadedPtx load_ptx(const Driver *cu, const char *ptx)
{
    LoadedPtx loaded = {0};
    try_to_load(cu, ptx, &loaded);
    loaded.is_newer_than_driver = loaded.result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    if (loaded.is_newer_than_driver)
        try_as_older(cu, ptx, &loaded);
    return loaded;
}

bool load_blames_ptx(const LoadedPtx *loaded)
{
    CUresult result = loaded->result;
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY || driver_loss_cause(result))
        return false;
    return loaded->log[0] || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

bool load_explain(const Driver *cu, const LoadedPtx *loaded, Error *err)
{
    if (!loaded->is_newer_than_driver)
        return fail(err, ERROR_COMPILE, "the driver refuses the PTX: %s", loaded->log);
    return fail(err, ERROR_COMPILE,
                "the driver is for CUDA %s, and refuses this PTX from a newer toolkit. Update the "
                "driver, or set CUDA_HOME to a toolkit no newer than it.\n%s",
                driver_version_text(cu).chars, loaded->log);
}
