/* compile.h: CUDA source to PTX, through NVRTC, nvcc or the cache of their results. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

typedef VEC(const char *) Strings;

/* With none, the source is PTX. */
typedef enum { COMPILER_NVRTC, COMPILER_NVCC, COMPILER_NONE } Compiler;

/* What nvcc makes beside or instead of PTX: an object file of a source's host code, by its
 * language. */
typedef enum { OBJECT_NONE, OBJECT_OF_CUDA, OBJECT_OF_CXX, OBJECT_OF_C } ObjectKind;

typedef struct {
    Compiler compiler;
    ObjectKind object;
    const char *source;
    const char *source_name; /* for messages; a path also tells where "quoted" includes are */
    int capability;
    bool omits_lines;
    bool is_unoptimised; /* so that every access in the source is still there */
    bool has_debug_info; /* which describes its types */
    Strings defines;     /* "N=16"; these win over the source's own #define */
    Strings options;     /* for the compiler */
    Strings expressions; /* kernels, named as in C++, whose symbol and exact type are wanted */
} CompileRequest;

/* What became of one of the request's expressions. */
typedef struct {
    char *symbol;
    char *type_symbol; /* a mangled name that ends with the kernel's parameter types */
} CompiledName;

typedef struct {
    Text ptx;
    Text object;
    Text log; /* warnings, or after a failure the errors in full */
    VEC(CompiledName) names;
    Arena arena; /* for the names' strings */
} Compiled;

/* The caller frees `out` after a failure too. */
bool compile_source(const CompileRequest *request, Compiled *out, Error *err);
/* How long all calls of compile_source have taken. */
double compile_seconds(void);
void compiled_free(Compiled *compiled);

/* For the compilers and the cache. */
void compiled_add_name(Compiled *compiled, const char *symbol, const char *type_symbol);
/* Fails, and empties the log, if the compiler ran out of memory: that is no verdict on the source.
 */
bool compile_had_enough_memory(Text *log, Error *err);
/* The name by which an embedded file is included, or NULL if it is no header. */
const char *compile_header_name(const char *embedded_path);
/* The value in "-Ia", "--include-path=a" or "-I", "a"; in the last form `*index` moves to it.
 * NULL if the option at `*index` is another. */
const char *compile_option_value(const Strings *options, size_t *index, const char *short_name,
                                 const char *long_name);
