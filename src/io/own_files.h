/* own_files.h: which text files this process has saved, and so knows the meaning of. */
#pragma once

#include <stdbool.h>

void own_files_add(const char *path);
/* False if the file has changed since, or is not among the latest thousand or so. */
bool own_files_has(const char *path);
