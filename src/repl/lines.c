#include "repl/lines.h"

#include "repl/tall_entry.h"

#include <stdbool.h>
#include <stdio.h>

#include <readline/readline.h>

static int line_start(int at)
{
    while (at > 0 && rl_line_buffer[at - 1] != '\n')
        at--;
    return at;
}

static int line_end(int at)
{
    while (at < rl_end && rl_line_buffer[at] != '\n')
        at++;
    return at;
}

static bool continues_character(int at)
{
    return (rl_line_buffer[at] & 0xc0) == 0x80;
}

/* Keeps the cursor's column, as far as the line reaches. */
static void move_to_line(int start)
{
    int column = 0;
    for (int at = line_start(rl_point); at < rl_point; at++)
        column += !continues_character(at);
    int end = line_end(start);
    for (rl_point = start; rl_point < end && column > 0; column--) {
        do
            rl_point++;
        while (continues_character(rl_point));
    }
}

/* A recalled entry is entered at its first line, so that the next press goes on past it. */
static int up(int count, int key)
{
    int start = line_start(rl_point);
    if (start > 0) {
        move_to_line(line_start(start - 1));
        return 0;
    }
    int status = rl_get_previous_history(count, key);
    if (line_start(rl_point) > 0)
        rl_point = line_end(0);
    return status;
}

static int down(int count, int key)
{
    int end = line_end(rl_point);
    if (end == rl_end)
        return rl_get_next_history(count, key);
    move_to_line(end + 1);
    return 0;
}

static int home(int count, int key)
{
    (void)count;
    (void)key;
    rl_point = line_start(rl_point);
    return 0;
}

static int end(int count, int key)
{
    (void)count;
    (void)key;
    rl_point = line_end(rl_point);
    return 0;
}

/* Deletes to the end of the line or, with the cursor already there, the line break. */
static int kill_rest(int count, int key)
{
    int stop = line_end(rl_point);
    if (count < 0 || stop == rl_end)
        return rl_kill_line(count, key);
    return rl_kill_text(rl_point, stop > rl_point ? stop : stop + 1);
}

static int kill_before(int count, int key)
{
    int start = line_start(rl_point);
    if (start == 0)
        return rl_unix_line_discard(count, key);
    int from = start < rl_point ? start : start - 1;
    rl_kill_text(rl_point, from);
    rl_point = from;
    return 0;
}

/* The new line is indented as this one is. */
static int break_line(int count, int key)
{
    (void)count;
    (void)key;
    int at = line_start(rl_point), stop = rl_point;
    rl_insert_text("\n");
    for (; at < stop && (rl_line_buffer[at] == ' ' || rl_line_buffer[at] == '\t'); at++)
        rl_insert_text((char[]){rl_line_buffer[at], '\0'});
    return 0;
}

static int accept_entry(int count, int key)
{
    tall_entry_finish();
    return rl_newline(count, key);
}

static void replace_command(Keymap keys, rl_command_func_t *old, rl_command_func_t *replacement)
{
    for (int key = 0; key < KEYMAP_SIZE; key++) {
        if (keys[key].type == ISKMAP && keys[key].function)
            replace_command((Keymap)keys[key].function, old, replacement);
        else if (keys[key].type == ISFUNC && keys[key].function == old)
            keys[key].function = replacement;
    }
}

/* Commands are replaced, not keys, so that this follows the terminal and ~/.inputrc. It is done
 * for each entry, since Readline binds Ctrl-U afresh from the terminal's settings. */
static int replace_commands(void)
{
    Keymap keys = rl_get_keymap();
    replace_command(keys, rl_get_previous_history, up);
    replace_command(keys, rl_get_next_history, down);
    replace_command(keys, rl_beg_of_line, home);
    replace_command(keys, rl_end_of_line, end);
    replace_command(keys, rl_kill_line, kill_rest);
    replace_command(keys, rl_unix_line_discard, kill_before);
    replace_command(keys, rl_newline, accept_entry);
    return 0;
}

void lines_install(void)
{
    rl_add_defun("break-line", break_line, -1);
    rl_bind_key_in_map('\r', break_line, emacs_meta_keymap);
    rl_startup_hook = replace_commands;
}
