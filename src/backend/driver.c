#include "backend/driver.h"

#include "base/library.h"

#include <dlfcn.h>

static bool find_functions(void *library, Driver *driver, Error *err)
{
#define AND_FIND(name, suffix, version) \
    &&library_function(library, "the NVIDIA driver", "cu" #name suffix, &driver->name, err)
    return true DRIVER_FUNCTIONS(AND_FIND);
}

static bool start(Driver *driver, Error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return fail(err, ERROR_DEVICE, "no NVIDIA driver is installed");
    if (!find_functions(library, driver, err))
        return false;

    CUresult result = driver->Init(0);
    if (result == CUDA_SUCCESS)
        result = driver->DriverGetVersion(&driver->version);
    if (result == CUDA_SUCCESS)
        result = driver->DeviceGetCount(&driver->device_count);
    if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && driver->device_count == 0))
        return fail(err, ERROR_DEVICE, "the NVIDIA driver finds no GPU");
    return result == CUDA_SUCCESS || fail(err, ERROR_DEVICE, "the NVIDIA driver does not start: %s",
                                          driver_error_text(driver, result));
}

const Driver *driver_open(Error *err)
{
    static Driver driver;
    static bool started;
    started = started || start(&driver, err);
    return started ? &driver : NULL;
}

const char *driver_error_text(const Driver *driver, CUresult result)
{
    const char *text = NULL;
    driver->GetErrorString(result, &text);
    return text ? text : "an error without a name";
}
