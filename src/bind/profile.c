/* profile.c: a profile's counts, as plain tables. lua/gridsh/measure/profile/ interprets them. */
#include "launch/profile.h"
#include "bind/findings.h"

static int free_profile(lua_State *L)
{
    profile_free(lua_touserdata(L, 1));
    return 0;
}

static void add_traffic(lua_State *L, const Profile *profile)
{
    for (size_t i = 0; i < profile->findings.count; i++) {
        const RuntimeTraffic *traffic = &profile->traffic[profile->findings.items[i].slot];
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        bind_set_integer(L, "requests", traffic->requests);
        bind_set_integer(L, "asked_bytes", traffic->asked_bytes);
        bind_set_integer(L, "needed_bytes", traffic->needed_bytes);
        bind_set_integer(L, "taken", traffic->taken);
        bind_set_integer(L, "fewest", traffic->fewest);
        lua_pop(L, 1);
    }
}

static void push_stretches(lua_State *L, const Instrumented *code, const Profile *profile)
{
    lua_createtable(L, (int)code->stretches.count, 0);
    for (size_t i = 0; i < code->stretches.count; i++) {
        const Stretch *stretch = &code->stretches.items[i];
        const RuntimeVisits *visits = &profile->visits[stretch->basic_block];
        lua_createtable(L, 0, 3);
        bind_set_integer(L, "line", stretch->line);
        bind_set_integer(L, "instructions", stretch->instructions * visits->warps);
        bind_set_integer(L, "lanes", stretch->instructions * visits->lanes);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static void push_resources(lua_State *L, const Harness *harness)
{
    const DeviceKernel *raw = &harness->kernel->raw;
    uint64_t local = (uint64_t)raw->local_bytes, declared = harness->code.frame_bytes;
    lua_newtable(L);
    bind_set_integer(L, "registers", raw->registers);
    bind_set_integer(L, "static_shared", raw->static_shared_bytes);
    bind_set_integer(L, "local_bytes", declared);
    bind_set_integer(L, "spill_bytes", local > declared ? local - declared : 0);
}

int bind_profile(lua_State *L)
{
    const Call *call = luaL_checkudata(L, 1, CALL_TYPE);
    Geometry geometry = bind_check_geometry(L, 2);
    double timeout = luaL_optnumber(L, 3, 0);
    Harness *harness = bind_harness(L, call, &geometry, HARNESS_PROFILE);
    Profile *profile = bind_new_owner(L, sizeof *profile, free_profile);
    Error err;
    if (!profile_run(harness, call, &geometry, timeout, profile, &err))
        bind_raise(L, &err);

    bind_push_findings(L, harness, &geometry, &profile->findings);
    add_traffic(L, profile);
    bind_push_limits(L, harness);
    push_stretches(L, &harness->code, profile);
    push_resources(L, harness);
    profile_free(profile);
    return 4;
}
