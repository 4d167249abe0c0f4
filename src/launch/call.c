#include "launch/call.h"

#include "launch/cooperative.h"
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

bool call_check(const Call *call, const Geometry *geometry, Error *err)
{
    Kernel *kernel = call->kernel;
    return check_arrays(call, err) && kernel_load(kernel, err) &&
           geometry_check(geometry, &kernel->module->context->device->info, kernel, err);
}

bool call_launch_raw(const Call *call, const Geometry *geometry, Error *err)
{
    Kernel *kernel = call->kernel;
    KernelModule *module = kernel->module;
    Backend *device = module->context->device;
    if (!call_check(call, geometry, err))
        return false;
    PtxGridMode mode = kernel->usage.syncs_grid ? cooperative_mode(call, geometry) : GRID_PLAIN;
    Launch launch = {&kernel->raw, *geometry, .params = call->bytes,
                     .param_bytes = kernel->param_bytes, .is_cooperative = mode == GRID_RESIDENT};
    if (device->info.is_emulator) {
        launch.timeout = module->context->raw_timeout;
        launch.started = module->context->raw_started;
    }
    return kernel_module_move_state(module, module->loaded, err) &&
           cooperative_reset_barrier(call, mode, module->loaded, err) &&
           device->launch(device, &launch, err);
}
