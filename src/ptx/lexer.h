/* lexer.h: PTX text as tokens. */
#pragma once

#include <stddef.h>

typedef enum {
    TOKEN_END,
    TOKEN_WORD,     /* ld, %r1, $L__BB0_2 */
    TOKEN_DOT_WORD, /* .global, .shared::cta, .2d */
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its quotes */
    TOKEN_PUNCTUATION,
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *start;
    size_t length;
} Token;

/* The first token at or after `cursor`, in NUL-terminated text. */
Token lexer_token_at(const char *cursor);
