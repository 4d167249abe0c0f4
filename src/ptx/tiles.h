/* tiles.h: spells out the instructions that move a tile for a whole warp, or that copy in the
 * background, as each lane's ordinary loads, stores and shuffles. Whatever follows accesses then
 * follows these too. They are `wmma.load`, `wmma.store`, `ldmatrix`, `movmatrix` and `cp.async`. */
#pragma once

#include "ptx/ptx.h"

typedef struct {
    bool includes_wmma; /* the device that will multiply has the layouts of fragments.h */
    /* A warp then meets before each product, since tests may have split it. And a misaligned tile
     * is skipped, after `gridsh.bad_tile ADDRESS, STRIDE, ALIGNMENT, IS_STORE`. That has the tile's
     * generic address, and sizes in bytes. */
    bool is_for_instrumenting;
} PtxExpansion;

/* What a whole warp has to do together. For instrumenting, each is marked by
 * `gridsh.warp_call MASK, CALL`. With more operands, that lists what every lane has to pass alike:
 * a tile's address and its stride. */
typedef enum {
    CALL_WMMA_LOAD,
    CALL_WMMA_STORE,
    CALL_WMMA_PRODUCT,
    CALL_MMA,
    CALL_LDMATRIX,
    CALL_MOVMATRIX
} PtxWarpCall;

/* Sets `*out` to a new module, or to NULL if there is nothing to expand. */
bool ptx_expand_tiles(const PtxModule *module, PtxExpansion how, PtxModule **out, Error *err);

/* Whether an instruction only serves an expansion, and so stands for no work of a GPU's. */
bool ptx_is_scaffolding(const PtxInstruction *instruction);
/* Whether a load or a store is half of a `cp.async`. */
bool ptx_is_async_access(const PtxInstruction *instruction);
