/* compile.h: CUDA source to PTX, through NVRTC. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

typedef VEC(const char *) Strings;

typedef struct {
    const char *source;
    const char *source_name; /* for messages; a path also tells where "quoted" includes are */
    int capability;
    bool omits_lines;
    bool is_unoptimised; /* so that every access in the source is still there */
    Strings defines;     /* "N=16"; these win over the source's own #define */
    Strings options;     /* for NVRTC */
    Strings expressions; /* kernels, named as in C++, whose symbol and exact type are wanted */
} CompileRequest;

/* What became of one of the request's expressions. */
typedef struct {
    char *symbol;
    char *type_symbol; /* a mangled name that ends with the kernel's parameter types */
} CompiledName;

typedef struct {
    Text ptx;
    Text log; /* warnings, or after a failure the errors in full */
    VEC(CompiledName) names;
} Compiled;

/* The caller frees `out` after a failure too. The error's line is that of the first mistake. */
bool compile_source(const CompileRequest *request, Compiled *out, Error *err);
void compiled_free(Compiled *compiled);
