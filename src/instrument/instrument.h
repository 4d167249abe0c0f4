/* instrument.h: rewrites a kernel's PTX so that it tests its accesses, polls for a stop, and tells
 * the device runtime (kernels/runtime/) what it does. Both back ends run the result. */
#pragma once

#include "../../kernels/runtime/abi.h"
#include "compile/signature.h"
#include "ptx/ptx.h"

typedef enum { MODE_GUARD, MODE_CHECK, MODE_PROFILE, MODE_COUNT } InstrumentMode;

/* A variable, or in a frame of several the part that is one. */
typedef struct {
    const PtxSymbol *symbol;
    uint64_t offset, size;
} VariableRegion;

/* An instruction that reaches memory in a way that is not followed. */
typedef struct {
    const PtxInstruction *instruction;
    bool may_write;
} BlindSpot;

/* Instructions in a row, of one basic block and one source line. */
typedef struct {
    size_t basic_block;
    int line;
    uint64_t instructions;
} Stretch;

/* It points into the module that it was made from. */
typedef struct {
    Text ptx;
    /* Regions are numbered from ORIGIN_FIRST_PARAM: one for each parameter, then these. */
    VEC(VariableRegion) variables;
    size_t param_count;
    VEC(int) lines; /* by the index in a context; rising */
    VEC(BlindSpot) blind_spots;
    VEC(int) barrier_lines;
    VEC(Stretch) stretches; /* for a profile */
    size_t basic_blocks;

    bool has_dynamic_origins;
    bool synchronises, syncs_warps, has_fences, has_partial_barriers;
    bool is_recursive, allocates, uses_reserved_shared;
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
    const char *runtime; /* its PTX, without the header */
    bool is_unoptimised;
    int max_registers; /* 0 for no limit */
} InstrumentRequest;

void instrument(const InstrumentRequest *request, Instrumented *out);
void instrumented_free(Instrumented *instrumented);

/* Compiled on first use, and kept for the life of the process. */
const char *instrument_runtime(InstrumentMode mode, int capability, Error *err);
