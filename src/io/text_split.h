/* text_split.h: text as lines, and a line as cells. */
#pragma once

#include "base/span.h"

#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS SMALL_LETTERS CAPITALS

typedef struct {
    Span rest;
    Span line;  /* the current one, without its ending */
    int number; /* of the current line, from 1 */

    /* These tell a comment from a row that holds "#N/D". `columns` is 0 until it is known. */
    char separator;
    uint64_t columns;
    bool has_filled_line; /* above the current one */

    /* The first comment so far that could be such a row; the line is 0 if there is none. */
    int doubtful_line;
    Span doubtful_comment;
} Lines;

/* Lines end in LF, CRLF or CR. */
bool split_next_line(Lines *lines);
/* Skips the lines that hold only blanks, separators and comments, and cuts off a comment. */
bool split_next_filled_line(Lines *lines);

typedef struct {
    Span rest;
    char separator;
    bool finished;
} Cells;

/* A separator of ' ' stands for any run of spaces and tabs. The bars around a row of Markdown, and
 * the semicolon after a row of commas, are left out. */
Cells split_cells(Span line, char separator);
/* Gives the cell without the blanks and quotes around it. */
bool split_next_cell(Cells *cells, Span *cell);
/* Whether a spreadsheet saves this in place of a value that it could not compute: "#DIV/0!". */
bool split_is_sheet_error(Span cell);
