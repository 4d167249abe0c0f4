/* cfunc.h: a user's C function, run in a process of its own on copies of the arrays. */
#pragma once

#include "cfunc/child/job.h"
#include "launch/call.h"

typedef struct {
    const char *data;
    size_t size;
} Binary;

typedef struct {
    Binary runner, library; /* built from src/cfunc/child/runner.c, and from the user's source */
    bool is_timed, is_quiet, needs_alignment;
    double timeout;
} CFuncRequest;

typedef struct {
    JobOutcome outcome;
    int exit_status;
    size_t param; /* the first parameter that points into the overrun array */
} CFuncResult;

/* `call` binds the arguments to a kernel that has the function's parameters. A function that
 * crashes is an outcome, not a failure. The arrays change only if the function returned, and was
 * not being timed. */
bool cfunc_run(const CFuncRequest *request, const Call *call, CFuncResult *out, Error *err);
