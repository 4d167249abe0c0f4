/* atomic_file.h: writes a file under a temporary name and renames it when it is whole, so that a
 * full disk or Ctrl-C never damages the file it replaces. */
#pragma once

#include "base/text.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    Text target;       /* the path, with links followed */
    Text temporary;    /* empty for a pipe or a device, which is written in place */
    size_t new_folder; /* the length of the shortest prefix of `target` that was made, or 0 */
} AtomicFile;

/* Makes missing folders. After a success, call one of the two functions below. */
bool atomic_file_open(AtomicFile *file, const char *path, Error *err);
/* Puts the file in place, or on failure discards it. */
bool atomic_file_commit(AtomicFile *file, Error *err);
/* Removes the temporary file and the folders made for it. */
void atomic_file_discard(AtomicFile *file);
