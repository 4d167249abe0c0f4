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

/* The label of a `bra`, or NULL for anything else. */
const PtxSymbol *ptx_branch_target(const PtxInstruction *instruction);
/* The table of a `brx`, or NULL for anything else. */
const PtxSymbol *ptx_jump_table(const PtxInstruction *instruction);
bool ptx_falls_through(const PtxInstruction *instruction);
