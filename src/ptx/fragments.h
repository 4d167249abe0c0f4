/* fragments.h: how tensor cores spread a matrix over the registers of a warp. A lane's share is its
 * fragment. PTX fixes the layouts of `mma`. It leaves those of `wmma` open, so they are the ones
 * that were recorded on a GPU. */
#pragma once

#include "ptx/ptx.h"

/* Columns: id, spelling, bytes. */
#define PTX_ELEMENTS(X) \
    X(S8, "s8", 1)      \
    X(U8, "u8", 1)      \
    X(S32, "s32", 4)    \
    X(F16, "f16", 2)    \
    X(BF16, "bf16", 2)  \
    X(TF32, "tf32", 4)  \
    X(F32, "f32", 4)    \
    X(F64, "f64", 8)

#define AS_ELEMENT(id, spelling, bytes) ELEMENT_##id,
typedef enum { ELEMENT_NONE, PTX_ELEMENTS(AS_ELEMENT) } PtxElement;

enum { MOST_FRAGMENT_REGISTERS = 8, MOST_MATRIX_ELEMENTS = 512, MOST_PRODUCT_TERMS = 32 };

/* The warp covers a matrix in patches of 8 lines. Four lanes in a row share a line, and each has
 * `run` neighbouring elements of it. */
typedef struct {
    PtxElement element;
    unsigned bytes; /* of an element */
    unsigned rows, columns;
    unsigned count; /* of a lane's elements. Any further registers repeat the first */
    unsigned run;
    bool is_by_columns; /* the lines are columns */
    const char
        *patches; /* for each bit of a patch's number: it moves `a`cross lines, or `l`engthwise */
    const PtxOperand *registers;
} PtxFragment;

typedef struct {
    unsigned row, column;
} PtxPlace;

/* One of a lane's elements. */
typedef struct {
    unsigned lane, index;
} PtxHolder;

PtxPlace ptx_fragment_place(const PtxFragment *fragment, PtxHolder holder);
PtxHolder ptx_fragment_holder(const PtxFragment *fragment, PtxPlace place);

static inline unsigned ptx_fragment_packing(const PtxFragment *fragment)
{
    return fragment->bytes < 4 ? 4 / fragment->bytes : 1;
}

/* The registers that repeat no other. */
static inline unsigned ptx_fragment_registers(const PtxFragment *fragment)
{
    return fragment->count / ptx_fragment_packing(fragment);
}

/* The type that holds an element: f32 for tf32. */
PtxType ptx_element_type(PtxElement element);

/* d = a * b + c */
typedef struct {
    PtxFragment d, a, b, c;
} PtxProduct;

/* A `wmma.load` or a `wmma.store`. */
typedef struct {
    PtxFragment fragment;
    bool is_store, is_column_major;
    const PtxOperand *address, *stride; /* the stride counts elements, and may be NULL */
} PtxTileAccess;

/* These are false for any other instruction, and for a shape or a type that is not known here. */
bool ptx_product(const PtxInstruction *instruction, PtxProduct *out);
bool ptx_tile_access(const PtxInstruction *instruction, PtxTileAccess *out);
