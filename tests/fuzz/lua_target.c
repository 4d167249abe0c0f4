/* lua_target.c: the C of every target that is written in Lua. It hands any text to the function
 * that the target's NAME.lua returns, and tells libFuzzer which lines of Lua it reached. */
#include "bind/bind.h"
#include "fuzz.h"
#include "repl/modules.h"

#include <limits.h>
#include <lualib.h>

enum { COUNTERS = 1 << 15, LONGEST_FILE = 509 };

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t counters[COUNTERS];

/* A step from one line to the next stands for a branch. It is slow to ask which file they are
 * in, and few pairs of lines occur in two. */
static void count_step(lua_State *L, lua_Debug *where)
{
    static size_t previous;
    (void)L;
    counters[(previous * LONGEST_FILE + (size_t)where->currentline) % COUNTERS]++;
    previous = (size_t)where->currentline;
}

static int add_traceback(lua_State *L)
{
    luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
    return 1;
}

static void require_success(lua_State *L, int status)
{
    if (status != LUA_OK)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    fuzz_require(status == LUA_OK, "the only errors are gridsh's own");
}

/* Its stack holds the error handler, and then the target's function. */
static lua_State *state;

void fuzz_prepare(const char *target)
{
    static DeviceChoice choice = {.wanted = CHOICE_EMULATOR};
    lua_State *L = state = luaL_newstate();
    luaL_openlibs(L);
    bind_open(L, &choice);
    modules_open(L);
    lua_settop(L, 0);
    lua_pushcfunction(L, add_traceback);
    char script[PATH_MAX];
    snprintf(script, sizeof script, "tests/fuzz/%s.lua", target);
    require_success(L, luaL_loadfile(L, script));
    require_success(L, lua_pcall(L, 0, 1, 1));
    lua_sethook(L, count_step, LUA_MASKLINE, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lua_pushvalue(state, 2);
    lua_pushlstring(state, (const char *)data, size);
    require_success(state, lua_pcall(state, 1, 0, 1));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return fuzz_mutate_words(data, size, capacity, seed);
}
