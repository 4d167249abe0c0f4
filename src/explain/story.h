/* story.h: how some elements got their values, as a graph that leads from each value to those that
 * it was made from. The graph follows values alone, and not addresses or branches. */
#pragma once

#include "explain/replay.h"

/* Columns: id, the name that Lua sees. */
#define NODE_KINDS(X)                                                            \
    X(UNSET, "unset")     /* nothing gave it a value */                          \
    X(INPUT, "input")     /* global memory, as it was before the blocks ran */   \
    X(CUT, "cut")         /* the story is too long to say more of it */          \
    X(LITERAL, "literal") /* a number in the code */                             \
    X(GIVEN, "given")     /* an argument, an address, or one like threadIdx.x */ \
    X(COPY, "copy")       /* into a variable, or by a shuffle */                 \
    X(LOAD, "load")       /* with no input if the read was skipped */            \
    X(STORE, "store")                                                            \
    X(ATOMIC, "atomic") /* of a load of the old value, and the operand */        \
    X(OPERATION, "operation")                                                    \
    X(CALL, "call") /* of a function that is not followed inside */              \
    X(PART, "part") /* some of its input's bytes, from `first_byte` */           \
    X(JOIN, "join") /* the bytes of two inputs, the lower first */               \
    X(SAME, "same") /* stands for its input */

#define AS_NODE_KIND(id, name) NODE_##id,
typedef enum { NODE_KINDS(AS_NODE_KIND) } NodeKind;

typedef uint32_t NodeId;

typedef struct {
    NodeKind kind;
    uint8_t first_byte, bytes; /* within the operand that holds it */
    bool has_site, has_bits;
    bool is_result; /* of its site, rather than an operand */
    uint32_t site, thread;
    int line;
    uint64_t block, event;
    uint64_t address; /* of memory */
    uint64_t bits;
    const PtxOperand *holder; /* has the value after the event, or is NULL */
    uint32_t first_input, input_count;
} Node;

typedef struct {
    VEC(Node) nodes; /* the first are the elements that were asked about */
    VEC(NodeId) inputs;
    VEC(NodeId) timeline; /* those with a site, the latest first */
    bool is_cut;
} Story;

/* The story of `count` elements of `bytes` each, as `blocks` leave them. The caller frees it after
 * a failure too. */
bool story_tell(Replay *replay, BlockRange blocks, const uint64_t *addresses, size_t count,
                unsigned bytes, Story *story, Error *err);
void story_free(Story *story);

/* Looks through nodes that only stand for another. */
NodeId story_resolve(const Story *story, NodeId node);

static inline NodeId story_input(const Story *story, const Node *node, size_t index)
{
    return story_resolve(story, story->inputs.items[node->first_input + index]);
}
