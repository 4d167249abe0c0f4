/* mappable.h: the region of the emulator's memory that a user's program allocates from. A program
 * has to be able to map its device addresses, and most of the emulator's lie outside any process.
 */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

#define MAPPABLE_BYTES (UINT64_C(1) << 38)

typedef struct {
    uint64_t offset, bytes;
} MappableBlock;

/* A zeroed one is empty. */
typedef struct {
    char *base;
    VEC(MappableBlock) blocks; /* by offset */
    uint64_t cursor; /* only goes back at the end, so a freed address stays unused for long */
} Mappable;

bool mappable_take(Mappable *mappable, uint64_t bytes, uint64_t *offset);
/* Returns the bytes of the block that started there. */
uint64_t mappable_give_back(Mappable *mappable, uint64_t offset);
void mappable_destroy(Mappable *mappable);
