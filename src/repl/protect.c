#include "repl/protect.h"

#include "base/interrupt.h"
#include "bind/bind.h"

#include <signal.h>
#include <string.h>

enum { MAX_TRACEBACK = 12 };

static lua_State *volatile running;

/* It stays in place until the whole call has unwound, so a pcall in a loop cannot swallow it. */
static void raise_interrupt(lua_State *L, lua_Debug *where)
{
    (void)where;
    if (interrupt_requested())
        bind_raise(L, &(Error){ERROR_INTERRUPTED, 0, "interrupted"});
    lua_sethook(L, NULL, 0, 0);
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    interrupt_request();
    if (running) /* lua_sethook is safe in a signal handler */
        lua_sethook(running, raise_interrupt, LUA_MASKCOUNT, 1);
}

void protect_catch_signals(void)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}

static bool is_users_frame(lua_State *L, lua_Debug *frame)
{
    lua_getinfo(L, "Sln", frame);
    return frame->currentline > 0 && !text_starts_with(frame->source, EMBEDDED_CHUNK_PREFIX);
}

static int describe_failure(lua_State *L)
{
    lua_newtable(L);
    lua_pushvalue(L, 1);
    lua_setfield(L, -2, "error");
    lua_newtable(L);

    lua_Debug frame;
    int found = 0;
    for (int level = 1; found < MAX_TRACEBACK && lua_getstack(L, level, &frame); level++) {
        if (!is_users_frame(L, &frame))
            continue;
        lua_pushfstring(L, "%s:%d", frame.short_src, frame.currentline);
        if (++found == 1) {
            lua_pushvalue(L, -1);
            lua_setfield(L, -4, "where");
        }
        lua_rawseti(L, -2, found);
    }
    lua_setfield(L, -2, "traceback");
    return 1;
}

RunStatus protect_call(lua_State *L, int arguments, int results)
{
    int base = lua_gettop(L) - arguments;
    lua_pushcfunction(L, describe_failure);
    lua_insert(L, base);

    running = L;
    if (interrupt_requested())
        on_interrupt(SIGINT);
    int status = lua_pcall(L, arguments, results, base);
    running = NULL;
    bool interrupted = interrupt_requested();
    lua_sethook(L, NULL, 0, 0);
    interrupt_clear();
    lua_remove(L, base);

    if (status == LUA_OK)
        return RUN_OK;
    if (status != LUA_ERRRUN) { /* running out of memory skips the handler */
        lua_newtable(L);
        lua_insert(L, -2);
        lua_setfield(L, -2, "error");
    }
    return interrupted ? RUN_INTERRUPTED : RUN_FAILED;
}
