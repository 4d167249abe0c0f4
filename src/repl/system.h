/* system.h: the `gridsh.system` module: files and processes, where Lua's own `os` falls short. */
#pragma once

#include <lua.h>

int system_open(lua_State *L);
