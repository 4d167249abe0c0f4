/* allocator.h: malloc and free for kernels. The allocator hands out offsets into one region, and
 * keeps its records on the host, where no kernel can overwrite them. Workers may call it at the
 * same time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A GPU's heap holds this much by default. Blocks are rounded up, so the region is larger. */
enum { ALLOCATOR_CAPACITY = 8 << 20, ALLOCATOR_REGION_BYTES = 2 * ALLOCATOR_CAPACITY };

typedef struct Allocator Allocator;

Allocator *allocator_new(void);
void allocator_free(Allocator *allocator); /* accepts NULL */
/* False if there is no room. */
bool allocator_take(Allocator *allocator, uint64_t bytes, uint64_t *offset);
/* False unless a block starts at `offset`. */
bool allocator_give_back(Allocator *allocator, uint64_t offset);
