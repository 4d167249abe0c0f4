/* numbering.h: gives each different pair of words a number, counting from 0. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

typedef struct {
    uint64_t first, second;
} NumberedPair;

/* A zeroed Numbering is empty. */
typedef struct {
    VEC(NumberedPair) pairs;
    uint32_t *table; /* of 1 + a number */
    size_t table_size;
} Numbering;

uint32_t numbering_of(Numbering *numbering, uint64_t first, uint64_t second);
/* False if the pair has no number yet. */
bool numbering_find(const Numbering *numbering, uint64_t first, uint64_t second, uint32_t *number);
/* Frees it, and returns how many numbers it gave. */
uint32_t numbering_end(Numbering *numbering);
