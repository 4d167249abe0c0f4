/* span.h: a stretch of text inside a larger buffer, with no terminator. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *start, *end;
} Span;

static inline size_t span_length(Span span)
{
    return (size_t)(span.end - span.start);
}

static inline bool span_is_empty(Span span)
{
    return span.start == span.end;
}

static inline bool span_contains(Span span, char c)
{
    return memchr(span.start, c, span_length(span)) != NULL;
}

static inline bool span_has_any(Span span, const char *characters)
{
    while (*characters && !span_contains(span, *characters))
        characters++;
    return *characters != '\0';
}

/* False for an empty span. */
static inline bool span_is_made_of(Span span, const char *characters)
{
    const char *next = span.start;
    while (next < span.end && *next && strchr(characters, *next))
        next++;
    return next == span.end && !span_is_empty(span);
}

static inline bool span_starts_with_digit(Span span)
{
    return !span_is_empty(span) && *span.start >= '0' && *span.start <= '9';
}

/* Steps over any digits, and returns their value, or `limit` if that is less. */
static inline uint64_t span_take_number(Span *span, uint64_t limit)
{
    uint64_t value = 0;
    for (; span_starts_with_digit(*span); span->start++) {
        uint64_t digit = (uint64_t)(*span->start - '0');
        value = value > (limit - digit) / 10 ? limit : 10 * value + digit;
    }
    return value;
}

/* Steps over `prefix` if the span starts with it. */
static inline bool span_accept(Span *span, const char *prefix)
{
    const char *next = span->start;
    for (; *prefix; prefix++, next++) {
        if (next == span->end || *next != *prefix)
            return false;
    }
    span->start = next;
    return true;
}

/* Whether the span is one of the space-separated `words`, in either case. */
static inline bool span_is_one_of(Span span, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == span_length(span) && strncasecmp(span.start, words, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}
