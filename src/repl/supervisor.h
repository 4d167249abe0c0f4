/* supervisor.h: the `gridsh.supervisor` module, with which --watch and --grade run other gridshes.
 */
#pragma once

#include <lua.h>

int supervisor_open(lua_State *L);
