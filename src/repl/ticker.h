/* ticker.h: the `gridsh.ticker` module: a status line for work that takes over a second.
 * A thread of its own draws it, so it moves while the main one is in the compiler or a kernel. */
#pragma once

#include <lua.h>

int ticker_open(lua_State *L);
