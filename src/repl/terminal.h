/* terminal.h: the `gridsh.terminal` module: what the prompt, which is in Lua, needs from C. */
#pragma once

#include <lua.h>

int terminal_open(lua_State *L);
