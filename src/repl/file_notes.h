/* file_notes.h: in a watched run, Lua's own functions note the files that they use. */
#pragma once

#include <lua.h>

/* Does nothing in any other run. */
void file_notes_start(lua_State *L);
