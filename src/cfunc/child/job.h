/* job.h: the memory that gridsh shares with the process that runs a C function.
 * The contents of the arrays follow the Job. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { JOB_MAX_PARAMS = 128, JOB_MAX_ARGUMENT_BYTES = 32768 };
enum { JOB_MAX_FRAMES = 16, JOB_MAX_SAMPLES = 2000, JOB_NONE = -1 };

typedef struct {
    uint64_t start, bytes; /* of its contents, counted from the start of the Job */
    bool is_writable;
} JobArray;

typedef struct {
    uint64_t place; /* in `arguments` */
    int array;      /* the array that it points into, or JOB_NONE */
    uint64_t offset;
} JobParam;

typedef struct {
    bool is_timed;
    bool needs_alignment;     /* the arrays must be aligned for vector instructions */
    double timeout;           /* seconds for one call; 0 for no limit */
    int output, error_output; /* file descriptors; JOB_NONE discards what is printed */
} JobOptions;

/* Columns: id, the name that Lua sees. */
#define JOB_ENDINGS(X)            \
    X(UNSTARTED, "unstarted")     \
    X(VANISHED, "vanished")       \
    X(RETURNED, "returned")       \
    X(EXITED, "exited")           \
    X(ASSERTED, "asserted")       \
    X(THREW, "threw")             \
    X(TIMED_OUT, "timed-out")     \
    X(OVERFLOWED, "overflowed")   \
    X(OVERRAN, "overran")         \
    X(BAD_ADDRESS, "bad-address") \
    X(SIGNALLED, "signalled")

#define AS_JOB_ENDING(id, name) JOB_##id,
typedef enum { JOB_ENDINGS(AS_JOB_ENDING) } JobEnding;

typedef enum { JOB_TOUCHES, JOB_READS, JOB_WRITES } JobAccess;

typedef struct {
    JobEnding ending;
    int signal;
    JobAccess access;
    int array;      /* the array that was overrun */
    int64_t offset; /* from that array's start; or the bad address */
    char text[256]; /* of a failed assertion, or of an exception */
    int frame_count;
    uint64_t frames[JOB_MAX_FRAMES]; /* addresses in the user's library, innermost first */

    char value_kind; /* as in invoke.h */
    long double value;
    int sample_count;
    double samples[JOB_MAX_SAMPLES]; /* seconds */
} JobOutcome;

typedef struct {
    alignas(max_align_t) char arguments[JOB_MAX_ARGUMENT_BYTES];
    JobOptions options;
    int param_count, array_count;
    JobParam params[JOB_MAX_PARAMS];
    JobArray arrays[JOB_MAX_PARAMS];
    JobOutcome outcome;
} Job;
