/* rewriter.h: what the parts of the instrumentation pass share. The pass leaves the module's text
 * as it is and lists edits to it. Every name that it adds starts with gridsh_ or %gridsh_. */
#pragma once

#include "instrument/instrument.h"
#include "ptx/flow.h"
#include "ptx/fusion.h"
#include "ptx/usage.h"

/* The region that a register's value points into: a region's number, or one of these. */
typedef uint32_t Origin;
#define ORIGIN_DYNAMIC UINT32_MAX /* it varies; a companion register holds it at run time */
#define ORIGIN_UNSEEN (UINT32_MAX - 1)

/* By symbol id. */
typedef struct {
    Origin origin;          /* of a register's value, or of a variable's address */
    unsigned writes;        /* the instructions that set it */
    unsigned late_in_batch; /* the last batch that sets it after its test */
    const PtxInstruction *last_write;
    bool has_companion;
    bool is_passed;                 /* to a callee or a caller, along with its origin */
    const PtxOperand *value_passed; /* what was stored in an argument of a call */
    size_t param_number;            /* 1 + its place among its function's parameters */
    bool is_widened_result;         /* a call's result, with its origin in 8 more bytes */
} SymbolFacts;

typedef struct {
    PtxSpan span;
    size_t order;
    const char *text;
} Edit;

typedef struct Marks Marks;

typedef struct {
    const InstrumentRequest *request;
    Instrumented *out;
    Arena arena;
    VEC(Edit) edits;
    SymbolFacts *symbols;
    PtxFunctions reachable;
    size_t *publications; /* by function: the edit that publishes addresses */
    unsigned sites, batches;
    Marks *marks; /* NULL if no value that may be unset is ever used */

    const PtxFunction *function;
    PtxFlow flow;
    bool has_loops, has_conditional_atomics, has_markers;
    bool *is_quiet;     /* by instruction */
    PtxFusion *fusions; /* likewise */
    const PtxInstruction *instruction;
    const PtxInstruction *visited_at; /* where a profile counts this basic block, if it does */
    const PtxInstruction *batch_end;  /* NULL outside a batch */
    Text before, after;               /* what is added around the instruction */
    Text deferred; /* what has to wait until a call's results have all been read */
} Rewriter;

/* rewriter.c. Strings last as long as the pass. */
#define rewriter_format(r, ...) arena_printf(&(r)->arena, __VA_ARGS__)
const char *rewriter_source(Rewriter *r, PtxSpan span);
void rewriter_replace(Rewriter *r, PtxSpan span, const char *text);
void rewriter_insert(Rewriter *r, size_t at, const char *text);
void rewriter_apply_edits(Rewriter *r);
/* One statement, on a line of its own. */
void emit(Text *code, const char *format, ...) PRINTF_LIKE(2);
/* The instruction's guard, such as "@!%p1 ", or "". */
const char *rewriter_guard(Rewriter *r, bool negated);
PtxSpan rewriter_opcode_span(const Rewriter *r);
/* An operand that holds the context of the current instruction. */
const char *rewriter_context(Rewriter *r, Text *code, bool adds_to_path);
/* The same for an access, whose context numbers its site. */
const char *rewriter_site(Rewriter *r, Text *code);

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
    RULE_MIX,    /* ORIGIN_MIXED if a or b is a pointer */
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
/* Whether an address of varying origin may be more than a loaded pointer and a constant. */
bool origin_is_indexed(Rewriter *r, const PtxOperand *address);
/* NULL if the region is not a variable. */
const VariableRegion *origin_variable(const Rewriter *r, Origin origin);

/* companion.c: origins at run time. */
const char *companion_name(Rewriter *r, const PtxSymbol *symbol);
/* An operand that holds the origin of `operand`; `scratch` is a 64-bit register that it may use. */
const char *companion_value(Rewriter *r, Text *code, const PtxOperand *operand,
                            const char *scratch);
void companion_update(Rewriter *r);
/* For check: tells the runtime of a pointer that leaves its origin behind by going to memory. */
void companion_note_store(Rewriter *r);

/* rounding.c */
/* Sets `fusions`, which the caller frees. */
void rounding_begin_function(Rewriter *r, Text *prologue);
/* The instruction's text, with nothing about its rounding left to the assembler. */
const char *rounding_source(Rewriter *r, const PtxInstruction *instruction);
void rounding_rewrite(Rewriter *r);

/* access.c */
typedef struct {
    const PtxOperand *address;
    PtxSpace space;
    unsigned size;      /* the bytes that matter */
    unsigned alignment; /* the whole width of the instruction */
    unsigned flags;
    Origin origin;
} Access;

/* Whether addresses in the space are 32-bit offsets. */
bool has_window(PtxSpace space);
/* The address of a load, store or atomic that needs a test, or NULL. */
const PtxOperand *access_address(const PtxInstruction *instruction);
bool access_may_write(const PtxInstruction *instruction);
unsigned access_width(const PtxInstruction *instruction);
void access_protect(Rewriter *r);
bool access_is_static(const Rewriter *r, const Access *access);
/* The access as the runtime wants it described. */
unsigned access_word(const Rewriter *r, const Access *access);
/* Makes %gridsh_address generic, and returns an operand that holds the origin. */
const char *access_make_generic(Rewriter *r, const Access *access);
/* Zeroes the results of the current access, and goes past it. */
void access_emit_skip(Rewriter *r);
/* Whether the instruction is a load that an inline test can pass. */
bool access_is_plain_load(Rewriter *r, const PtxInstruction *instruction);
/* Sets %gridsh_test if such loads from `start` up to `end` bytes past its register are all sound.
 */
void access_test_reach(Rewriter *r, const PtxInstruction *load, int64_t start, int64_t end);

/* bounds.c. Its code needs a scope, which the caller closes. */
void bounds_open_scope(Rewriter *r);
/* Sets %gridsh_address, and %gridsh_offset too if the region is known when compiling. The functions
 * below are only for such accesses. */
void bounds_emit_place(Rewriter *r, const Access *access, bool knows_region);
/* Sets %gridsh_test if the access is sound. */
void bounds_emit_test(Rewriter *r, const Access *access);
/* Goes to gridsh_fast if the access is sound, and otherwise sets its address and offset. */
void bounds_emit_shortcut(Rewriter *r, const Access *access);
/* Marks the elements as written, if the array keeps a record. */
void bounds_emit_marking(Rewriter *r, const Access *access);

/* indices.c, for check. indices_survey prepares the function, after origin_analyse. */
void indices_survey(Rewriter *r);
bool indices_apply_to(const Rewriter *r, const PtxOperand *address);
void indices_emit_tests(Rewriter *r, const Access *access);
void indices_rewrite(Rewriter *r);

/* marks.h, for check: values that may be unset. The analysis needs every function's origins. */
void marks_analyse(Rewriter *r, const PtxFunctions *functions);
void marks_begin_function(Rewriter *r, Text *code);
/* Whether the instruction has an operand with a mark. */
bool marks_concern(const Rewriter *r, const PtxInstruction *instruction);
/* It comes before access_protect, so that what it adds after an access is skipped with it. */
void marks_rewrite(Rewriter *r);

/* padding.c */
/* The layout of the structs of that size, or NULL. */
const char *padding_layout(const Rewriter *r, uint64_t bytes);
/* An operand that holds `word`, the description of the current access, less any padding. */
const char *padding_leave_out(Rewriter *r, unsigned word);

/* target.c */
void target_rewrite(Rewriter *r);

/* tiles.c */
void tiles_survey(Rewriter *r);
void tiles_rewrite(Rewriter *r);

/* warp_calls.c */
void warp_calls_rewrite(Rewriter *r);

/* visits.c */
void visits_count(Rewriter *r);

/* batch.c */
void batch_begin(Rewriter *r);
void batch_end(Rewriter *r);

/* calls.c: the hidden parameters of a function: its context, and the origins of its pointers. */
bool takes_hidden_params(const PtxFunction *function);
bool is_wide_scalar(const PtxSymbol *param);
void calls_rewrite_heads(Rewriter *r, const PtxFunction *function);
void calls_rewrite_call(Rewriter *r);
/* The value that a `st.param` hands to a callee or caller along with its origin, or NULL. */
const PtxOperand *calls_value_passed(const Rewriter *r, const PtxInstruction *instruction);
void calls_pass_origin(Rewriter *r);

/* control.c */
bool control_closes_loop(const PtxFunction *function, const PtxInstruction *instruction);
bool control_is_blind_spot(const PtxInstruction *instruction);
void control_rewrite(Rewriter *r);

/* lanes.c. It comes before marks_rewrite, whose own shuffles and votes use the same mask. */
bool lanes_has_mask(const PtxInstruction *instruction);
void lanes_rewrite(Rewriter *r);

/* sync.c */
bool sync_is_block_barrier(const PtxInstruction *instruction);
void sync_rewrite(Rewriter *r);
/* For an access: what comes before its test, and what lies directly around the instruction. */
void sync_before_access(Rewriter *r);
void sync_around_access(Rewriter *r, unsigned flags);

/* uses.c and quiet.c, for check. Each has its function prepared after origin_analyse. */
void uses_survey(Rewriter *r);
/* The flags to add to those that the current access has by itself. */
unsigned uses_flags(Rewriter *r, unsigned flags);
void quiet_find(Rewriter *r);
void quiet_declare(Rewriter *r, Text *code);
/* Goes to gridsh_perform if the current access is a quiet load that is sound. */
void quiet_emit_test(Rewriter *r, const Access *access);
