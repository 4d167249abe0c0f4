/* operations.h: the steps that compute or move a value in every lane, by name.
 * They are defined under lanes/, which is compiled once for each instruction set. */
#pragma once

#include "emulator/program.h"

typedef struct {
    const char *name; /* "add_u32"; NULL ends a table */
    StepFn *run;
    RowKind result;
} Operation;

/* The version for this processor, or NULL if there is no such operation. */
const Operation *operation_named(const char *name);
