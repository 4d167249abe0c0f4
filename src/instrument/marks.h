/* marks.h: how check follows values that may be unset. A register that such a value can reach, on
 * its way to memory, an address or a branch, gets a second register that holds its mark.
 * kernels/runtime/mark.h says what a mark is, and kernels/runtime/unset.h keeps those in memory. */
#pragma once

#include "instrument/rewriter.h"
#include "runtime/mark.h"

struct Marks {
    bool *is_entered;  /* by function: its instructions are followed one by one */
    bool *is_followed; /* by symbol */
    /* By symbol: where a register may be read before anything sets it, or NULL. */
    const PtxInstruction **unset_reads;
    unsigned *places; /* by symbol: 1 + the offset of the marks of a parameter or result, or 0 */
    /* Lanes meet from different instructions, so either all of a kind pass marks, or none does. */
    bool follows_shuffles, follows_votes;
};

static inline bool marks_follow(const Rewriter *r, const PtxSymbol *symbol)
{
    return symbol && r->marks->is_followed[symbol->id];
}

/* mark_sources.c */
/* A variable that the source declares without a value; see kernels/include/gridsh_unset.h. */
typedef struct {
    UnsetLocal local;
    unsigned bytes;        /* 0 for a scalar */
    unsigned struct_bytes; /* of the struct that it is, or is an array of; or 0 */
} Declaration;

bool sources_declaration(const PtxModule *module, const PtxInstruction *instruction,
                         Declaration *out);
void sources_find_unset_reads(const PtxFunction *function, const PtxInstruction **by_symbol);
bool sources_may_divide_by_zero(const Rewriter *r, const PtxInstruction *instruction);
/* Whether an `and` or an `or` sets a bit field, after which its whole word counts as set. */
bool sources_sets_bit_field(const Rewriter *r, const PtxInstruction *instruction);
/* Whether a load is sure to read a member, rather than part of a copy that may be padding. */
bool sources_loads_member(const Rewriter *r, const PtxInstruction *load);

/* mark_flow.c */
enum { MAY_BE_GLOBAL = 1, MAY_BE_SHARED = 2, MAY_BE_LOCAL = 4 };
unsigned marks_memories(Rewriter *r, const PtxInstruction *access);
bool marks_is_vote(const PtxInstruction *instruction);
/* The parameter or result that an `ld.param` or `st.param` names, or NULL. */
const PtxSymbol *marks_param(const PtxInstruction *instruction);

/* mark_registers.c. Code may use %gridsh_mark, %gridsh_other_mark and %gridsh_is_marked. */
/* An operand that holds the symbol's mark. */
const char *mark_of(Rewriter *r, const PtxSymbol *symbol);
/* Before the current instruction, and under its guard. */
void mark_set(Rewriter *r, const PtxSymbol *target, const char *mark);
/* An operand that holds the mark of a value that is computed from these operands. */
const char *mark_combine(Rewriter *r, const PtxOperand *operands, size_t count);
/* Sets %gridsh_is_marked to whether the mark is not 0, and the current instruction runs. */
void mark_test(Rewriter *r, Text *code, const char *mark);
void mark_report_use(Rewriter *r, const PtxOperand *operand, MarkUse use);
/* The mark of a declared variable. */
unsigned mark_declare(Rewriter *r, const Declaration *declaration);

/* mark_memory.c */
void mark_frame(Rewriter *r, Text *code);
void mark_declared_memory(Rewriter *r, const Declaration *declaration);
void mark_access(Rewriter *r);
void mark_param_move(Rewriter *r);
void mark_param_copy(Rewriter *r);

/* mark_warp.c */
void mark_shuffle(Rewriter *r);
void mark_vote(Rewriter *r);
