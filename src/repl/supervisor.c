#include "repl/supervisor.h"

#include "bind/bind.h"
#include "cudart/file_log.h"
#include "program/keeper.h"

#include <poll.h>
#include <sys/wait.h>

#define JOB_TYPE "gridsh.job"

/* These read a field of the request, which is the first argument and keeps the strings alive. */
static const char *string_field(lua_State *L, const char *key)
{
    const char *text = lua_getfield(L, 1, key) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
    lua_pop(L, 1);
    return text;
}

static double number_field(lua_State *L, const char *key)
{
    lua_getfield(L, 1, key);
    double number = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return number;
}

/* The result stays on the stack. */
static char **list_field(lua_State *L, const char *key)
{
    lua_getfield(L, 1, key);
    size_t count = (size_t)luaL_len(L, -1);
    char **items = lua_newuserdatauv(L, (count + 1) * sizeof *items, 0);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_geti(L, -2, (lua_Integer)i + 1) == LUA_TSTRING, 1, key);
        items[i] = (char *)lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    items[count] = NULL;
    return items;
}

/* start(request) -> a job, to be closed */
static int start(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    KeeperRequest request = {
        .folder = string_field(L, "folder"),
        .input = string_field(L, "input"),
        .output = string_field(L, "output"),
        .limits = {.seconds = number_field(L, "seconds"),
                   .memory_bytes = (uint64_t)number_field(L, "memory_bytes"),
                   .output_bytes = (uint64_t)number_field(L, "output_bytes"),
                   .disk_bytes = (uint64_t)number_field(L, "disk_bytes"),
                   .processes = (uint64_t)number_field(L, "processes"),
                   .disk_folder = string_field(L, "disk_folder")},
    };
    request.words = list_field(L, "words");
    request.settings = list_field(L, "settings");
    Error err;
    if (!keeper_start(bind_new(L, sizeof(Keeper), JOB_TYPE), &request, &err))
        bind_raise(L, &err);
    return 1;
}

/* job:outcome() -> a table, or nil while it runs */
static int job_outcome(lua_State *L)
{
    Keeper *keeper = luaL_checkudata(L, 1, JOB_TYPE);
    const KeeperOutcome *outcome = keeper->outcome;
    if (!outcome || !keeper_has_ended(keeper))
        return 0;
    if (outcome->start_problem)
        bind_fail(L, ERROR_FILE, "cannot start another gridsh: %s",
                  strerror(outcome->start_problem));
    lua_newtable(L);
    if (WIFEXITED(outcome->status))
        bind_set_integer(L, "status", WEXITSTATUS(outcome->status));
    else
        bind_set_string(L, "signal", strsignal(WTERMSIG(outcome->status)));
    if (outcome->limit)
        bind_set_string(L, "limit", outcome->limit);
    lua_pushnumber(L, outcome->seconds);
    lua_setfield(L, -2, "seconds");
    return 1;
}

static int job_close(lua_State *L)
{
    keeper_close(luaL_checkudata(L, 1, JOB_TYPE));
    return 0;
}

/* pause(seconds), which Ctrl-C cuts short */
static int pause_for(lua_State *L)
{
    poll(NULL, 0, (int)(1000 * luaL_checknumber(L, 1)));
    return 0;
}

int supervisor_open(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"outcome", job_outcome}, {"__close", job_close}, {"__gc", job_close}, {0}};
    static const luaL_Reg functions[] = {{"start", start}, {"pause", pause_for}, {0}};
    bind_new_type(L, JOB_TYPE, methods);
    luaL_newlib(L, functions);
    bind_set_boolean(L, "is_watched", file_log_path() != NULL);
    return 1;
}
