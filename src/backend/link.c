#include "backend/link.h"

#include "compile/toolkit.h"
#include "ptx/usage.h"

#include <stdio.h>
#include <string.h>

bool link_is_needed(const char *ptx)
{
    return strstr(ptx, PTX_DEVICE_RUNTIME_PREFIX) != NULL;
}

CUresult link_and_load(const Driver *cu, const char *ptx, CUmodule *module, char *log, size_t size)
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
