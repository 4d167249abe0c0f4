/* operations.h: the steps that compute or move a value in every lane, by name.
 * They are defined under lanes/, which is compiled once for each instruction set. */
#pragma once

#include "device/emulator/program.h"

typedef struct {
    const char *name; /* "add_u32"; NULL ends a table */
    StepFn *run;
    RowKind result;
} Operation;

/* The second input of the operations that narrow an f32. With no direction, they truncate. */
typedef enum {
    NARROW_NEAREST = 1,
    NARROW_UP = 2,
    NARROW_DOWN = 4,
    NARROW_FINITE = 8,
    NARROW_KEEPS_NAN = 16,
} NarrowFlags;

/* The last input of the operations on packed integers. */
typedef enum { FIRST_IS_SIGNED = 1, SECOND_IS_SIGNED = 2, ADDS_PARTS = 4 } PackedFlags;

/* The version for this processor, or NULL if there is no such operation. */
const Operation *operation_named(const char *name);
/* "" for a step that is no operation. */
const char *operation_name(StepFn *run);
