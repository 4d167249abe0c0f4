/* fusion.h: which multiplications a GPU's assembler fuses into the additions that follow them.
 * PTX lets it do so where neither instruction names a rounding. The sum then rounds only once. */
#pragma once

#include "ptx/ptx.h"

typedef struct {
    bool is_fused; /* a mul whose factors some sum needs, or such a sum: an add or a sub */

    /* A fused sum is fma(a, b, addend), where a and b are as the mul read them. */
    size_t product; /* the index of the mul */
    size_t addend;  /* the number of the sum's other operand */
    bool negates_product, negates_addend;
} PtxFusion;

/* Whether it is float arithmetic that leaves its rounding to the assembler. */
bool ptx_may_fuse(const PtxInstruction *instruction);

/* By instruction; the caller frees the result. Unoptimised code gets the fusions that it would
 * most likely have if it were optimised, and so does any code for a `debug` target. */
PtxFusion *ptx_fusions(const PtxModule *module, const PtxFunction *function, bool is_unoptimised);
