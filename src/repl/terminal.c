#include "repl/terminal.h"

#include "base/interrupt.h"
#include "bind/bind.h"
#include "repl/completion.h"
#include "repl/keys.h"
#include "repl/lines.h"
#include "repl/modes.h"
#include "repl/protect.h"
#include "repl/tall_entry.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

static char *accepted_line;
static bool line_is_done;
static volatile sig_atomic_t was_suspended;

static void accept_line(char *line)
{
    accepted_line = line;
    line_is_done = true;
    rl_callback_handler_remove();
}

static void on_continue(int signal_number)
{
    (void)signal_number;
    was_suspended = true;
}

/* While the program was suspended, the shell had the terminal and changed its settings. */
static void attend_to_signals(void)
{
    rl_check_signals();
    if (!was_suspended)
        return;
    was_suspended = false;
    rl_cleanup_after_signal();
    rl_reset_after_signal();
    rl_forced_update_display();
}

/* Ctrl-C is held back between the test and the wait, so that it cannot slip in unseen. */
static bool wait_for_key(void)
{
    sigset_t interrupt, before;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    pthread_sigmask(SIG_BLOCK, &interrupt, &before);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (!interrupt_requested() && !keys_are_held() && ppoll(&input, 1, NULL, &before) < 0 &&
           errno == EINTR)
        attend_to_signals();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !interrupt_requested();
}

static void drop_line(void)
{
    rl_callback_sigcleanup(); /* ends a search, and brings back the prompt */
    rl_point = rl_end;        /* an entry of several lines stays in sight */
    rl_free_line_state();
    tall_entry_finish();
    keys_drop_held();
    fputs("^C", rl_outstream);
    rl_callback_handler_remove();
    fputc('\n', rl_outstream);
    interrupt_clear();
}

/* read_line(prompt, complete) -> the line; or nil, and whether that is for Ctrl-C and not the end
 * of input */
static int read_line(lua_State *L)
{
    const char *prompt = luaL_checkstring(L, 1);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    completion_use(L, 2);
    fflush(stdout);
    free(accepted_line);
    accepted_line = NULL;
    line_is_done = false;
    interrupt_clear();
    was_suspended = false;
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = on_continue, .sa_flags = SA_RESTART},
              NULL);

    /* In the C locale, Readline takes each byte of a pasted "é" for a key with Alt. */
    if (!rl_instream)
        setlocale(LC_CTYPE, "C.UTF-8"); /* Readline then prefers the user's own */
    using_history();
    modes_protect();
    rl_callback_handler_install(prompt, accept_line);
    rl_reset_screen_size(); /* it may have changed while an entry ran */
    while (!line_is_done && wait_for_key())
        tall_entry_follow(keys_pass_on);
    if (!line_is_done)
        drop_line();
    modes_release();
    lua_pushstring(L, accepted_line);
    lua_pushboolean(L, !line_is_done);
    return 2;
}

/* remember(entry) */
static int remember(lua_State *L)
{
    add_history(luaL_checkstring(L, 1));
    return 0;
}

/* try(fn, ...) -> exit status, and then the results or the failure of protect_call */
static int try_call(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    RunStatus status = protect_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    if (status == RUN_INTERRUPTED)
        keys_drop_held(); /* as the terminal drops what it holds */
    luaL_checkstack(L, 1, NULL);
    lua_pushinteger(L, status);
    lua_insert(L, 1);
    return lua_gettop(L);
}

int terminal_open(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"read_line", read_line}, {"remember", remember}, {"try", try_call}, {0}};
    rl_readline_name = "gridsh";
    rl_catch_signals = 0;
    rl_persistent_signal_handlers = 1; /* to hear of a new window size between keys */
    rl_change_environment = 0;         /* other threads may be reading the environment */
    keys_install();
    lines_install();
    luaL_newlib(L, functions);
    bind_set_boolean(L, "input_is_terminal", isatty(STDIN_FILENO));
    bind_set_boolean(L, "errors_reach_terminal", isatty(STDERR_FILENO));
    return 1;
}
