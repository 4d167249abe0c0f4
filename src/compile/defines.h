/* defines.h: how a request's defines reach the compiler. They are written as #define lines, since
 * -DT=4 would also rewrite every T in the compiler's own headers. */
#pragma once

#include "compile/compile.h"

typedef struct {
    const char *source; /* its own #define of each has the new value; no line has moved */
    const char *header; /* the rest, to go before the source */
    Strings options;    /* the request's, less each -D; the caller frees the items */
} Defined;

Defined defines_apply(const CompileRequest *request, Arena *arena);
