#include "device/gpu/loss.h"

/* A reset may come as any result, above all as error 999, which may also be harmless. A dead
 * context fails every call, so one that does not wait tells them apart. */
bool loss_follows(const Driver *cu, CUresult result)
{
    if (driver_loss_cause(result))
        return true;
    CUresult probe = cu->StreamQuery(NULL);
    return probe != CUDA_SUCCESS && probe != CUDA_ERROR_NOT_READY;
}

static const char *lockstep_remark(const DeviceInfo *info)
{
    if (!device_has_lockstep_warps(info))
        return "";
    return ". On this card, a barrier that only part of a warp reaches can hang even a guarded "
           "kernel; `check` under `gridsh --device cpu` can look for one";
}

bool loss_explain(const Driver *cu, const DeviceInfo *info, CUresult result, Error *err)
{
    const char *cause = driver_loss_cause(result);
    bool may_be_reset =
        !cause || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_LAUNCH_FAILED;
    bool suspects_watchdog = may_be_reset && info->watchdog_seconds > 0;
    if (!cause || (suspects_watchdog && result == CUDA_ERROR_LAUNCH_FAILED))
        cause = "a kernel faulted, or the GPU was reset";
    error_fill(err, ERROR_DEVICE, 0,
               "the GPU context is gone, and with it every array and kernel: %s (%s). Lua's own "
               "values are intact. Only a new process can use the GPU again: type `restart` at "
               "the prompt",
               cause, driver_error_text(cu, result).chars);
    if (suspects_watchdog)
        error_fill(err, ERROR_DEVICE, 0,
                   "%s. The display's watchdog resets this GPU when one kernel runs for about %g "
                   "s, and gridsh cannot stop a raw launch before that%s",
                   err->text, info->watchdog_seconds, lockstep_remark(info));
    return false;
}

bool loss_explain_survived(const Driver *cu, CUresult result, const char *doing, Error *err)
{
    driver_fail(cu, result, doing, err);
    if (result == CUDA_ERROR_UNKNOWN)
        error_fill(err, err->kind, 0,
                   "%s. The GPU still answers. If the error comes again, the GPU may have been "
                   "reset: type `restart` at the prompt",
                   err->text);
    return false;
}

bool loss_explain_stuck(const DeviceInfo *info, Error *err)
{
    return fail(err, ERROR_DEVICE,
                "a kernel does not stop, and holds the GPU; only `restart` or leaving gridsh can "
                "end it%s",
                lockstep_remark(info));
}
