/* cfunc.h: a user's C function, run in a process of its own on copies of the arrays. */
#pragma once

#include "../../kernels/cfunc/job.h"
#include "launch/call.h"

typedef struct {
    const char *data;
    size_t size;
} Binary;

typedef struct {
    Binary runner, library; /* built from kernels/cfunc/runner.c, and from the user's source */
    bool is_timed, is_quiet, needs_alignment;
    double timeout;
} CFuncRequest;

typedef struct {
    JobOutcome outcome;
    int exit_status;
    size_t param; /* the first that points into the array that was overrun */
} CFuncResult;

/* `call` is of a kernel with the function's parameters. This succeeds however the function ends;
 * the arrays change only if it returned, and was not being timed. */
bool cfunc_run(const CFuncRequest *request, const Call *call, CFuncResult *out, Error *err);
