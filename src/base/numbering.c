#include "base/numbering.h"

#include <stdlib.h>

static uint32_t *slot_for(const Numbering *numbering, NumberedPair pair)
{
    uint64_t hash = (pair.first * 0xff51afd7ed558ccd ^ pair.second) * 0x9e3779b97f4a7c15;
    for (size_t i = hash >> 32;; i++) {
        uint32_t *slot = &numbering->table[i & (numbering->table_size - 1)];
        const NumberedPair *held = *slot ? &numbering->pairs.items[*slot - 1] : &pair;
        if (held->first == pair.first && held->second == pair.second)
            return slot;
    }
}

static void grow(Numbering *numbering)
{
    free(numbering->table);
    numbering->table_size = numbering->table_size ? 4 * numbering->table_size : 64;
    numbering->table = memory_new(numbering->table_size, sizeof *numbering->table);
    for (size_t i = 0; i < numbering->pairs.count; i++)
        *slot_for(numbering, numbering->pairs.items[i]) = (uint32_t)i + 1;
}

uint32_t numbering_of(Numbering *numbering, uint64_t first, uint64_t second)
{
    if (2 * numbering->pairs.count >= numbering->table_size)
        grow(numbering);
    uint32_t *slot = slot_for(numbering, (NumberedPair){first, second});
    if (!*slot) {
        VEC_PUSH(&numbering->pairs, (NumberedPair){first, second});
        *slot = (uint32_t)numbering->pairs.count;
    }
    return *slot - 1;
}

bool numbering_find(const Numbering *numbering, uint64_t first, uint64_t second, uint32_t *number)
{
    uint32_t held = numbering->table ? *slot_for(numbering, (NumberedPair){first, second}) : 0;
    *number = held - 1;
    return held != 0;
}

uint32_t numbering_end(Numbering *numbering)
{
    uint32_t count = (uint32_t)numbering->pairs.count;
    free(numbering->pairs.items);
    free(numbering->table);
    *numbering = (Numbering){0};
    return count;
}
