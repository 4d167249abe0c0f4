/* instrument.h: rewrites a kernel's PTX so that it tests its accesses, polls for a stop, and tells
 * the device runtime (kernels/runtime/) what it does. Both back ends run the result. */
#pragma once

#include "compile/compile.h"
#include "compile/signature.h"
#include "ptx/ptx.h"
#include "runtime/abi.h"

typedef enum { MODE_GUARD, MODE_CHECK, MODE_PROFILE, MODE_COUNT } InstrumentMode;

/* A variable, or the part of a function's local frame that holds one variable. */
typedef struct {
    const PtxSymbol *symbol;
    uint64_t offset, size;
} VariableRegion;

/* An instruction that reaches memory in a way that is not followed. */
typedef struct {
    const PtxInstruction *instruction;
    bool may_write;
} BlindSpot;

/* An inner subscript of the source, as its marker describes it. */
typedef struct {
    uint64_t number, extent;
    uint64_t item_bytes; /* 0 if an item is very large */
} Subscript;

/* Instructions in a row, of one basic block and one source line. */
typedef struct {
    size_t basic_block;
    int line;
    uint64_t instructions;
} Stretch;

/* A variable that is declared without a value. */
typedef struct {
    const char *name; /* in the module's text, so no NUL ends it */
    size_t name_length;
    int line;
    bool is_scalar;
} UnsetLocal;

/* What it takes to follow a kernel's unset values; see marks.h. */
typedef struct {
    VEC(UnsetLocal) locals;
    unsigned param_bytes;
    bool follows_local_memory, follows_shared_memory;
    bool has_dynamic_frames; /* from alloca */
} MarkNeeds;

/* The rewritten kernel. Its pointers lead into the PtxModule, which has to outlive it. */
typedef struct {
    Text ptx;
    /* Regions are numbered from ORIGIN_FIRST_PARAM: one for each parameter, then these. */
    VEC(VariableRegion) variables;
    size_t param_count;
    VEC(int) lines;           /* by the index in a context; rising */
    bool shares_last_line;    /* later lines go under the last of those */
    VEC(int) doubtful_copies; /* lines that copy bytes which may be padding or a member */
    VEC(BlindSpot) blind_spots;
    VEC(Subscript) subscripts;
    VEC(int) barrier_lines;
    VEC(Stretch) stretches; /* for a profile */
    size_t basic_blocks;
    MarkNeeds marks;

    /* A bit for each parameter that the code may read or write through. The last bit stands for
     * all the later parameters too. */
    uint64_t read_params, written_params;

    bool has_dynamic_origins;
    bool follows_copies;     /* it has `cp.async`, and is told of the waits */
    bool loses_copies;       /* it has `cp.async`, but may wait through an `mbarrier` */
    bool has_shared_aliases; /* it names several extern __shared__ arrays */
    bool synchronises, syncs_warps, has_named_barriers, has_cluster_barriers;
    bool needs_journal; /* it may order accesses in ways that the shadow does not follow */
    bool reads_flags;   /* it acts on what an atomic or volatile access reads */
    bool is_recursive, allocates, prints, uses_reserved_shared;
    uint64_t frame_bytes; /* of all its functions */
} Instrumented;

/* The kernel gets one more parameter, 8-byte aligned: a RuntimeWave, and then a RuntimeFastRegion
 * for each of its own. The module also gets an array of the generic addresses of `variables`, with
 * 0 for those of shared and local memory. */
#define VARIABLE_ADDRESSES "gridsh_variable_addresses"

typedef struct {
    InstrumentMode mode;
    const PtxModule *module;
    const PtxFunction *entry;
    const Signature *signature;
    const PtxModule *runtime;
    const char *native_runtime; /* the device's own, if it has one for this mode */
    Strings layouts; /* of structs, one for each size: "x...xxxx" has a dot for a byte of padding,
                        and ? for one that may be */
    bool is_unoptimised;
    bool is_for_emulator;    /* it names lines by `.loc`, and has its own inline test */
    int max_registers;       /* 0 for no limit */
    bool must_stay_resident; /* so the limit holds beside the kernel's own bounds */
} InstrumentRequest;

void instrument(const InstrumentRequest *request, Instrumented *out);
void instrumented_free(Instrumented *instrumented);

/* The runtime that suits a request: compiled on first use, and kept for the life of the process. */
const PtxModule *instrument_runtime(const InstrumentRequest *wanted, int capability, Error *err);
/* Whether the module shuffles or votes without `.sync`, which only targets before sm_70 allow. */
bool instrument_needs_lockstep(const PtxModule *module);
/* Whether a check of this unoptimised module could use `layouts`. */
bool instrument_may_copy_structs(const PtxModule *module);
/* Whether it declares a local struct without a value, which is another use for `layouts`. */
bool instrument_declares_structs(const PtxModule *module);
