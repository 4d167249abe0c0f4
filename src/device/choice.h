/* choice.h: which back end the user asked for. It is opened when first needed. */
#pragma once

#include "device/backend.h"

enum { CHOICE_AUTO = -2, CHOICE_EMULATOR = -1 };

typedef struct {
    int wanted; /* one of the above, or a GPU's index */
    Backend *backend;
    Error no_gpu; /* why `auto` took the emulator; empty if it did not */
} DeviceChoice;

/* Reads "auto", "cpu" or a number. */
bool choice_parse(DeviceChoice *choice, const char *word);
/* Fails at once if a GPU was asked for on a machine that plainly has none; loads nothing on one
 * that may have. */
bool choice_check_early(DeviceChoice *choice, Error *err);
Backend *choice_open(DeviceChoice *choice, Error *err);
void choice_close(DeviceChoice *choice);
