/* lexer.h: C++ text as tokens. A whole preprocessor line is one token. Comments give none, and nor
 * does the text under `#if 0`, which need not be C++. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { CXX_END, CXX_NAME, CXX_NUMBER, CXX_STRING, CXX_SYMBOL, CXX_DIRECTIVE } CxxKind;

typedef struct {
    CxxKind kind;
    const char *start, *end;
    ptrdiff_t span; /* how many tokens on, or back, a bracket's partner is; see brackets.h */
} CxxToken;

/* The caller sets `cursor` and `end`, where there must be a NUL. */
typedef struct {
    const char *cursor, *end;
    bool is_one_line;   /* tokens end with the line, and # is a symbol, as inside a directive */
    bool is_unfinished; /* the text ended in a comment, a raw string or a continued directive */
    bool follows_if_0;
} CxxLexer;

/* "#ifndef N" has the word `ifndef` and the subject `N`. */
typedef struct {
    CxxToken word, subject;
    bool is_conditional;
    int nesting; /* 1 if it opens a conditional, and -1 for #endif */
    CxxLexer rest;
} CxxDirective;

CxxToken cxx_next(CxxLexer *lexer);
bool cxx_is(CxxToken token, const char *text);
CxxDirective cxx_directive(CxxToken token);

/* Takes the next header that the directive names, by #include or __has_include, or returns false.
 * The header is a CXX_STRING with its "" or <>, unless a macro gives it. */
bool cxx_next_header(CxxDirective *directive, CxxToken *header);
