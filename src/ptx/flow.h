/* flow.h: a function's basic blocks. */
#pragma once

#include "ptx/ptx.h"

/* Instructions `first` up to `end`. The last block is empty: it is the function's end. */
typedef struct {
    size_t first, end;
} PtxBlock;

typedef struct {
    VEC(PtxBlock) blocks;
    size_t *block_of; /* by instruction, with one more for the end */
    /* The reachable blocks, each after all that lead to it except by closing a loop. */
    VEC(size_t) order;
} PtxFlow;

PtxFlow ptx_flow(const PtxFunction *function);
void ptx_flow_free(PtxFlow *flow);
/* By block: whether the only way to it is the only way on from the block before it in `order`.
 * The caller frees the result. */
bool *ptx_continuations(const PtxFunction *function, const PtxFlow *flow);

/* The label of a `bra`, or NULL for anything else. */
const PtxSymbol *ptx_branch_target(const PtxInstruction *instruction);
/* The table of a `brx`, or NULL for anything else. */
const PtxSymbol *ptx_jump_table(const PtxInstruction *instruction);
bool ptx_falls_through(const PtxInstruction *instruction);
/* By instruction: whether it can run after the one at `start`, on a path that passes none of those
 * marked in `stops`. The caller frees the result. */
bool *ptx_reach(const PtxFunction *function, size_t start, const bool *stops);
