/* atomic_file.h: writes a file under a temporary name and renames it when it is whole, so that a
 * full disk or Ctrl-C never damages the file it replaces. */
#pragma once

#include "base/text.h"

#include <stdio.h>

typedef bool FileWriter(FILE *stream, const void *contents, Error *err);

/* Makes missing folders. A failure or the shell's end removes them, and the temporary file. */
bool atomic_file_save(const char *path, FileWriter *writer, const void *contents, Error *err);
