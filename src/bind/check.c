/* check.c: a check in progress. Closing it puts the arrays back, in C so that Ctrl-C cannot cut
 * that short. */
#include "launch/check.h"
#include "bind/findings.h"

#include <stdlib.h>

#define CHECK_TYPE "gridsh.check"

static Check *check_check(lua_State *L)
{
    Check *check = luaL_checkudata(L, 1, CHECK_TYPE);
    luaL_argcheck(L, check->harness, 1, "the check has ended");
    return check;
}

static int end_check(lua_State *L)
{
    check_end(luaL_checkudata(L, 1, CHECK_TYPE));
    return 0;
}

int bind_begin_check(lua_State *L)
{
    const Call *call = luaL_checkudata(L, 1, CALL_TYPE);
    Geometry geometry = bind_check_geometry(L, 2);
    double timeout = luaL_optnumber(L, 3, 0);
    Harness *harness = bind_harness(L, call, &geometry,
                                    lua_toboolean(L, 5) ? HARNESS_CHECK_OPTIMISED : HARNESS_CHECK);

    Check *check = bind_new(L, sizeof *check, CHECK_TYPE);
    *check = (Check){.harness = harness, .call = call, .geometry = geometry, .timeout = timeout};
    check->maps = memory_new(harness->code.param_count, sizeof(Array *));
    bind_read_maps(L, 4, call, check->maps);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

/* check:run() -> findings, what cannot be seen, kernel milliseconds */
static int run(lua_State *L)
{
    Check *check = check_check(L);
    Error err;
    if (!check_run(check, &err) && !(bind_reclaim(L, &err) && check_run(check, &err)))
        bind_raise(L, &err);
    bind_push_findings(L, check->harness, &check->geometry, &check->findings);
    bind_push_limits(L, check->harness);
    lua_pushnumber(L, check->milliseconds);
    return 3;
}

/* check:cover(parameter number) -> coverage, {untouched, unwritten, unwritten_range} */
static int cover(lua_State *L)
{
    Check *check = check_check(L);
    size_t param = (size_t)luaL_checkinteger(L, 2) - 1;
    luaL_argcheck(L, param < check->harness->code.param_count && check->call->arrays[param], 2,
                  "not an array");
    Array *coverage = bind_push_array(L, &check->call->arrays[param]->shape, DTYPE_U8, false);
    RuntimeCoverage totals;
    Error err;
    if (!check_cover(check, param, coverage, &totals, &err))
        bind_raise(L, &err);
    lua_newtable(L);
    bind_set_integer(L, "untouched", totals.untouched);
    bind_set_integer(L, "unwritten", totals.unwritten);
    bind_set_range(L, "unwritten_range", totals.unwritten_offsets);
    return 2;
}

static void push_races(lua_State *L, const Check *check)
{
    lua_newtable(L);
    for (size_t i = 0; i < check->watched.count; i++) {
        bind_push_finding(L, check->harness, &check->geometry,
                          &check->findings.items[check->watched.items[i]]);
        VEC_FOR_EACH (rival, &check->rivals) {
            if (finding_kind(rival) == FINDING_RIVAL && finding_variant(rival) == i) {
                bind_push_finding(L, check->harness, &check->geometry, rival);
                lua_setfield(L, -2, "rival");
            }
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* A trace's `samples` are packed: for each sampled block and padded thread, its first offset, its
 * last, and its count of accesses. */
static void push_traces(lua_State *L, const Check *check)
{
    lua_newtable(L);
    for (size_t i = 0; i < check->traces.count; i++) {
        const RuntimeFinding *trace = &check->traces.items[i];
        bind_push_finding(L, check->harness, &check->geometry, trace);
        bind_set_range(L, "x", trace->threads[0]);
        bind_set_range(L, "y", trace->threads[1]);
        bind_set_range(L, "z", trace->threads[2]);
        lua_pushlstring(L, (const char *)(check->samples + i * check->samples_a_trace),
                        check->samples_a_trace * sizeof(RuntimeSample));
        lua_setfield(L, -2, "samples");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* check:investigate({[parameter number] = true}) -> races with their rivals, traces */
static int investigate(lua_State *L)
{
    Check *check = check_check(L);
    size_t count = check->harness->code.param_count;
    bool *wanted = lua_newuserdatauv(L, count * sizeof *wanted, 0);
    for (size_t i = 0; i < count; i++) {
        lua_geti(L, 2, (lua_Integer)i + 1);
        wanted[i] = lua_toboolean(L, -1);
        lua_pop(L, 1);
    }
    Error err;
    if (!check_investigate(check, wanted, &err))
        bind_raise(L, &err);
    push_races(L, check);
    push_traces(L, check);
    return 2;
}

void bind_checks(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"run", run},           {"cover", cover},    {"investigate", investigate},
        {"__close", end_check}, {"__gc", end_check}, {0}};
    bind_new_type(L, CHECK_TYPE, methods);
}
