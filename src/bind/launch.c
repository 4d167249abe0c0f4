/* launch.c: binding arguments, and launching. */
#include "bind/findings.h"
#include "launch/cooperative.h"
#include "launch/geometry.h"
#include "launch/guard.h"

#include <stdlib.h>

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

/* pointee(value) -> the array that it is or points into, or nil */
static int pointee(lua_State *L)
{
    if (luaL_testudata(L, 1, POINTER_TYPE))
        lua_getiuservalue(L, 1, 1);
    else if (bind_test_array(L, 1))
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

/* call:check_resident(geometry) */
static int check_resident(lua_State *L)
{
    const Call *call = luaL_checkudata(L, 1, CALL_TYPE);
    Geometry geometry = bind_check_geometry(L, 2);
    Error err;
    if (!call_check(call, &geometry, &err) || !cooperative_check(call, &geometry, &err))
        bind_raise(L, &err);
    return 0;
}

/* call:make_plain(): its launches are not cooperative, whatever the kernel does */
static int make_plain(lua_State *L)
{
    ((Call *)luaL_checkudata(L, 1, CALL_TYPE))->is_plain = true;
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

/* call:confirm_raw(geometry) */
static int confirm_raw(lua_State *L)
{
    Geometry geometry = bind_check_geometry(L, 2);
    Error err;
    if (!cooperative_confirm_raw(luaL_checkudata(L, 1, CALL_TYPE), &geometry, &err))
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

static Array *pop_array_or_nil(lua_State *L)
{
    Array *array = lua_isnil(L, -1) ? NULL : bind_check_array(L, -1);
    lua_pop(L, 1);
    return array;
}

static Slot pop_inner_slot(lua_State *L)
{
    Slot slot;
    lua_getfield(L, -1, "array");
    slot.array = pop_array_or_nil(L);
    lua_getfield(L, -1, "map");
    slot.map = pop_array_or_nil(L);
    lua_getfield(L, -1, "is_output");
    slot.is_output = lua_toboolean(L, -1);
    lua_pop(L, 2);
    return slot;
}

Slots *bind_push_slots(lua_State *L, int index, const Call *call)
{
    const Signature *signature = &call->kernel->signature;
    size_t params = signature->param_count;
    size_t count = params + (lua_getfield(L, index, "inner") == LUA_TNIL ? 0 : lua_rawlen(L, -1));
    Slots *slots = lua_newuserdatauv(L, sizeof *slots + count * sizeof(Slot), 0);
    slots->count = count;
    for (size_t i = 0; i < params; i++) {
        lua_geti(L, index, (lua_Integer)i + 1);
        slots->items[i] =
            (Slot){call->arrays[i], pop_array_or_nil(L), !signature->params[i].is_const};
    }
    for (size_t i = params; i < count; i++) {
        lua_geti(L, -2, (lua_Integer)(i - params) + 1);
        slots->items[i] = pop_inner_slot(L);
    }
    lua_remove(L, -2);
    return slots;
}

static int free_findings(lua_State *L)
{
    free(((Findings *)lua_touserdata(L, 1))->items);
    return 0;
}

/* call:launch_guarded(geometry, timeout, maps)
 * -> findings, the guard's blind spots, kernel milliseconds */
static int launch_guarded(lua_State *L)
{
    const Call *call = luaL_checkudata(L, 1, CALL_TYPE);
    Geometry geometry = bind_check_geometry(L, 2);
    HarnessRun run = {.timeout = luaL_optnumber(L, 3, 0)};
    Harness *harness = bind_harness(L, call, &geometry, HARNESS_GUARD);
    const Slots *slots = bind_push_slots(L, 4, call);

    Findings *findings = bind_new_owner(L, sizeof *findings, free_findings);
    Error err;
    if (!guard_launch(harness, call, &geometry, slots, &run, findings, &err))
        bind_raise(L, &err);
    bind_push_findings(L, harness, &geometry, findings);
    bind_push_limits(L, harness);
    lua_pushnumber(L, run.milliseconds);
    return 3;
}

/* call:params_used(geometry) -> {read_params, written_params, variables} */
static int params_used(lua_State *L)
{
    Geometry geometry = bind_check_geometry(L, 2);
    const Instrumented *code =
        &bind_harness(L, luaL_checkudata(L, 1, CALL_TYPE), &geometry, HARNESS_GUARD)->code;
    uint64_t unseen = code->blind_spots.count ? UINT64_MAX : 0;
    lua_newtable(L);
    bind_set_integer(L, "read_params", code->read_params | unseen);
    bind_set_integer(L, "written_params", code->written_params | unseen);
    lua_newtable(L);
    VEC_FOR_EACH (region, &code->variables)
        bind_set_boolean(L, region->symbol->name, true);
    lua_setfield(L, -2, "variables");
    return 1;
}

void bind_launches(lua_State *L)
{
    static const luaL_Reg functions[] = {{"check_limits", check_limits},
                                         {"bind", bind_arguments},
                                         {"pointee", pointee},
                                         {"launch_quickly", bind_launch_quickly},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
    static const luaL_Reg methods[] = {{"check_limits", check_call_limits},
                                       {"check_resident", check_resident},
                                       {"launch_raw", launch_raw},
                                       {"confirm_raw", confirm_raw},
                                       {"launch_guarded", launch_guarded},
                                       {"begin_check", bind_begin_check},
                                       {"profile", bind_profile},
                                       {"begin_replay", bind_begin_replay},
                                       {"params_used", params_used},
                                       {"make_plain", make_plain},
                                       {0}};
    bind_new_type(L, CALL_TYPE, methods);
    bind_checks(L);
    bind_replays(L);
}
