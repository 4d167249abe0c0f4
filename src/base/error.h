/* error.h: how core code reports failure. A function that can fail returns false (or NULL) and
 * fills an Error; only the bindings turn one into a Lua error. */
#pragma once

#include <stdbool.h>

/* Columns: id, the `kind` that a script sees. */
#define ERROR_KINDS(X)                  \
    X(ARGUMENT, "argument")             \
    X(COMPILE, "compile")               \
    X(BAD_LAUNCH, "bad-launch")         \
    X(OUT_OF_BOUNDS, "out-of-bounds")   \
    X(MISALIGNED, "misaligned")         \
    X(DIVERGENCE, "barrier-divergence") \
    X(ASSERT, "assert")                 \
    X(TRAP, "trap")                     \
    X(TIMEOUT, "timeout")               \
    X(INTERRUPTED, "interrupted")       \
    X(UNSUPPORTED, "unsupported")       \
    X(DEVICE, "device")                 \
    X(OUT_OF_MEMORY, "device")          \
    X(FILE, "file")

#define AS_ERROR_KIND(id, name) ERROR_##id,
typedef enum { ERROR_KINDS(AS_ERROR_KIND) } ErrorKind;

typedef struct {
    ErrorKind kind;
    int line; /* in the user's source or data file; 0 if there is none */
    char text[1024];
} Error;

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void error_fill(Error *err, ErrorKind kind, int line, const char *format, ...) PRINTF_LIKE(4);

/* For `return fail(err, ...)`. Macros, so that static analysis sees that they are false. */
#define fail(err, kind, ...) (error_fill(err, kind, 0, __VA_ARGS__), false)
#define fail_at(err, kind, line, ...) (error_fill(err, kind, line, __VA_ARGS__), false)

const char *error_kind_name(ErrorKind kind);
