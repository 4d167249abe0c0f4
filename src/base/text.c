#include "base/text.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Lengthens the text and returns where the new characters go. */
static char *extend(Text *text, size_t length)
{
    text->chars = vec_reserve(text->chars, &text->capacity, text->length + length + 1, 1);
    char *tail = text->chars + text->length;
    text->length += length;
    tail[length] = '\0';
    return tail;
}

void text_append(Text *text, const char *start, size_t length)
{
    memcpy(extend(text, length), start, length);
}

void text_add(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_vprintf(Text *text, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    if (length >= 0)
        vsnprintf(extend(text, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
}

void text_printf(Text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vprintf(text, format, args);
    va_end(args);
}

const char *text_string(const Text *text)
{
    return text->chars ? text->chars : "";
}

void text_free(Text *text)
{
    free(text->chars);
    *text = (Text){0};
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_is_one_of(const char *word, const char *words)
{
    size_t length = strlen(word);
    while (*words) {
        size_t candidate = strcspn(words, " ");
        if (candidate == length && memcmp(words, word, length) == 0)
            return true;
        words += candidate;
        words += strspn(words, " ");
    }
    return false;
}

size_t text_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

Phrase text_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    Phrase phrase = {0};
    char *out = phrase.chars;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return phrase;
}

Phrase text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    while (amount >= 1024) {
        amount /= 1024;
        unit++;
    }
    Phrase phrase;
    snprintf(phrase.chars, sizeof phrase.chars, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
    return phrase;
}
