/* host_memory.h: how much memory the host has. Linux grants more than it has and kills the process
 * later, so a large request has to be judged before it is made. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* The machine's, or less under a control group or a ulimit. */
uint64_t host_memory_limit(void);
/* Quick for small sizes, which always fit. */
bool host_memory_has(uint64_t bytes);
/* realloc, for a size that a user or a file chooses. */
void *host_memory_resize(void *memory, size_t bytes, Error *err);
