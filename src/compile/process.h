/* process.h: running a compiler, with no shell between, in a folder of its own for scratch files.
 */
#pragma once

#include "compile/compile.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX];
} Scratch;

bool scratch_make(Scratch *scratch, Error *err);
/* With all that it holds. */
void scratch_remove(const Scratch *scratch);

/* Runs `words`, which end with NULL, reading `input` and with both outputs going to `log`.
 * False if it could not start, or was killed; Ctrl-C kills it. */
bool process_run(const Strings *words, const Scratch *scratch, const Text *input, Text *log,
                 int *exit_status, Error *err);
