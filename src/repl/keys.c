#include "repl/keys.h"

#include "base/text.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <readline/readline.h>

/* Fewer waiting bytes may have been typed ahead, for an editor or io.read, and so stay put. */
enum { LEAST_PASTE_BYTES = 256, MOST_PASTE_BYTES = 16 << 20, PAUSE_MILLISECONDS = 30 };

static Text held;
static size_t passed_on;
static char latest;

bool keys_are_held(void)
{
    return passed_on < held.length;
}

void keys_drop_held(void)
{
    text_free(&held);
    held = (Text){0};
    passed_on = 0;
}

static void hold(char key)
{
    if (key != '\n' || latest != '\r')
        text_append(&held, &key, 1);
    latest = key;
}

/* Most terminals paste LF as CR, so CRLF arrives as CR CR. Only a paste in which every line end is
 * doubled can be told from one with blank lines. */
static bool has_doubled_line_ends(bool follows_backslash)
{
    size_t runs = 0;
    for (const char *at = held.chars; (at = strchr(at, '\r')); runs++) {
        size_t length = strspn(at, "\r");
        at += length;
        if (length % 2 && *at) /* the last run may have the user's Enter in it */
            return false;
    }
    return runs > 2 || follows_backslash || strstr(held.chars, "\\\r\r");
}

static void halve_line_ends(void)
{
    size_t kept = 0;
    for (size_t at = 0; at < held.length; at++) {
        held.chars[kept++] = held.chars[at];
        at += held.chars[at] == '\r' && held.chars[at + 1] == '\r';
    }
    held.length = kept;
}

/* While an entry runs, the terminal would echo the rest of a paste into the entry's output, and cut
 * its long lines short. An escape ends a bracketed paste. */
static void hold_rest_of_paste(bool follows_backslash)
{
    int waiting = 0;
    bool is_bracketed = RL_ISSTATE(RL_STATE_MOREINPUT);
    if (!isatty(STDIN_FILENO) || ioctl(STDIN_FILENO, FIONREAD, &waiting) || !waiting ||
        !(waiting >= LEAST_PASTE_BYTES || follows_backslash || is_bracketed))
        return;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    bool has_line_feed = false;
    for (char key = 0; key != ESC && held.length < MOST_PASTE_BYTES; hold(key)) {
        if (poll(&input, 1, PAUSE_MILLISECONDS) <= 0 || read(STDIN_FILENO, &key, 1) != 1)
            break;
        has_line_feed |= key == '\n';
    }
    if (!has_line_feed && has_doubled_line_ends(follows_backslash))
        halve_line_ends();
}

/* Returns what rl_getc does, which is negative at the end of the input. */
static int read_terminal(void)
{
    bool follows_backslash = latest == '\\';
    keys_drop_held();
    int key = rl_getc(stdin);
    if (key >= 0)
        hold((char)key);
    if ((key == '\r' || key == '\n') && keys_are_held())
        hold_rest_of_paste(follows_backslash);
    return key;
}

static int next_key(FILE *input)
{
    (void)input;
    while (!keys_are_held()) {
        int key = read_terminal();
        if (key < 0)
            return key;
    }
    return (unsigned char)held.chars[passed_on++];
}

void keys_pass_on(void)
{
    if (keys_are_held() || read_terminal() < 0 || keys_are_held())
        rl_callback_read_char();
}

void keys_install(void)
{
    rl_getc_function = next_key;
}
