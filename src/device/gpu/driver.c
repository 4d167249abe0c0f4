#include "device/gpu/driver.h"

#include "base/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBRARY_NAME "libcuda.so.1"

enum { OLDEST_VERSION = 12000 };

/* Results that CUDA 12.0's cuda.h lacks. */
enum { RESULT_CONTAINED = 226, RESULT_TENSOR_MEMORY_LEAK = 721 };

static Driver the_driver;

static bool find_functions(void *library, Driver *driver, Error *err)
{
#define AND_FIND(name, suffix, version) \
    &&library_function(library, "the NVIDIA driver", "cu" #name suffix, &driver->name, err)
    return true DRIVER_FUNCTIONS(AND_FIND);
}

static bool explain_absence(const char *reason, Error *err)
{
    if (text_starts_with(reason, LIBRARY_NAME ": cannot open"))
        return fail(err, ERROR_DEVICE, "no NVIDIA driver is installed");
    return fail(err, ERROR_DEVICE, "the NVIDIA driver cannot be loaded: %s", reason);
}

/* The version is checked first, because "too old" tells the user more than the name of a function
 * that an old driver lacks. */
static bool check_version(void *library, Driver *driver, Error *err)
{
    if (!library_function(library, "the NVIDIA driver", "cuDriverGetVersion",
                          &driver->DriverGetVersion, err))
        return false;
    if (driver->DriverGetVersion(&driver->version) == CUDA_ERROR_STUB_LIBRARY)
        return fail(err, ERROR_DEVICE,
                    LIBRARY_NAME " is the toolkit's stub, not a driver; take its `stubs` folder "
                                 "out of LD_LIBRARY_PATH");
    return driver->version >= OLDEST_VERSION ||
           fail(err, ERROR_DEVICE,
                "the NVIDIA driver is too old: it is for CUDA %s, and gridsh needs 12.0 (release "
                "525) or later",
                driver_version_text(driver).chars);
}

static bool explain_no_device(Error *err)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        return fail(err, ERROR_DEVICE,
                    "the NVIDIA driver finds no GPU; CUDA_VISIBLE_DEVICES is '%s'", visible);
    return fail(err, ERROR_DEVICE, "the NVIDIA driver finds no GPU");
}

static bool load(Driver *driver, Error *err)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
    if (!library)
        return explain_absence(dlerror(), err);
    return check_version(library, driver, err) && find_functions(library, driver, err);
}

static bool start(Driver *driver, Error *err)
{
    CUresult result = driver->Init(0);
    if (result == CUDA_SUCCESS)
        result = driver->DeviceGetCount(&driver->device_count);
    if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && driver->device_count == 0))
        return explain_no_device(err);
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        return fail(err, ERROR_DEVICE,
                    "the NVIDIA driver's library and kernel module are of different versions; "
                    "after an update, reboot");
    return result == CUDA_SUCCESS || fail(err, ERROR_DEVICE, "the NVIDIA driver does not start: %s",
                                          driver_error_text(driver, result).chars);
}

const Driver *driver_load(Error *err)
{
    static bool is_loaded;
    is_loaded = is_loaded || load(&the_driver, err);
    return is_loaded ? &the_driver : NULL;
}

const Driver *driver_open(Error *err)
{
    static bool is_started;
    is_started = is_started || (driver_load(err) && start(&the_driver, err));
    return is_started ? &the_driver : NULL;
}

Phrase driver_version_text(const Driver *driver)
{
    Phrase phrase;
    snprintf(phrase.chars, sizeof phrase.chars, "%d.%d", driver->version / 1000,
             driver->version % 1000 / 10);
    return phrase;
}

Phrase driver_error_text(const Driver *driver, CUresult result)
{
    const char *text = NULL;
    driver->GetErrorString(result, &text);
    Phrase phrase;
    snprintf(phrase.chars, sizeof phrase.chars, "error %d, %s", (int)result,
             text ? text : "which has no name");
    return phrase;
}

bool driver_fail(const Driver *driver, CUresult result, const char *doing, Error *err)
{
    ErrorKind kind = result == CUDA_ERROR_OUT_OF_MEMORY ? ERROR_OUT_OF_MEMORY : ERROR_DEVICE;
    return fail(err, kind, "the GPU cannot %s: %s", doing, driver_error_text(driver, result).chars);
}

const char *driver_loss_cause(CUresult result)
{
    switch ((int)result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case RESULT_TENSOR_MEMORY_LEAK:
        return "an unguarded launch faulted";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "a kernel ran for longer than a GPU that drives a display allows";
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case RESULT_CONTAINED:
        return "the GPU had a hardware fault";
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
        return "the MPS server ended it";
    default:
        return NULL;
    }
}
