/* protect.h: running the user's Lua so that neither an error nor Ctrl-C ends the shell. */
#pragma once

#include <lua.h>

typedef enum { RUN_OK = 0, RUN_FAILED = 1, RUN_MISUSED = 2, RUN_INTERRUPTED = 130 } RunStatus;

void protect_catch_signals(void);
/* Replaces the functions that run coroutines with ones that let Ctrl-C in. */
void protect_follow_coroutines(lua_State *L);

/* As lua_pcall, but Ctrl-C stops it. A failure leaves a table {error, where, traceback}: what was
 * raised, the "file:line" in the user's code that was running, and the user's part of the stack. */
RunStatus protect_call(lua_State *L, int arguments, int results);
