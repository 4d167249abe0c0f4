/* check.c: a check in progress. Closing it puts the arrays back, in C so that Ctrl-C cannot cut
 * that short. */
#include "launch/check.h"
#include "bind/findings.h"

#include <string.h>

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

    const Slots *slots = bind_push_slots(L, 4, call);
    size_t slot_bytes = lua_rawlen(L, -1);
    Check *check = bind_new(L, sizeof *check, CHECK_TYPE);
    *check = (Check){.harness = harness, .call = call, .geometry = geometry, .timeout = timeout};
    check->slots = memcpy(memory_new(1, slot_bytes), slots, slot_bytes);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

static size_t check_slot(lua_State *L, const Check *check)
{
    size_t slot = (size_t)luaL_checkinteger(L, 2) - 1;
    luaL_argcheck(L, slot < check->harness->slot_count && check->slots->items[slot].array, 2,
                  "not an array");
    return slot;
}

static bool has_shadow(const Check *check, size_t slot)
{
    return check->harness->regions.items[harness_slot_region(check->harness, slot)].granules;
}

/* check:totals(slot) -> {untouched, unwritten, unwritten_range, written_by_several, non_finite,
 * non_finite_range}; nothing without a shadow */
static int take_totals(lua_State *L)
{
    Check *check = check_check(L);
    size_t slot = check_slot(L, check);
    if (!has_shadow(check, slot))
        return 0;
    RuntimeCoverage totals;
    Error err;
    if (!check_coverage(check, slot, NULL, &totals, &err))
        bind_raise(L, &err);
    lua_newtable(L);
    bind_set_integer(L, "untouched", totals.untouched);
    bind_set_integer(L, "unwritten", totals.unwritten);
    bind_set_integer(L, "written_by_several", totals.written_by_several);
    bind_set_range(L, "unwritten_range", totals.unwritten_offsets);
    bind_set_integer(L, "non_finite", totals.non_finite);
    bind_set_range(L, "non_finite_range", totals.non_finite_offsets);
    return 1;
}

/* check:coverage(slot) -> coverage */
static int take_coverage(lua_State *L)
{
    Check *check = check_check(L);
    size_t slot = check_slot(L, check);
    luaL_argcheck(L, has_shadow(check, slot), 2, "that array was not watched");
    Array *coverage = bind_push_array(L, &check->slots->items[slot].array->shape, DTYPE_U8, false);
    Error err;
    if (!check_coverage(check, slot, coverage, NULL, &err))
        bind_raise(L, &err);
    return 1;
}

static void push_event(lua_State *L, const Check *check, const RuntimeEvent *event, int64_t offset,
                       uint64_t count)
{
    RuntimeFinding finding = {
        .key = (uint64_t)FINDING_RACE << KEY_KIND_SHIFT |
               (uint64_t)(event->line & CONTEXT_LINE_MASK) << KEY_LINE_SHIFT |
               (event->region < check->harness->regions.count ? event->region : ORIGIN_UNKNOWN),
        .count = count,
        .rank = ~(uint64_t)event->thread,
        .offset = offset,
        .detail = event->line,
        .access = event->access,
    };
    bind_push_finding(L, check->harness, &check->geometry, &finding);
}

static void set_event(lua_State *L, const char *key, const Check *check, const RuntimeEvent *event)
{
    if (event) {
        push_event(L, check, event, event->offset, 1);
        lua_setfield(L, -2, key);
    }
}

static void push_verdict(lua_State *L, const Check *check)
{
#define AS_CURE_NAME(id, name) name,
    static const char *const cures[] = {RACE_CURES(AS_CURE_NAME)};
    lua_newtable(L);
    bind_set_boolean(L, "is_final", check->race_source != RACES_BY_SHADOW);
    bind_set_boolean(L, "is_partial", check->race_source == RACES_PARTLY_KNOWN);
    for (size_t i = 0; i < check->verdict.races.count; i++) {
        const Race *race = &check->verdict.races.items[i];
        push_event(L, check, race->write, race->offset, race->elements);
        push_event(L, check, race->other, race->offset, 1);
        lua_setfield(L, -2, "other");
        lua_newtable(L);
        for (size_t bit = 0; bit < COUNT_OF(cures); bit++)
            bind_set_boolean(L, cures[bit], race->cures >> bit & 1);
        bind_set_boolean(L, "is_lock", race->is_lock);
        set_event(L, "signal", check, race->signal);
        set_event(L, "wait", check, race->wait);
        lua_setfield(L, -2, "cure");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* check:run(skips_journal) -> findings, what cannot be seen, kernel milliseconds, verdict */
static int run(lua_State *L)
{
    Check *check = check_check(L);
    Error err;
    if (!check_run(check, &err) && !(bind_reclaim(L, &err) && check_run(check, &err)))
        bind_raise(L, &err);
    if (!lua_toboolean(L, 2) && !check_order(check, &err))
        bind_raise(L, &err);
    bind_push_findings(L, check->harness, &check->geometry, &check->findings);
    bind_push_limits(L, check->harness);
    lua_pushnumber(L, check->milliseconds);
    push_verdict(L, check);
    return 4;
}

/* check:lines() -> the set of lines on which the kernel has accesses or calls */
static int lines(lua_State *L)
{
    const Check *check = check_check(L);
    lua_newtable(L);
    VEC_FOR_EACH (line, &check->harness->code.lines) {
        lua_pushboolean(L, true);
        lua_rawseti(L, -2, *line);
    }
    return 1;
}

/* check:reads() -> the built-in indices that the checked code is sure to use */
static int reads(lua_State *L)
{
    const Harness *harness = check_check(L)->harness;
    PtxUsage usage = ptx_usage(
        harness->ptx, ptx_find_function(harness->ptx, harness->kernel->entry->symbol->name));
    PtxUsage flags = {0};                    /* a push may raise, so the lists are freed first */
    if (!harness->ptx->debug_sections.count) /* -G keeps even the reads that nothing uses */
        memcpy(flags.reads, usage.reads, sizeof flags.reads);
    ptx_usage_free(&usage);
    bind_push_reads(L, &flags);
    return 1;
}

static void push_races(lua_State *L, const Check *check)
{
    lua_newtable(L);
    for (size_t i = 0; i < check->watched.count; i++) {
        bind_push_finding(L, check->harness, &check->geometry,
                          &check->findings.items[check->watched.items[i]]);
        VEC_FOR_EACH (other, &check->other_sides) {
            if (finding_kind(other) == FINDING_OTHER_SIDE && finding_variant(other) == i) {
                bind_push_finding(L, check->harness, &check->geometry, other);
                lua_setfield(L, -2, "other");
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

/* check:investigate({[slot] = true}) -> races with their other sides, traces */
static int investigate(lua_State *L)
{
    Check *check = check_check(L);
    size_t count = check->slots->count;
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
    static const luaL_Reg methods[] = {{"run", run},
                                       {"lines", lines},
                                       {"reads", reads},
                                       {"totals", take_totals},
                                       {"coverage", take_coverage},
                                       {"investigate", investigate},
                                       {"__close", end_check},
                                       {"__gc", end_check},
                                       {0}};
    bind_new_type(L, CHECK_TYPE, methods);
}
