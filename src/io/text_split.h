/* text_split.h: text as lines, and a line as cells. */
#pragma once

#include "io/span.h"

/* What a spreadsheet saves in place of a value it could not compute. These are not comments. */
#define SPREADSHEET_ERRORS "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #NV #WERT! #ZAHL!"

typedef struct {
    Span rest;
    Span line;  /* the current one, without its ending */
    int number; /* of the current line, from 1 */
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

/* A separator of ' ' stands for any run of spaces and tabs. */
Cells split_cells(Span line, char separator);
/* Gives the cell without the blanks and quotes around it. */
bool split_next_cell(Cells *cells, Span *cell);
