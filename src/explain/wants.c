#include "explain/wants.h"

#include <stdlib.h>

NodeId wants_new_node(Wants *wants, NodeKind kind, unsigned bytes)
{
    VEC_PUSH(&wants->story->nodes, (Node){.kind = kind, .bytes = (uint8_t)bytes});
    return (NodeId)wants->story->nodes.count - 1;
}

void wants_set_inputs(Wants *wants, NodeId node, const NodeId *inputs, size_t count)
{
    Story *story = wants->story;
    story->nodes.items[node].first_input = (uint32_t)story->inputs.count;
    story->nodes.items[node].input_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&story->inputs, inputs[i]);
}

static void redefine(Wants *wants, NodeId node, NodeKind kind, const NodeId *inputs, size_t count)
{
    wants->story->nodes.items[node].kind = kind;
    wants_set_inputs(wants, node, inputs, count);
}

/* The link to the first want of the extent's word that overlaps it, or that is exactly it. */
static uint32_t *find_link(Wants *wants, Extent extent, bool exactly)
{
    uint32_t word;
    if (!numbering_find(&wants->words, extent.owner, extent.word, &word))
        return NULL;
    for (uint32_t *link = &wants->heads.items[word]; *link;) {
        Want *want = &wants->all.items[*link - 1];
        if (exactly ? want->first == extent.first && want->bytes == extent.bytes
                    : want->first < extent.first + extent.bytes &&
                          extent.first < (unsigned)want->first + want->bytes)
            return link;
        link = &want->next;
    }
    return NULL;
}

static void add(Wants *wants, NodeId node, Extent extent)
{
    uint32_t word = numbering_of(&wants->words, extent.owner, extent.word);
    if (word == wants->heads.count)
        VEC_PUSH(&wants->heads, 0);
    Want want = {node, wants->heads.items[word], (uint8_t)extent.first, (uint8_t)extent.bytes};
    if (!wants->spare) {
        VEC_PUSH(&wants->all, (Want){0});
        wants->spare = (uint32_t)wants->all.count;
    }
    Want *room = &wants->all.items[wants->spare - 1];
    wants->heads.items[word] = wants->spare;
    wants->spare = room->next;
    *room = want;
    wants->open++;
}

NodeId wants_ask(Wants *wants, Extent extent)
{
    const uint32_t *link = find_link(wants, extent, true);
    if (link)
        return wants->all.items[*link - 1].node;
    NodeId node = wants_new_node(wants, NODE_UNSET, extent.bytes);
    add(wants, node, extent);
    return node;
}

void wants_pass_on(Wants *wants, NodeId node, Extent extent)
{
    const uint32_t *link = find_link(wants, extent, true);
    if (link)
        redefine(wants, node, NODE_SAME, &wants->all.items[*link - 1].node, 1);
    else
        add(wants, node, extent);
}

static void split(Wants *wants, Want want, Extent word, unsigned at)
{
    Extent low = {word.owner, word.word, want.first, at - want.first};
    Extent high = {word.owner, word.word, at, want.bytes - low.bytes};
    NodeId halves[2] = {wants_ask(wants, low), 0};
    halves[1] = wants_ask(wants, high);
    redefine(wants, want.node, NODE_JOIN, halves, 2);
}

bool wants_take(Wants *wants, Extent extent, NodeId *node, unsigned *first)
{
    for (uint32_t *link; (link = find_link(wants, extent, false));) {
        Want *room = &wants->all.items[*link - 1], want = *room;
        room->next = wants->spare;
        wants->spare = *link;
        *link = want.next;
        wants->open--;
        if (want.first < extent.first) {
            split(wants, want, extent, extent.first);
        } else if ((unsigned)want.first + want.bytes > extent.first + extent.bytes) {
            split(wants, want, extent, extent.first + extent.bytes);
        } else {
            *node = want.node;
            *first = want.first - extent.first;
            return true;
        }
    }
    return false;
}

bool wants_take_whole(Wants *wants, Extent extent, NodeId *whole)
{
    bool has_whole = false;
    NodeId node;
    for (unsigned first; wants_take(wants, extent, &node, &first); has_whole = true) {
        bool is_whole = wants->story->nodes.items[node].bytes == extent.bytes;
        if (!has_whole)
            *whole = is_whole ? node : wants_new_node(wants, NODE_UNSET, extent.bytes);
        if (node != *whole)
            redefine(wants, node, is_whole ? NODE_SAME : NODE_PART, whole, 1);
        wants->story->nodes.items[node].first_byte = (uint8_t)first;
    }
    return has_whole;
}

void wants_end(Wants *wants, void (*settle)(void *context, NodeId, Extent), void *context)
{
    for (size_t word = 0; word < wants->heads.count; word++) {
        NumberedPair key = wants->words.pairs.items[word];
        for (uint32_t link = wants->heads.items[word]; link;) {
            Want want = wants->all.items[link - 1];
            settle(context, want.node, (Extent){key.first, key.second, want.first, want.bytes});
            link = want.next;
        }
    }
    numbering_end(&wants->words);
    free(wants->heads.items);
    free(wants->all.items);
}
