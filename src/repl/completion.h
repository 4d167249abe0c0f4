/* completion.h: the Tab key, answered by a Lua function. */
#pragma once

#include <lua.h>

/* The function at `index` must stay there while Readline reads. It is given the line up to the
 * word and the word, and returns a list of what the word may become, or true for file names. */
void completion_use(lua_State *L, int index);
