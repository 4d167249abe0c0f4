#include "io/text_split.h"

#include <limits.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Pasted text brings no-break and zero-width spaces, and joined files bring byte order marks. */
static const char *const invisibles[] = {u8"\u00a0", u8"\u200b", u8"\ufeff", NULL};

static size_t blank_at_start(Span span)
{
    if (span_is_empty(span))
        return 0;
    if ((unsigned char)*span.start < 0x80)
        return is_blank(*span.start);
    for (const char *const *invisible = invisibles; *invisible; invisible++) {
        if (span_accept(&span, *invisible))
            return strlen(*invisible);
    }
    return 0;
}

static size_t blank_at_end(Span span)
{
    if (span_is_empty(span))
        return 0;
    if ((unsigned char)span.end[-1] < 0x80)
        return is_blank(span.end[-1]);
    for (const char *const *invisible = invisibles; *invisible; invisible++) {
        size_t length = strlen(*invisible);
        if (length <= span_length(span) && memcmp(span.end - length, *invisible, length) == 0)
            return length;
    }
    return 0;
}

static Span trim_start(Span span)
{
    for (size_t length; (length = blank_at_start(span)) > 0;)
        span.start += length;
    return span;
}

static Span trim(Span span)
{
    span = trim_start(span);
    for (size_t length; (length = blank_at_end(span)) > 0;)
        span.end -= length;
    return span;
}

bool split_next_line(Lines *lines)
{
    Span *rest = &lines->rest;
    if (span_is_empty(*rest))
        return false;
    const char *end = rest->start;
    while (end < rest->end && *end != '\n' && *end != '\r')
        end++;
    lines->line = (Span){rest->start, end};
    rest->start = end;
    /* Python's csv module on Windows often ends its lines in CR CR LF. */
    if (!span_accept(rest, "\r\r\n")) {
        span_accept(rest, "\r");
        span_accept(rest, "\n");
    }
    if (lines->number < INT_MAX)
        lines->number++;
    return true;
}

static bool starts_with_spreadsheet_error(Span text)
{
    Span word = {text.start, text.start};
    while (word.end < text.end && !strchr(" \t,;|", *word.end))
        word.end++;
    return span_is_one_of(word, SPREADSHEET_ERRORS);
}

/* A comment starts a line or follows a blank, so that "1.#INF" is not taken for 1. */
static Span cut_comment(Span line)
{
    const char *hash = memchr(line.start, '#', span_length(line));
    for (; hash; hash = memchr(hash + 1, '#', (size_t)(line.end - hash - 1))) {
        Span before = {line.start, hash};
        bool stands_apart = span_is_empty(before) || blank_at_end(before);
        if (stands_apart && !starts_with_spreadsheet_error((Span){hash, line.end}))
            return before;
    }
    return line;
}

/* A spreadsheet saves an empty row as its separators. A lone pair of quotes is different: it is
 * how a table of one column tells an empty cell from a blank line. */
static bool is_filled(Span line)
{
    if (span_is_one_of(line, "\"\""))
        return true;
    for (line = trim_start(line); !span_is_empty(line); line = trim_start(line)) {
        if (!strchr(",;|\"", *line.start++))
            return true;
    }
    return false;
}

bool split_next_filled_line(Lines *lines)
{
    while (split_next_line(lines)) {
        lines->line = cut_comment(lines->line);
        if (is_filled(lines->line))
            return true;
    }
    return false;
}

Cells split_cells(Span line, char separator)
{
    /* Files made by hand line up some rows with tabs and others with spaces. */
    if (separator == '\t' && !span_contains(line, '\t'))
        separator = ' ';
    return (Cells){.rest = separator == ' ' ? trim(line) : line, .separator = separator};
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Where the quoted part that opens the text ends; the text's start if there is none. */
static const char *skip_quoted(Span text)
{
    const char *open = text.start;
    while (open < text.end && *open == ' ')
        open++;
    if (open == text.end || !is_quote(*open))
        return text.start;
    for (const char *next = open + 1; next < text.end; next++) {
        if (*next != *open)
            continue;
        next++;
        if (next == text.end || *next != *open) /* a doubled quote stands for itself */
            return next;
    }
    return text.start;
}

static Span unquote(Span cell)
{
    if (span_length(cell) >= 2 && is_quote(*cell.start) && cell.end[-1] == *cell.start)
        return trim((Span){cell.start + 1, cell.end - 1});
    return cell;
}

bool split_next_cell(Cells *cells, Span *cell)
{
    if (cells->finished)
        return false;
    Span *rest = &cells->rest;
    bool by_blanks = cells->separator == ' ';
    const char *end = skip_quoted(*rest);
    while (end < rest->end && *end != cells->separator && !(by_blanks && *end == '\t'))
        end++;
    *cell = unquote(trim((Span){rest->start, end}));

    cells->finished = end == rest->end;
    rest->start = cells->finished ? end : end + 1;
    if (by_blanks)
        *rest = trim_start(*rest);
    return true;
}
