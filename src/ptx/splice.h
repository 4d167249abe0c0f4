/* splice.h: makes a new module from the text of another, with parts of it replaced. */
#pragma once

#include "ptx/ptx.h"

/* An empty span inserts. */
typedef struct {
    PtxSpan span;
    const char *text;
} PtxSplice;

typedef VEC(PtxSplice) PtxSplices;

/* The splices may be in any order, but no two overlap or start at the same place. */
PtxModule *ptx_splice(const PtxModule *module, PtxSplices *splices, Error *err);

/* `code`, made to run only where the instruction's guard holds. */
const char *ptx_under_guard(Arena *arena, const PtxInstruction *instruction, const char *code);
