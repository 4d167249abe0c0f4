#include "base/interrupt.h"

#include <stdatomic.h>

static atomic_bool requested;

void interrupt_request(void)
{
    atomic_store(&requested, true);
}

bool interrupt_requested(void)
{
    return atomic_load_explicit(&requested, memory_order_relaxed);
}

void interrupt_clear(void)
{
    atomic_store(&requested, false);
}

bool interrupt_poll(Error *err)
{
    return !interrupt_requested() || fail(err, ERROR_INTERRUPTED, "interrupted");
}
