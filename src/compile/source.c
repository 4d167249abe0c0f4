#include "compile/source.h"

#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A word, a literal or one other character. It is empty at the end of the source. */
typedef struct {
    const char *start, *end;
} Piece;

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *skip_blanks(const char *cursor)
{
    for (;;) {
        if (isspace((unsigned char)*cursor)) {
            cursor++;
        } else if (text_starts_with(cursor, "//")) {
            cursor += strcspn(cursor, "\n");
        } else if (text_starts_with(cursor, "/*")) {
            const char *close = strstr(cursor + 2, "*/");
            cursor = close ? close + 2 : cursor + strlen(cursor);
        } else {
            return cursor;
        }
    }
}

static Piece piece_at(const char *cursor)
{
    const char *start = skip_blanks(cursor), *end = start;
    if (*start == '"' || *start == '\'') {
        for (end++; *end && *end != *start && *end != '\n'; end++)
            end += end[0] == '\\' && end[1];
        return (Piece){start, end + (*end == *start)};
    }
    while (is_word_char(*end))
        end++;
    return (Piece){start, end == start && *start ? start + 1 : end};
}

static bool piece_is(Piece piece, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(piece.end - piece.start) == length && memcmp(piece.start, text, length) == 0;
}

/* The end of the line, but on through continued lines and comments. */
static const char *end_of_directive(const char *cursor)
{
    while (*cursor && *cursor != '\n') {
        if (text_starts_with(cursor, "//"))
            return cursor + strcspn(cursor, "\n");
        if (text_starts_with(cursor, "/*")) {
            const char *close = strstr(cursor + 2, "*/");
            cursor = close ? close + 2 : cursor + strlen(cursor);
        } else if (*cursor == '"') {
            cursor = piece_at(cursor).end;
        } else {
            cursor += text_starts_with(cursor, "\\\n") ? 2 : 1;
        }
    }
    return cursor;
}

static int nesting_of(Piece directive)
{
    if (piece_is(directive, "if") || piece_is(directive, "ifdef") || piece_is(directive, "ifndef"))
        return 1;
    return piece_is(directive, "endif") ? -1 : 0;
}

bool source_replace_define(const char **source, const char *name, const char *directive,
                           Arena *arena)
{
    Text result = {0};
    const char *copied = *source;
    int depth = 0;
    bool is_sure = false, follows_own_test = false;
    for (Piece piece = piece_at(*source); *piece.start; piece = piece_at(piece.end)) {
        if (!piece_is(piece, "#"))
            continue;
        Piece word = piece_at(piece.end);
        bool is_about_name = piece_is(piece_at(word.end), name);
        if (is_about_name && piece_is(word, "define")) {
            is_sure |= depth == (follows_own_test ? 1 : 0);
            text_append(&result, copied, (size_t)(piece.start - copied));
            text_add(&result, directive);
            copied = piece.end = end_of_directive(piece.start);
            for (const char *c = piece.start; c < copied; c++)
                text_add(&result, *c == '\n' ? "\n" : "");
        }
        depth += nesting_of(word);
        follows_own_test = is_about_name && piece_is(word, "ifndef");
    }
    *source = arena_printf(arena, "%s%s", text_string(&result), copied);
    text_free(&result);
    return is_sure;
}

/* The word after which a header's name comes, or an empty piece. */
static Piece include_opener(Piece piece)
{
    Piece next = piece_at(piece.end);
    if (piece_is(piece, "#") && (piece_is(next, "include") || piece_is(next, "include_next")))
        return next;
    return piece_is(piece, "__has_include") && piece_is(next, "(") ? next : (Piece){0};
}

bool source_next_include(const char **cursor, Arena *arena, const char **name)
{
    for (Piece piece = piece_at(*cursor); *piece.start; piece = piece_at(piece.end)) {
        Piece opener = include_opener(piece);
        if (!opener.start)
            continue;
        const char *start = skip_blanks(opener.end);
        bool is_literal = *start == '"' || *start == '<';
        size_t length = is_literal ? strcspn(start + 1, "\">\n") : 0;
        *name = is_literal ? arena_string(arena, start + 1, length) : NULL;
        *cursor = is_literal && start[length + 1] ? start + length + 2 : start;
        return true;
    }
    return false;
}

static bool can_be_a_name(Piece piece)
{
    char word[32] = "";
    size_t length = (size_t)(piece.end - piece.start);
    if (length < sizeof word)
        memcpy(word, piece.start, length);
    return is_word_char(*piece.start) && !isdigit((unsigned char)*piece.start) &&
           !text_is_one_of(word,
                           "const volatile __restrict__ __restrict __grid_constant__ void bool "
                           "char short int long signed unsigned float double");
}

/* Reads one parameter, up to its "," or ")". Its name is the last word after its type that is not
 * inside [] or <>, or part of a default value. */
static Piece read_parameter(Piece *cursor)
{
    Piece name = {0};
    int parentheses = 0, brackets = 0;
    bool has_type = false, has_default = false;
    for (; *cursor->start; *cursor = piece_at(cursor->end)) {
        char c = *cursor->start;
        if (!parentheses && (c == ')' || (c == ',' && brackets <= 0)))
            break;
        parentheses += (c == '(') - (c == ')');
        brackets += (c == '[' || c == '<') - (c == ']' || c == '>');
        has_default |= c == '=';
        if (brackets > 0 || has_default)
            continue;
        if (c == '*' || c == ':')
            name = (Piece){0};
        else if (has_type && can_be_a_name(*cursor))
            name = *cursor;
        has_type |= is_word_char(c) && !piece_is(*cursor, "const");
    }
    return name;
}

/* Whether `count` parameters and then a body follow the function's name. */
static bool read_definition(Piece function, Piece *names, size_t count)
{
    Piece cursor = piece_at(function.end);
    if (!count)
        return piece_is(cursor, "(");
    for (size_t i = 0; i < count; i++) {
        if (!piece_is(cursor, i ? "," : "("))
            return false;
        cursor = piece_at(cursor.end);
        names[i] = read_parameter(&cursor);
    }
    return piece_is(cursor, ")") && !piece_is(piece_at(cursor.end), ";");
}

bool source_parameter_names(const char *source, const char *function, int line, Arena *arena,
                            const char **names, size_t count)
{
    Piece *found = memory_new(count, sizeof *found);
    int current_line = 1, best_distance = INT_MAX;
    const char *counted = source;
    for (Piece piece = piece_at(source); *piece.start; piece = piece_at(piece.end)) {
        if (!piece_is(piece, function) || !read_definition(piece, found, count))
            continue;
        for (; counted < piece.start; counted++)
            current_line += *counted == '\n';
        if (abs(current_line - line) >= best_distance)
            continue;
        best_distance = abs(current_line - line);
        for (size_t i = 0; i < count; i++) {
            size_t length = (size_t)(found[i].end - found[i].start);
            names[i] = length ? arena_string(arena, found[i].start, length) : NULL;
        }
    }
    free(found);
    return best_distance != INT_MAX;
}
