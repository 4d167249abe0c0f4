/* rewriter.h: what the parts of the instrumentation pass share. The pass leaves the module's text
 * as it is and lists edits to it. Every name that it adds starts with gridsh_ or %gridsh_. */
#pragma once

#include "instrument/instrument.h"
#include "ptx/flow.h"

/* The region that a register's value points into: a region's number, or one of these. */
typedef uint32_t Origin;
#define ORIGIN_DYNAMIC UINT32_MAX /* it varies; a companion register holds it at run time */
#define ORIGIN_UNSEEN (UINT32_MAX - 1)

/* By symbol id. */
typedef struct {
    Origin origin;          /* of a register's value, or of a variable's address */
    unsigned writes;        /* the instructions that set it */
    unsigned late_in_batch; /* the last batch that sets it after its test */
    bool has_companion;
    const PtxOperand *value_passed; /* what was stored in an argument of a call */
    size_t param_number;            /* 1 + its place among its function's parameters */
    bool is_widened_result;         /* a call's result, with its origin in 8 more bytes */
} SymbolFacts;

typedef struct {
    PtxSpan span;
    size_t order;
    const char *text;
} Edit;

typedef struct {
    const InstrumentRequest *request;
    Instrumented *out;
    Arena arena;
    VEC(Edit) edits;
    SymbolFacts *symbols;
    size_t *publications; /* by function: the edit that publishes addresses */
    unsigned sites, batches;

    const PtxFunction *function;
    PtxFlow flow;
    bool has_loops;
    const PtxInstruction *instruction;
    const PtxInstruction *batch_end; /* NULL outside a batch */
    Text before, after;              /* what is added around the instruction */
    Text deferred; /* what has to wait until a call's results have all been read */
} Rewriter;

/* rewriter.c. Strings last as long as the pass. */
const char *rewriter_format(Rewriter *r, const char *format, ...) PRINTF_LIKE(2);
const char *rewriter_source(Rewriter *r, PtxSpan span);
void rewriter_replace(Rewriter *r, PtxSpan span, const char *text);
void rewriter_insert(Rewriter *r, size_t at, const char *text);
void rewriter_apply_edits(Rewriter *r);
/* One statement, on a line of its own. */
void emit(Text *code, const char *format, ...) PRINTF_LIKE(2);
/* The instruction's guard, such as "@!%p1 ", or "". */
const char *rewriter_guard(Rewriter *r, bool negated);
/* An operand that holds the context of the current instruction. */
const char *rewriter_context(Rewriter *r, Text *code, bool adds_to_path);

/* Calls the runtime. `types` has a letter for the result and then one for each argument: w for a
 * 32-bit word, d for a 64-bit one, and - for no result. */
void emit_call(Text *code, const char *guard, const char *function, const char *types,
               const char *result, const char *const *arguments);
#define call_runtime(code, guard, function, types, result, ...) \
    emit_call(code, guard, function, types, result, (const char *const[]){__VA_ARGS__})

/* origin.c: the analysis. How the first operand of an instruction gets its origin: */
typedef enum {
    RULE_FIXED,  /* `fixed` */
    RULE_COPY,   /* from a */
    RULE_ADD,    /* from whichever of a and b is a pointer */
    RULE_SUB,    /* from a; the difference of two pointers into one region is a number */
    RULE_SELECT, /* from a or b */
    RULE_SPOIL,  /* unknown for good if a or b is a pointer */
    RULE_LOADED, /* from memory, or from a caller or callee */
} RuleKind;

typedef struct {
    RuleKind kind;
    Origin fixed;
    const PtxOperand *a, *b;
} Rule;

Rule origin_rule(Rewriter *r, const PtxInstruction *instruction);
Origin origin_of_operand(Rewriter *r, const PtxOperand *operand);
/* Finds the origin of each register of the function, and which need companions. */
void origin_analyse(Rewriter *r);
/* NULL if the region is not a variable. */
const VariableRegion *origin_variable(const Rewriter *r, Origin origin);
/* The registers that an instruction sets. */
size_t written_operands(const PtxInstruction *instruction, const PtxOperand **first);

/* companion.c: origins at run time. */
const char *companion_name(Rewriter *r, const PtxSymbol *symbol);
/* An operand that holds the origin of `operand`; `scratch` is a 64-bit register that it may use. */
const char *companion_value(Rewriter *r, Text *code, const PtxOperand *operand,
                            const char *scratch);
void companion_update(Rewriter *r);

/* access.c */
/* The address of a load, store or atomic that needs a test, or NULL. */
const PtxOperand *access_address(const PtxInstruction *instruction);
unsigned access_width(const PtxInstruction *instruction);
void access_protect(Rewriter *r);
/* Whether it is a load that an inline test can pass. */
bool access_is_plain_load(Rewriter *r, const PtxInstruction *instruction);
/* Sets %gridsh_test if such loads from `start` up to `end` bytes past its register are all sound.
 */
void access_test_reach(Rewriter *r, const PtxInstruction *load, int64_t start, int64_t end);

/* padding.c */
bool padding_may_be_read(const Rewriter *r, const PtxInstruction *instruction);

/* visits.c */
void visits_count(Rewriter *r);

/* batch.c */
void batch_begin(Rewriter *r);
void batch_end(Rewriter *r);

/* calls.c: the hidden parameters of a function: its context, and the origins of its pointers. */
bool takes_hidden_params(const PtxFunction *function);
bool is_wide_scalar(const PtxSymbol *param);
bool returns_origin(const PtxFunction *function);
void calls_rewrite_heads(Rewriter *r, const PtxFunction *function);
void calls_rewrite_call(Rewriter *r);
/* The value that a `st.param` hands to a callee or caller along with its origin, or NULL. */
const PtxOperand *calls_value_passed(const Rewriter *r, const PtxInstruction *instruction);
void calls_pass_origin(Rewriter *r);

/* control.c: loops, traps, barriers, fences and the grid's indices. */
bool control_closes_loop(const PtxFunction *function, const PtxInstruction *instruction);
void control_rewrite(Rewriter *r);
