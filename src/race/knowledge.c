#include "race/knowledge.h"

#include <stdlib.h>
#include <string.h>

enum { BRANCH_BITS = 3 };
_Static_assert(1 << BRANCH_BITS == KNOWLEDGE_BRANCHES, "a level takes this many bits of a party");

KnowledgeStore knowledge_store_new(uint32_t parties)
{
    KnowledgeStore store = {.levels = 1};
    while ((uint64_t)parties >> BRANCH_BITS * store.levels)
        store.levels++;
    VEC_PUSH(&store.nodes, (KnowledgeNode){0});
    return store;
}

void knowledge_store_free(KnowledgeStore *store)
{
    free(store->nodes.items);
    *store = (KnowledgeStore){0};
}

static unsigned branch_of(uint32_t party, unsigned level)
{
    return party >> BRANCH_BITS * (level - 1) & (KNOWLEDGE_BRANCHES - 1);
}

uint32_t knowledge_time(const KnowledgeStore *store, Knowledge knowledge, uint32_t party)
{
    for (unsigned level = store->levels; level && knowledge; level--)
        knowledge = store->nodes.items[knowledge].parts[branch_of(party, level)];
    return knowledge;
}

static bool is_node(const KnowledgeStore *store, Knowledge knowledge, const KnowledgeNode *node)
{
    return memcmp(&store->nodes.items[knowledge], node, sizeof *node) == 0;
}

/* One of the two old nodes if it is the same, so that later joins can stop at it. */
static Knowledge keep(KnowledgeStore *store, KnowledgeNode node, Knowledge a, Knowledge b)
{
    if (is_node(store, a, &node) || is_node(store, b, &node))
        return is_node(store, b, &node) ? b : a;
    VEC_PUSH(&store->nodes, node);
    return (Knowledge)store->nodes.count - 1;
}

static uint32_t raise_at(KnowledgeStore *store, uint32_t part, unsigned level, uint32_t party,
                         uint32_t time)
{
    if (!level)
        return part > time ? part : time;
    KnowledgeNode node = store->nodes.items[part];
    unsigned branch = branch_of(party, level);
    node.parts[branch] = raise_at(store, node.parts[branch], level - 1, party, time);
    return keep(store, node, part, part);
}

Knowledge knowledge_raise(KnowledgeStore *store, Knowledge knowledge, uint32_t party, uint32_t time)
{
    return raise_at(store, knowledge, store->levels, party, time);
}

static uint32_t join_at(KnowledgeStore *store, uint32_t a, uint32_t b, unsigned level)
{
    if (!level || !a || !b || a == b)
        return a > b ? a : b;
    store->steps += KNOWLEDGE_BRANCHES;
    KnowledgeNode node = store->nodes.items[a], other = store->nodes.items[b];
    for (unsigned i = 0; i < KNOWLEDGE_BRANCHES; i++)
        node.parts[i] = join_at(store, node.parts[i], other.parts[i], level - 1);
    return keep(store, node, a, b);
}

Knowledge knowledge_join(KnowledgeStore *store, Knowledge a, Knowledge b)
{
    return join_at(store, a, b, store->levels);
}
