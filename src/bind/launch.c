/* launch.c: binding arguments, and launching. */
#include "bind/bind.h"
#include "launch/geometry.h"

static void read_triple(lua_State *L, int index, const char *key, uint64_t out[3])
{
    lua_getfield(L, index, key);
    for (int axis = 0; axis < 3; axis++) {
        lua_rawgeti(L, -1, axis + 1);
        out[axis] = (uint64_t)luaL_checkinteger(L, -1);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

/* {grid = {x, y, z}, block = {x, y, z}, shared = bytes or nil} */
static Geometry check_geometry(lua_State *L, int index)
{
    Geometry geometry;
    read_triple(L, index, "grid", geometry.grid);
    read_triple(L, index, "block", geometry.block);
    lua_getfield(L, index, "shared");
    geometry.shared_bytes = (uint64_t)luaL_optinteger(L, -1, 0);
    lua_pop(L, 1);
    return geometry;
}

/* check_limits(geometry) */
static int check_limits(lua_State *L)
{
    Geometry geometry = check_geometry(L, 1);
    Error err;
    if (!geometry_check(&geometry, &bind_device(L)->info, NULL, &err))
        bind_raise(L, &err);
    return 0;
}

/* bind(kernel, arguments...) -> call */
static int bind_arguments(lua_State *L)
{
    bind_push_call(L, 1, 2);
    return 1;
}

/* pointee(value) -> the array that it is or points into, or nil */
static int pointee(lua_State *L)
{
    if (luaL_testudata(L, 1, POINTER_TYPE))
        lua_getiuservalue(L, 1, 1);
    else if (luaL_testudata(L, 1, ARRAY_TYPE))
        lua_pushvalue(L, 1);
    else
        lua_pushnil(L);
    return 1;
}

/* call:launch_raw(geometry) */
static int launch_raw(lua_State *L)
{
    const Call *call = luaL_checkudata(L, 1, CALL_TYPE);
    Geometry geometry = check_geometry(L, 2);
    Error err;
    if (!call_launch_raw(call, &geometry, &err))
        bind_raise(L, &err);
    return 0;
}

void bind_launches(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"check_limits", check_limits}, {"bind", bind_arguments}, {"pointee", pointee}, {0}};
    luaL_setfuncs(L, functions, 0);
    bind_new_type(L, CALL_TYPE, (luaL_Reg[]){{"launch_raw", launch_raw}, {0}});
}
