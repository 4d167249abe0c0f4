/* modules.h: the shell's Lua modules that are written in C, apart from gridsh.native. */
#pragma once

#include <lua.h>

void modules_open(lua_State *L);
