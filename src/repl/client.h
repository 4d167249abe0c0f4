/* client.h: the `gridsh.client` module: the pipes to a program that drives the shell. */
#pragma once

#include <lua.h>

int client_open(lua_State *L);
