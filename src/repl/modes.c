#include "repl/modes.h"

#include "base/ending.h"

#include <termios.h>
#include <unistd.h>

#define END_BRACKETED_PASTE "\033[?2004l"

static struct termios original;

/* Readline's own function uses stdio, which a signal handler must not. After Ctrl-Z, the terminal
 * belongs to another job. */
static void restore(void *unused)
{
    (void)unused;
    pid_t owner = tcgetpgrp(STDIN_FILENO);
    if (owner > 0 && owner != getpgrp())
        return;
    tcsetattr(STDIN_FILENO, TCSANOW, &original);
    ending_write(STDOUT_FILENO, END_BRACKETED_PASTE "\n");
}

void modes_protect(void)
{
    if (tcgetattr(STDIN_FILENO, &original) == 0)
        ending_add_duty(restore, NULL);
}

void modes_release(void)
{
    ending_drop_duty(restore, NULL);
}
