#include "io/text_split.h"

#include "io/numeral.h"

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

bool split_is_sheet_error(Span cell)
{
    return span_length(cell) > 2 && *cell.start == '#' &&
           (strchr("!?", cell.end[-1]) || span_is_one_of(cell, "#N/A #NV #Error #GETTING_DATA"));
}

/* Whether the line has a row's length, with `word` as a cell and no text in the others. A lone cell
 * at the top of the file is likelier to be a heading. */
static bool could_be_row(const Lines *lines, Span word)
{
    uint64_t count = 0, width = 0;
    bool is_cell = false;
    Cells cells = split_cells(lines->line, lines->separator);
    for (Span cell; split_next_cell(&cells, &cell);) {
        count++;
        if (span_is_empty(cell))
            continue;
        width = count;
        is_cell |= cell.start == word.start && cell.end == word.end;
        if (*cell.start != '#' && !numeral_reads(cell, 0, true) && !span_is_one_of(cell, "NA N/A"))
            return false;
    }
    return is_cell && width <= lines->columns && lines->columns <= count &&
           (count > 1 || lines->has_filled_line);
}

/* Spreadsheets have more errors, in more languages, than any list: "#YOK", "#N/D", "#####". */
static bool may_be_sheet_error(Span word)
{
    if (split_is_sheet_error(word))
        return true;
    for (const char *c = word.start; c < word.end; c++) {
        if ((unsigned char)*c < 0x80 && !strchr(CAPITALS "#/_.", *c))
            return false;
    }
    return span_length(word) > 2;
}

/* Such errors look like "#TODO" and a ruled line, so the rest of the line has to decide. A line
 * with no separator but spaces cannot: "#EOF" in a single column, or "#RUN 2" in two. */
static bool opens_comment(Lines *lines, const char *hash)
{
    Span word = {hash, hash};
    while (word.end < lines->line.end && !strchr(" \t,;|", *word.end))
        word.end++;
    Span after = {word.end, lines->line.end};
    bool words_follow = span_accept(&after, " ") && !span_is_empty(after) &&
                        strchr(LETTERS, *after.start); /* "#WARNING! do not edit" */
    if (split_is_sheet_error(word) && !span_has_any(word, SMALL_LETTERS) && !words_follow)
        return false;
    if (!may_be_sheet_error(word) || !lines->columns || !could_be_row(lines, word))
        return true;
    if (split_is_sheet_error(word) || span_contains(word, '/') ||
        hash != trim_start(lines->line).start || span_has_any(lines->line, "\t,;|"))
        return false;
    if (!lines->doubtful_line) {
        lines->doubtful_line = lines->number;
        lines->doubtful_comment = word;
    }
    return true;
}

/* A comment starts a line or follows a blank, so that "1.#INF" is not taken for 1. */
static Span cut_comment(Lines *lines)
{
    Span line = lines->line;
    const char *hash = memchr(line.start, '#', span_length(line));
    for (; hash; hash = memchr(hash + 1, '#', (size_t)(line.end - hash - 1))) {
        Span before = {line.start, hash};
        if (span_is_empty(before) || blank_at_end(before))
            return opens_comment(lines, hash) ? before : line;
    }
    return line;
}

/* A spreadsheet saves an empty row as its separators, and Markdown puts backticks around a table.
 * A lone pair of quotes is different: it is how a table of one column tells an empty cell from a
 * blank line. */
static bool is_filled(Span line)
{
    if (span_is_one_of(line, "\"\""))
        return true;
    for (line = trim_start(line); !span_is_empty(line); line = trim_start(line)) {
        if (!strchr(",;|\"`", *line.start++))
            return true;
    }
    return false;
}

bool split_next_filled_line(Lines *lines)
{
    while (split_next_line(lines)) {
        lines->line = cut_comment(lines);
        if (is_filled(lines->line)) {
            lines->has_filled_line = true;
            return true;
        }
    }
    return false;
}

Cells split_cells(Span line, char separator)
{
    /* Files made by hand line up some rows with tabs and others with spaces. */
    if (separator == '\t' && !span_contains(line, '\t') && !numeral_reads(trim(line), 0, true))
        separator = ' ';
    if (separator != '\t')
        line = trim(line);
    if (separator == '|' && span_length(line) > 1 && *line.start == '|' && line.end[-1] == '|')
        line = (Span){line.start + 1, line.end - 1};
    if (separator == ',' && !span_is_empty(line) && line.end[-1] == ';')
        line.end--;
    return (Cells){.rest = line, .separator = separator};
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
