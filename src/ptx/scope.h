/* scope.h: the names visible at a point of a PTX module. Inner blocks hide outer names. */
#pragma once

#include "ptx/ptx.h"

enum { SCOPE_BUCKETS = 4096 };

typedef struct {
    PtxSymbol *symbol;
    size_t older; /* 1 + the index of the next binding in this bucket, or 0 */
} ScopeBinding;

/* A zeroed Scope is empty. */
typedef struct {
    VEC(ScopeBinding) bindings;
    size_t newest[SCOPE_BUCKETS];
} Scope;

void scope_bind(Scope *scope, PtxSymbol *symbol);
/* Looks only among the names bound since `mark`; 0 means all. */
PtxSymbol *scope_find(const Scope *scope, size_t mark, const char *name);
size_t scope_mark(const Scope *scope);
/* Forgets the names bound since `mark`. */
void scope_leave(Scope *scope, size_t mark);
