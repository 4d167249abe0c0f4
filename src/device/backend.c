#include "device/backend.h"

#include "base/clock.h"
#include "base/interrupt.h"

static bool transfer_run(Backend *device, Direction direction, uint64_t to, uint64_t from,
                         uint64_t bytes, Error *err)
{
    Transfer run = {to, bytes, from, bytes, bytes, 1};
    return device->transfer(device, direction, &run, err);
}

bool backend_upload(Backend *device, DevPtr to, const void *from, uint64_t bytes, Error *err)
{
    return transfer_run(device, TO_DEVICE, to, (uintptr_t)from, bytes, err);
}

bool backend_download(Backend *device, void *to, DevPtr from, uint64_t bytes, Error *err)
{
    return transfer_run(device, TO_HOST, (uintptr_t)to, from, bytes, err);
}

bool backend_copy(Backend *device, DevPtr to, DevPtr from, uint64_t bytes, Error *err)
{
    return transfer_run(device, WITHIN_DEVICE, to, from, bytes, err);
}

bool backend_launch_may_go_on(const Launch *launch, Error *err)
{
    if (launch->timeout > 0 && clock_seconds() - launch->started > launch->timeout)
        return fail(err, ERROR_TIMEOUT, "stopped at its timeout of %g s", launch->timeout);
    return interrupt_poll(err);
}
