/* files.h: small files, read and written whole. A false return leaves the reason in errno. */
#pragma once

#include "base/text.h"

/* Appends a regular file's bytes. Anything else, such as a pipe, is refused. */
bool files_read(const char *path, Text *out);
bool files_write(const char *path, const Text *contents);
