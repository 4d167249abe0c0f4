/* launch.c: binding arguments, and launching. */
#include "bind/findings.h"
#include "launch/geometry.h"
#include "launch/guard.h"

#include <stdlib.h>

#define FINDINGS_TYPE "gridsh.findings"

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
Geometry bind_check_geometry(lua_State *L, int index)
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
    Geometry geometry = bind_check_geometry(L, 1);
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

/* call:check_limits(geometry) */
static int check_call_limits(lua_State *L)
{
    Geometry geometry = bind_check_geometry(L, 2);
    Error err;
    if (!call_check(luaL_checkudata(L, 1, CALL_TYPE), &geometry, &err))
        bind_raise(L, &err);
    return 0;
}

/* call:launch_raw(geometry) */
static int launch_raw(lua_State *L)
{
    const Call *call = luaL_checkudata(L, 1, CALL_TYPE);
    Geometry geometry = bind_check_geometry(L, 2);
    Error err;
    if (!call_launch_raw(call, &geometry, &err))
        bind_raise(L, &err);
    return 0;
}

Harness *bind_harness(lua_State *L, const Call *call, const Geometry *geometry, HarnessKind kind)
{
    Error err;
    Harness *harness =
        call_check(call, geometry, &err) ? harness_for(call->kernel, kind, &err) : NULL;
    if (!harness && bind_reclaim(L, &err))
        harness = harness_for(call->kernel, kind, &err);
    if (!harness)
        bind_raise(L, &err);
    return harness;
}

void bind_read_maps(lua_State *L, int index, const Call *call, Array **maps)
{
    for (size_t i = 0; i < call->kernel->signature.param_count; i++) {
        maps[i] =
            lua_geti(L, index, (lua_Integer)i + 1) == LUA_TNIL ? NULL : bind_check_array(L, -1);
        lua_pop(L, 1);
    }
}

static int free_findings(lua_State *L)
{
    free(((Findings *)luaL_checkudata(L, 1, FINDINGS_TYPE))->items);
    return 0;
}

/* call:launch_guarded(geometry, timeout, maps)
 * -> findings, what cannot be seen, kernel milliseconds */
static int launch_guarded(lua_State *L)
{
    const Call *call = luaL_checkudata(L, 1, CALL_TYPE);
    Geometry geometry = bind_check_geometry(L, 2);
    HarnessRun run = {.timeout = luaL_optnumber(L, 3, 0)};
    Harness *harness = bind_harness(L, call, &geometry, HARNESS_GUARD);
    Array **maps = lua_newuserdatauv(L, harness->code.param_count * sizeof(Array *), 0);
    bind_read_maps(L, 4, call, maps);

    Findings *findings = bind_new(L, sizeof *findings, FINDINGS_TYPE);
    Error err;
    if (!guard_launch(harness, call, &geometry, maps, &run, findings, &err))
        bind_raise(L, &err);
    bind_push_findings(L, harness, &geometry, findings);
    bind_push_limits(L, harness);
    lua_pushnumber(L, run.milliseconds);
    return 3;
}

void bind_launches(lua_State *L)
{
    static const luaL_Reg functions[] = {{"check_limits", check_limits},
                                         {"bind", bind_arguments},
                                         {"pointee", pointee},
                                         {"launch_quickly", bind_launch_quickly},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
    static const luaL_Reg methods[] = {
        {"check_limits", check_call_limits}, {"launch_raw", launch_raw},
        {"launch_guarded", launch_guarded},  {"begin_check", bind_begin_check},
        {"profile", bind_profile},           {0}};
    bind_new_type(L, CALL_TYPE, methods);
    bind_new_type(L, FINDINGS_TYPE, (luaL_Reg[]){{"__gc", free_findings}, {0}});
    bind_checks(L);
    bind_profiles(L);
}
