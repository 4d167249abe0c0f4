/* source.h: the little that has to be read from CUDA source itself, because PTX does not keep it.
 */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

/* Puts `directive` in the place of each `#define NAME`, keeping line numbers as they are. Returns
 * whether one of them is sure to take effect. */
bool source_replace_define(const char **source, const char *name, const char *directive,
                           Arena *arena);

/* Moves `*cursor` past the next #include or __has_include, or returns false. `*name` is NULL if a
 * macro gives it. */
bool source_next_include(const char **cursor, Arena *arena, const char **name);

/* Fills `names` from the definition of `function` with `count` parameters that is nearest to
 * `line`. A name that cannot be found, as in a kernel that a macro made, is left NULL.
 * Returns whether there was such a definition. */
bool source_parameter_names(const char *source, const char *function, int line, Arena *arena,
                            const char **names, size_t count);
