#include "ptx/lexer.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static const char *skip_space_and_comments(const char *cursor)
{
    for (;;) {
        cursor += strspn(cursor, " \t\r\n\f\v");
        if (cursor[0] == '/' && cursor[1] == '/') {
            cursor += strcspn(cursor, "\n");
        } else if (cursor[0] == '/' && cursor[1] == '*') {
            const char *close = strstr(cursor + 2, "*/");
            cursor = close ? close + 2 : cursor + strlen(cursor);
        } else {
            return cursor;
        }
    }
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

static const char *skip_word(const char *cursor)
{
    while (is_word_char(*cursor))
        cursor++;
    return cursor;
}

static const char *skip_number(const char *start)
{
    const char *cursor = skip_word(start);
    if (*cursor == '.')
        cursor = skip_word(cursor + 1);
    bool is_decimal = !(start[0] == '0' && isalpha((unsigned char)start[1]));
    bool in_exponent = tolower((unsigned char)cursor[-1]) == 'e';
    if (is_decimal && in_exponent && (*cursor == '+' || *cursor == '-'))
        cursor = skip_word(cursor + 1);
    return cursor;
}

static const char *skip_string(const char *cursor)
{
    for (cursor++; *cursor && *cursor != '"'; cursor++)
        if (cursor[0] == '\\' && cursor[1])
            cursor++;
    return *cursor ? cursor + 1 : cursor;
}

Token lexer_token_at(const char *cursor)
{
    const char *start = skip_space_and_comments(cursor);
    const char *end = start + 1;
    TokenKind kind = TOKEN_PUNCTUATION;
    if (!*start) {
        kind = TOKEN_END;
        end = start;
    } else if (isdigit((unsigned char)*start)) {
        kind = TOKEN_NUMBER;
        end = skip_number(start);
    } else if (is_word_char(*start) || *start == '%') {
        kind = TOKEN_WORD;
        end = skip_word(end);
    } else if (*start == '.' && is_word_char(*end)) {
        kind = TOKEN_DOT_WORD;
        end = skip_word(end);
        while (end[0] == ':' && end[1] == ':')
            end = skip_word(end + 2);
    } else if (*start == '"') {
        kind = TOKEN_STRING;
        end = skip_string(start);
    }
    return (Token){kind, start, (size_t)(end - start)};
}
