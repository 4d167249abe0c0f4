/* host_memory.h: how much memory the host has. Linux grants more than it has and kills the process
 * later, so a large request has to be judged before it is made. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* The machine's, or less under a control group or a ulimit. */
uint64_t host_memory_limit(void);
/* What the process can still take of that. */
uint64_t host_memory_free(void);
/* Quick for small sizes, which always fit. */
bool host_memory_has(uint64_t bytes);
