#include "repl/ticker.h"

#include "base/clock.h"
#include "base/ending.h"
#include "bind/bind.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TASK_TYPE "gridsh.task"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_RIGHT "\033[K"

static const double QUIET_SECONDS = 1;
static const struct timespec TICK = {.tv_nsec = 125000000};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    bool has_thread;
    atomic_bool is_active, is_drawn;
    double started;
    char label[80];
} ticker = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

/* The cursor is left where it was, so the start of a line that a script has written is safe. */
static void draw(unsigned frame)
{
    double elapsed = clock_seconds() - ticker.started;
    if (elapsed < QUIET_SECONDS || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    char line[160];
    snprintf(line, sizeof line, "%c %s, %.0f s (Ctrl-C stops it)", "|/-\\"[frame % 4], ticker.label,
             elapsed);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int width = size.ws_col ? size.ws_col - 1 : (int)sizeof line;
    ticker.is_drawn = true;
    if (ticker.is_active)
        dprintf(STDERR_FILENO, SAVE_CURSOR "%.*s" ERASE_RIGHT RESTORE_CURSOR, width, line);
}

static _Noreturn void *tick(void *unused)
{
    (void)unused;
    for (unsigned frame = 0;; frame++) {
        pthread_mutex_lock(&ticker.lock);
        while (!ticker.is_active)
            pthread_cond_wait(&ticker.has_work, &ticker.lock);
        draw(frame);
        pthread_mutex_unlock(&ticker.lock);
        nanosleep(&TICK, NULL);
    }
}

/* A signal handler cannot take the lock, and pauses instead for a line that is being drawn. */
static void erase_at_end(void *unused)
{
    (void)unused;
    ticker.is_active = false;
    if (!ticker.is_drawn)
        return;
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    ending_write(STDERR_FILENO, ERASE_RIGHT);
}

/* Signals stay with the main thread. Without a thread, there is merely no status line. */
static void start_thread(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, tick, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    ticker.has_thread = true;
    ending_add_duty(erase_at_end, NULL);
}

/* relabel(label) */
static int relabel(lua_State *L)
{
    const char *label = luaL_checkstring(L, 1);
    pthread_mutex_lock(&ticker.lock);
    snprintf(ticker.label, sizeof ticker.label, "%s", label);
    pthread_mutex_unlock(&ticker.lock);
    return 0;
}

/* start(label) -> a value to close when the work is done; nil if this is part of other work.
 * The upvalue is that value. */
static int start(lua_State *L)
{
    if (ticker.is_active)
        return 0;
    relabel(L);
    if (!ticker.has_thread)
        start_thread();
    pthread_mutex_lock(&ticker.lock);
    ticker.is_active = true;
    ticker.started = clock_seconds();
    pthread_cond_signal(&ticker.has_work);
    pthread_mutex_unlock(&ticker.lock);
    lua_pushvalue(L, lua_upvalueindex(1));
    return 1;
}

static int stop(lua_State *L)
{
    (void)L;
    pthread_mutex_lock(&ticker.lock);
    if (ticker.is_drawn)
        dprintf(STDERR_FILENO, ERASE_RIGHT);
    ticker.is_active = ticker.is_drawn = false;
    pthread_mutex_unlock(&ticker.lock);
    return 0;
}

static bool has_screen(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && kind && *kind && strcmp(kind, "dumb") != 0;
}

int ticker_open(lua_State *L)
{
    static const luaL_Reg functions[] = {{"relabel", relabel}, {"stop", stop}, {0}};
    luaL_newlib(L, functions);
    bind_new_type(L, TASK_TYPE, (luaL_Reg[]){{"__close", stop}, {0}});
    bind_new(L, 0, TASK_TYPE);
    lua_pushcclosure(L, start, 1);
    lua_setfield(L, -2, "start");
    bind_set_boolean(L, "has_screen", has_screen());
    return 1;
}
