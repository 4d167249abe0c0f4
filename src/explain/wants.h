/* wants.h: the values that a backward walk is still looking for. A want is a node, and the bytes of
 * a register, a parameter or memory that held its value at the point which the walk has reached. */
#pragma once

#include "base/numbering.h"
#include "explain/story.h"

/* Bytes within one word of 8. `owner` tells apart what each thread or block has its own of. */
typedef struct {
    uint64_t owner, word;
    unsigned first, bytes;
} Extent;

typedef struct {
    NodeId node;
    uint32_t next; /* 1 + the index of another want in the same word */
    uint8_t first, bytes;
} Want;

typedef struct {
    Story *story;
    Numbering words;
    VEC(uint32_t) heads; /* by the number of a word */
    VEC(Want) all;
    uint32_t spare; /* 1 + the index of the first of those that have been taken away */
    size_t open;
} Wants;

NodeId wants_new_node(Wants *wants, NodeKind kind, unsigned bytes);
void wants_set_inputs(Wants *wants, NodeId node, const NodeId *inputs, size_t count);

/* The node for the value that lies there now. */
NodeId wants_ask(Wants *wants, Extent extent);
/* Says that a node is whatever lies there now. */
void wants_pass_on(Wants *wants, NodeId node, Extent extent);
/* Takes away one want that lies within the extent, after splitting any that lies across its edge.
 * `first` gets the want's offset into the extent. False if there is none. */
bool wants_take(Wants *wants, Extent extent, NodeId *node, unsigned *first);
/* Takes away all the wants within the extent, and gives one node for the whole of it. */
bool wants_take_whole(Wants *wants, Extent extent, NodeId *node);

/* Calls `settle` for each want that is left, and frees the rest. */
void wants_end(Wants *wants, void (*settle)(void *context, NodeId, Extent), void *context);
