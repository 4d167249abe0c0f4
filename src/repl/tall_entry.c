#include "repl/tall_entry.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include <readline/readline.h>

/* A row above and a row below count what is out of sight, and a full row spills into one more. */
enum { SPARE_ROWS = 3, TAB_COLUMNS = 8 };

/* Where in Readline's buffer each row of the screen starts. */
typedef VEC(int) Rows;

static int top_row;
static bool is_partly_shown;

static int prompt_columns(void)
{
    int columns = 0;
    bool is_hidden = false;
    for (const char *at = rl_display_prompt; *at; at++) {
        is_hidden |= *at == RL_PROMPT_START_IGNORE;
        columns += !is_hidden;
        is_hidden &= *at != RL_PROMPT_END_IGNORE;
    }
    return columns;
}

/* Readline writes a control character as ^A, and a stray byte as \351. */
static int columns_at(int at, int column, int *bytes)
{
    wchar_t character;
    *bytes = (int)mbrtowc(&character, rl_line_buffer + at, (size_t)(rl_end - at), &(mbstate_t){0});
    if (*bytes <= 0) {
        *bytes = 1;
        return 4;
    }
    if (character == '\t')
        return TAB_COLUMNS - column % TAB_COLUMNS;
    return wcwidth(character) < 0 ? 2 : wcwidth(character);
}

static Rows find_rows(int width)
{
    Rows rows = {0};
    VEC_PUSH(&rows, 0);
    for (int at = 0, column = prompt_columns(), bytes; at < rl_end; at += bytes) {
        int columns = columns_at(at, column, &bytes);
        bool ends_line = rl_line_buffer[at] == '\n';
        if (!ends_line && column + columns > width) {
            VEC_PUSH(&rows, at);
            column = 0;
        }
        column += columns;
        if (ends_line || column >= width) {
            VEC_PUSH(&rows, at + bytes);
            column = 0;
        }
    }
    return rows;
}

/* `shift` turns a position in the entry into one in `text`. */
static void display_instead(char *text, int shift)
{
    char *buffer = rl_line_buffer;
    int end = rl_end, point = rl_point, mark = rl_mark;
    rl_line_buffer = text;
    rl_end = (int)strlen(text);
    rl_point = point + shift;
    rl_mark = rl_point; /* the highlight of a paste may reach out of sight */
    rl_redisplay();
    rl_line_buffer = buffer;
    rl_end = end;
    rl_point = point;
    rl_mark = mark;
}

static void scroll_to_cursor(const Rows *rows, int room)
{
    int count = (int)rows->count, cursor_row = count - 1;
    while (rows->items[cursor_row] > rl_point)
        cursor_row--;
    if (top_row > count - room)
        top_row = count - room;
    if (top_row > cursor_row)
        top_row = cursor_row;
    if (top_row <= cursor_row - room)
        top_row = cursor_row - room + 1;
}

static void display_part(const Rows *rows, int room)
{
    scroll_to_cursor(rows, room);
    int below = (int)rows->count - top_row - room;
    int from = rows->items[top_row], to = below ? rows->items[top_row + room] : rl_end;
    Text part = {0};
    if (top_row)
        text_printf(&part, "[%d more above]\n", top_row);
    int shift = (int)part.length - from;
    text_append(&part, rl_line_buffer + from, (size_t)(to - from));
    if (below)
        text_printf(&part, "%s[%d more below]", rl_line_buffer[to - 1] == '\n' ? "" : "\n", below);
    display_instead(part.chars, shift);
    text_free(&part);
}

static void display(void)
{
    int height, width;
    rl_get_screen_size(&height, &width);
    Rows rows = find_rows(width);
    is_partly_shown = (int)rows.count > height && height > SPARE_ROWS;
    if (is_partly_shown)
        display_part(&rows, height - SPARE_ROWS);
    else
        rl_redisplay();
    free(rows.items);
}

/* With a display function that is not its own, Readline would not look up the terminal as it starts
 * an entry, nor erase the entry when the window changes size. So ours is in place only if needed.
 */
void tall_entry_follow(void (*edit)(void))
{
    if (isatty(STDOUT_FILENO) && text_equal(rl_variable_value("horizontal-scroll-mode"), "off"))
        rl_redisplay_function = display;
    edit();
    if (!is_partly_shown)
        rl_redisplay_function = rl_redisplay;
}

static void write_whole_entry(void)
{
    for (const char *at = rl_line_buffer; *at; at++) {
        if (CTRL_CHAR(*at) && *at != '\n' && *at != '\t')
            fprintf(rl_outstream, "^%c", UNCTRL(*at));
        else
            fputc(*at, rl_outstream);
    }
}

void tall_entry_finish(void)
{
    rl_redisplay_function();
    if (is_partly_shown) {
        display_instead((char[]){""}, -rl_point);
        write_whole_entry();
#if RL_READLINE_VERSION >= 0x0801
        rl_deactivate_mark(); /* or Readline would draw the entry again, to end the highlight */
#endif
    }
    rl_redisplay_function = rl_redisplay;
    is_partly_shown = false;
    top_row = 0;
}
