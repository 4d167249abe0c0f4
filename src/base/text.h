/* text.h: a growable string, and numbers written for people. */
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed Text is empty. */
typedef struct {
    char *chars;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *start, size_t length);
void text_add(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(Text *text, const char *format, va_list args);
/* Never NULL; valid until the text changes. */
const char *text_string(const Text *text);
void text_free(Text *text);

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *string, const char *prefix);
/* Whether `word` is one of the space-separated `words`. */
bool text_is_one_of(const char *word, const char *words);

/* The length of "a/b/" in "a/b/c"; 0 for a bare name. */
size_t text_folder_length(const char *path);

/* Returned by value, so that `text_count(n).chars` can be an argument of printf. */
typedef struct {
    char chars[96];
} Phrase;

/* "1,024" */
Phrase text_count(uint64_t count);
/* "1.5 GiB" */
Phrase text_bytes(uint64_t bytes);
