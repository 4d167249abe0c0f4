/* knowledge.h: vector clocks that share their parts. A Knowledge maps each party to a time, and
 * never changes once it is made. Thousands of threads can then each hold nearly the same one. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

typedef uint32_t Knowledge; /* 0 knows nothing */

enum { KNOWLEDGE_BRANCHES = 8 };

typedef struct {
    uint32_t parts[KNOWLEDGE_BRANCHES]; /* times at the lowest level, and otherwise nodes */
} KnowledgeNode;

typedef struct {
    VEC(KnowledgeNode) nodes;
    unsigned levels;
    uint64_t steps; /* a measure of the work so far */
} KnowledgeStore;

KnowledgeStore knowledge_store_new(uint32_t parties);
void knowledge_store_free(KnowledgeStore *store);

uint32_t knowledge_time(const KnowledgeStore *store, Knowledge knowledge, uint32_t party);
Knowledge knowledge_raise(KnowledgeStore *store, Knowledge knowledge, uint32_t party,
                          uint32_t time);
Knowledge knowledge_join(KnowledgeStore *store, Knowledge a, Knowledge b);
