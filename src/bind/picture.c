/* picture.c: what drawing in a terminal needs from C: the screen, and the colour maps. */
#include "bind/bind.h"
#include "io/colormap.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* screen() -> nil unless the output is a terminal; else {columns, rows, width, height}, the last
 * two in pixels. What the terminal does not tell is 0. */
static int screen(lua_State *L)
{
    struct winsize size = {0};
    if (!isatty(STDOUT_FILENO)) {
        lua_pushnil(L);
        return 1;
    }
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    lua_createtable(L, 0, 4);
    bind_set_integer(L, "columns", size.ws_col);
    bind_set_integer(L, "rows", size.ws_row);
    bind_set_integer(L, "width", size.ws_xpixel);
    bind_set_integer(L, "height", size.ws_ypixel);
    return 1;
}

/* map_color(cmap, low, high, value) -> 0xRRGGBB, as in a saved picture */
static int map_color(lua_State *L)
{
    const Colormap *map;
    Error err;
    if (!colormap_find(luaL_optstring(L, 1, NULL), &map, &err))
        bind_raise(L, &err);
    ValueRange range = {luaL_checknumber(L, 2), luaL_checknumber(L, 3)};
    Color color = colormap_color(map, range, luaL_checknumber(L, 4));
    lua_pushinteger(L, color.red << 16 | color.green << 8 | color.blue);
    return 1;
}

/* map_fraction(low, high, finite value) -> where it lies, from 0 to 1 */
static int map_fraction(lua_State *L)
{
    ValueRange range = {luaL_checknumber(L, 1), luaL_checknumber(L, 2)};
    lua_pushnumber(L, colormap_fraction(range, luaL_checknumber(L, 3)));
    return 1;
}

void bind_pictures(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"screen", screen}, {"map_color", map_color}, {"map_fraction", map_fraction}, {0}};
    luaL_setfuncs(L, functions, 0);
}
