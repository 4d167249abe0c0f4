#include "repl/modules.h"

#include "repl/client.h"
#include "repl/supervisor.h"
#include "repl/system.h"
#include "repl/terminal.h"
#include "repl/ticker.h"

#include <lauxlib.h>
#include <stdbool.h>

void modules_open(lua_State *L)
{
    int top = lua_gettop(L);
    luaL_requiref(L, "gridsh.terminal", terminal_open, false);
    luaL_requiref(L, "gridsh.system", system_open, false);
    luaL_requiref(L, "gridsh.ticker", ticker_open, false);
    luaL_requiref(L, "gridsh.supervisor", supervisor_open, false);
    luaL_requiref(L, "gridsh.client", client_open, false);
    lua_settop(L, top);
}
