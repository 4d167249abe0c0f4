#include "repl/client.h"

#include "bind/bind.h"
#include "compile/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int requests = -1, replies = -1;
static Scratch folder;

/* The shell may be deep in an endless kernel when its client dies, and would never read again. */
static void *end_with_client(void *unused)
{
    (void)unused;
    while (poll(&(struct pollfd){.fd = requests}, 1, -1) < 0 && errno == EINTR)
        continue;
    kill(getpid(), SIGTERM);
    return NULL;
}

/* Signals are for the main thread, whose waits they have to cut short. */
static int start_watching(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t watcher;
    int problem = pthread_create(&watcher, NULL, end_with_client, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return problem ? problem : pthread_detach(watcher);
}

/* connect(requests, replies) -> a private folder, which goes when the shell ends */
static int connect_pipes(lua_State *L)
{
    if (*folder.path)
        bind_refuse(L, "the shell has a client already");
    requests = (int)luaL_checkinteger(L, 1);
    replies = (int)luaL_checkinteger(L, 2);
    bool are_open =
        fcntl(requests, F_SETFD, FD_CLOEXEC) == 0 && fcntl(replies, F_SETFD, FD_CLOEXEC) == 0;
    int problem = are_open ? start_watching() : errno;
    if (problem)
        bind_fail(L, ERROR_FILE, "cannot serve the client: %s", strerror(problem));
    Error err;
    if (!scratch_make(&folder, &err))
        bind_raise(L, &err);
    lua_pushstring(L, folder.path);
    return 1;
}

/* receive() -> a line, or nil if the client has gone. The client sends one line and then waits, so
 * no read goes past the line's end. Ctrl-C never leaves a line half read, or half written. */
static int receive(lua_State *L)
{
    enum { PIECE_BYTES = 1 << 16 };
    luaL_Buffer line;
    luaL_buffinit(L, &line);
    for (;;) {
        char *piece = luaL_prepbuffsize(&line, PIECE_BYTES);
        ssize_t count = read(requests, piece, PIECE_BYTES);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return 0;
        luaL_addsize(&line, (size_t)count);
        if (piece[count - 1] == '\n')
            break;
    }
    luaL_pushresult(&line);
    return 1;
}

/* send(line). What has been printed goes first, so that the client can keep the two in order. */
static int send_line(lua_State *L)
{
    size_t left;
    const char *next = luaL_checklstring(L, 1, &left);
    fflush(stdout);
    while (left > 0) {
        ssize_t count = write(replies, next, left);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            bind_fail(L, ERROR_FILE, "cannot answer the client: %s", strerror(errno));
        next += count;
        left -= (size_t)count;
    }
    return 0;
}

/* change_folder(path) */
static int change_folder(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    if (chdir(path) != 0)
        bind_fail(L, ERROR_FILE, "cannot work in %s: %s", path, strerror(errno));
    return 0;
}

int client_open(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"connect", connect_pipes},
        {"receive", receive},
        {"send", send_line},
        {"change_folder", change_folder},
        {0},
    };
    luaL_newlib(L, functions);
    return 1;
}
