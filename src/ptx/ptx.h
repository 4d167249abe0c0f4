/* ptx.h: a parsed PTX module. The parser accepts any instruction that is well formed; whoever runs
 * or rewrites it decides what is supported. Everything belongs to the module. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "ptx/ops.h"

typedef struct PtxSymbol PtxSymbol;
typedef struct PtxFunction PtxFunction;

/* Byte offsets into the module's text; `end` is one past the last. */
typedef struct {
    size_t start, end;
} PtxSpan;

/* One element of a variable's initial value: `bits`, plus the address of `symbol` if there is one.
 */
typedef struct {
    uint64_t bits;
    const PtxSymbol *symbol;
} PtxInitial;

typedef enum { SYMBOL_REGISTER, SYMBOL_VARIABLE, SYMBOL_FUNCTION, SYMBOL_LABEL } PtxSymbolKind;

struct PtxSymbol {
    PtxSymbolKind kind;
    const char *name;
    size_t id; /* dense over the module, for side tables */
    PtxType type;
    PtxSpan span; /* of its declaration */

    /* variables */
    PtxSpace space;
    uint64_t size, align; /* size is 0 for `extern name[]` */
    bool is_array, is_extern;
    const PtxInitial *initial;
    size_t initial_count;

    PtxFunction *function;            /* functions */
    size_t position;                  /* labels: the index of the instruction that follows */
    const struct PtxOperand *targets; /* the labels of a jump table */
    size_t target_count;
};

typedef enum {
    OPERAND_SINK,    /* _ */
    OPERAND_SYMBOL,  /* symbol + value */
    OPERAND_SPECIAL, /* name, such as "%tid.x" */
    OPERAND_INTEGER, /* value */
    OPERAND_F32,     /* value holds the bits */
    OPERAND_F64,
    OPERAND_ADDRESS, /* [symbol + value]; the symbol may be missing */
    OPERAND_LIST,    /* {items} or (items) */
    OPERAND_PAIR,    /* items[0] | items[1] */
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind;
    bool negated;
    const PtxSymbol *symbol;
    const char *name;
    uint64_t value;
    struct PtxOperand *items;
    size_t count;
    PtxSpan span;
} PtxOperand;

enum { PTX_MAX_TYPES = 4, PTX_MAX_MODIFIERS = 12 };

typedef struct {
    PtxOp op;
    const char *spelling; /* "ld.global.nc.v4.f32" */
    PtxSpace space;
    unsigned vector; /* 1 without .v2 or .v4 */
    PtxType types[PTX_MAX_TYPES];
    const char *modifiers[PTX_MAX_MODIFIERS]; /* the other words, without their dots */
    size_t type_count, modifier_count;

    const PtxSymbol *guard;
    bool guard_negated;
    PtxOperand *operands;
    size_t operand_count;

    uint32_t used_bytes; /* if the compiler says that a load needs only some: a bit for each */
    bool has_unused_bytes;
    PtxSpan mask_pragma; /* the pragma that gave `used_bytes` */

    int line; /* the innermost line in the file of its kernel, or 0 */
    PtxSpan span;
} PtxInstruction;

typedef VEC(const PtxSymbol *) PtxSymbols;

/* One declaration of a function, or its definition. A missing list has an empty span. */
typedef struct {
    PtxSpan whole, results, params;
} PtxHead;

struct PtxFunction {
    const PtxSymbol *symbol;
    size_t index; /* in the module's functions */
    bool is_entry, has_body;
    bool address_taken;
    PtxSymbols results, params;
    PtxSymbols locals; /* the registers, variables and labels of the body */
    VEC(PtxInstruction) code;
    VEC(PtxHead) heads;
    size_t body_start, code_start; /* of its "{", and of what follows its declarations */
    bool limits_registers;
    uint64_t max_threads;       /* from __launch_bounds__, or 0 */
    uint64_t required_block[3]; /* from .reqntid, or zeros */
    int line;                   /* of its definition, or 0 */
    uint64_t file;              /* the .file number of its definition, or 0 */
};

typedef struct {
    uint64_t number;
    const char *path;
} PtxFile;

typedef struct {
    int number;  /* 90 for sm_90a */
    char suffix; /* 'a' for sm_90a, or 0 */
    bool has_independent_textures, is_for_debugging;
    PtxSpan span; /* of the whole directive */
} PtxTarget;

typedef struct {
    Arena arena;
    const char *text;
    int version; /* 807 for 8.7 */
    PtxSpan version_span;
    PtxTarget target;
    VEC(PtxSpan) debug_sections; /* but not the strings, which `.loc` refers to */
    VEC(PtxSpan) locations;      /* the `.loc` directives */
    VEC(PtxFile) files;
    VEC(PtxFunction *) functions;
    PtxSymbols variables; /* those outside functions */
    size_t symbol_count;
    size_t header_end; /* of the version, target and address size */
} PtxModule;

PtxModule *ptx_parse(const char *text, Error *err);
void ptx_free(PtxModule *module);

/* The path of the file in which a function is defined, or NULL. */
const char *ptx_source_path(const PtxModule *module, const PtxFunction *function);
PtxFunction *ptx_find_function(const PtxModule *module, const char *name);
bool ptx_has_modifier(const PtxInstruction *instruction, const char *word);
/* The registers that an instruction sets. */
size_t ptx_written_operands(const PtxInstruction *instruction, const PtxOperand **first);

/* The parts of a call. Missing lists are empty; `callee` is NULL for a call through a pointer. */
typedef struct {
    PtxOperand results, target, arguments;
    const PtxFunction *callee;
} PtxCall;

PtxCall ptx_call(const PtxInstruction *instruction);
