#include "launch/call.h"

#include "launch/geometry.h"

static bool check_arrays(const Call *call, Error *err)
{
    const Signature *signature = &call->kernel->signature;
    for (size_t i = 0; i < signature->param_count; i++)
        if (call->arrays[i] && !call->arrays[i]->address)
            return fail(err, ERROR_ARGUMENT, "the array for `%s` has been freed",
                        signature->params[i].name);
    return true;
}

bool call_launch_raw(const Call *call, const Geometry *geometry, Error *err)
{
    Kernel *kernel = call->kernel;
    Backend *device = kernel->module->device;
    Launch launch = {&kernel->raw, *geometry, call->bytes, kernel->param_bytes, NULL, 0};
    return check_arrays(call, err) && kernel_load(kernel, err) &&
           geometry_check(geometry, &device->info, kernel, err) &&
           device->launch(device, &launch, err);
}
