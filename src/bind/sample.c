/* sample.c: a sample of a launch, as plain tables. lua/types/gridsh/sample.lua has their shapes. */
#include "estimate/sample.h"
#include "bind/findings.h"

#define AS_NAME(id, name) name,
static const char *const pipe_names[] = {PIPES(AS_NAME)};
static const char *const count_names[] = {ACCESS_COUNTS(AS_NAME)};

static void set_number(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static void add_number(lua_State *L, const char *key, double value)
{
    lua_getfield(L, -1, key);
    value += lua_tonumber(L, -1);
    lua_pop(L, 1);
    set_number(L, key, value);
}

static void add_site(lua_State *L, const SiteWork *work, const Cost *cost)
{
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        add_number(L, pipe_names[pipe], work->visits * cost->uses[pipe]);
    for (int kind = 0; kind < ACCESS_COUNT_KINDS; kind++)
        add_number(L, count_names[kind], work->counts[kind]);
    add_number(L, "issue", -work->counts[COUNT_MERGED_LOADS]);
    add_number(L, "ptx_instructions", work->visits);
    add_number(L, "clock_uses", cost->uses_clock ? work->visits : 0);
    add_number(L, "flops", work->lanes * cost->flops);
    add_number(L, "double_flops", cost->uses[PIPE_FP64] ? work->lanes * cost->flops : 0);
    add_number(L, "tensor_flops",
               cost->uses[PIPE_TENSOR] || cost->uses[PIPE_TENSOR64] ? work->lanes * cost->flops
                                                                    : 0);
    add_number(L, "integer_division_issue",
               cost->divides_integers ? work->visits * cost->uses[PIPE_ISSUE] : 0);
    add_number(L, "code_size", cost->uses[PIPE_ISSUE]);
}

static void set_lines(lua_State *L, const Replay *replay, const Sample *sample)
{
    lua_newtable(L);
    lua_newtable(L); /* even a kernel with no instructions has each count */
    add_site(L, &(SiteWork){0}, &(Cost){0});
    lua_rawseti(L, -2, 0);
    for (uint32_t site = 0; site < replay->sites.all.count; site++) {
        int line = replay_site(replay, site)->line;
        if (lua_rawgeti(L, -1, line) == LUA_TNIL) {
            lua_pop(L, 1);
            lua_newtable(L);
        }
        add_site(L, &sample->work.sites[site], &sample->costs[site]);
        lua_rawseti(L, -2, line);
    }
    lua_setfield(L, -2, "lines");
}

static void set_spans(lua_State *L, const Replay *replay, const Sample *sample)
{
    lua_newtable(L);
    for (size_t i = 0; i < replay->mirror.spans.count; i++) {
        lua_newtable(L);
        bind_set_integer(L, "address", replay->mirror.spans.items[i].address);
        bind_set_integer(L, "bytes", replay->mirror.spans.items[i].bytes);
        set_number(L, "lines", sample->work.spans[i].lines);
        set_number(L, "first_read_sectors", sample->work.spans[i].first_read_sectors);
        const SpanSharing *sharing = &sample->sharing[i];
        bool was_seen = sharing->lines > 0;
        set_number(L, "sharers", was_seen ? sharing->lines_by_block / sharing->lines : 1);
        set_number(L, "in_step", was_seen ? sharing->lines_in_step / sharing->lines_by_block : 1);
        set_number(L, "line_cost", was_seen ? sharing->memory_bytes / sharing->lines : LINE_BYTES);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "spans");
}

static void set_delay(lua_State *L, const char *key, Delay delay)
{
    lua_newtable(L);
    set_number(L, "cycles", delay.cycles);
    set_number(L, "loads", delay.loads);
    set_number(L, "misses", delay.misses);
    lua_setfield(L, -2, key);
}

static void push_sample(lua_State *L, const Replay *replay, const Sample *sample)
{
    lua_newtable(L);
    set_lines(L, replay, sample);
    set_spans(L, replay, sample);
    set_delay(L, "path", sample->work.path);
    set_delay(L, "longest_path", sample->longest_path);
    lua_createtable(L, GAP_CLASSES, 0);
    for (int i = 0; i < GAP_CLASSES; i++) {
        lua_pushnumber(L, sample->work.gaps[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "gaps");
    set_number(L, "local_sectors", sample->work.local_sectors);
    set_number(L, "requests", sample->work.requests);
    set_number(L, "atomic_queue", sample->atomic_queue);
    bind_set_integer(L, "sampled_blocks", sample->blocks);
    bind_set_integer(L, "skipped_accesses", sample->skipped_accesses);
    bind_set_boolean(L, "has_cut_loops", sample->has_cut_loops);
    bind_set_boolean(L, "has_passed_grid_sync", sample->has_passed_grid_sync);
    bind_set_boolean(L, "has_halted", sample->has_halted);
    if (sample->unfinished_line >= 0)
        bind_set_integer(L, "unfinished_line", sample->unfinished_line);
    if (sample->dependent_line >= 0)
        bind_set_integer(L, "dependent_line", sample->dependent_line);
}

static int free_sample(lua_State *L)
{
    sample_free(lua_touserdata(L, 1));
    return 0;
}

int bind_sample(lua_State *L)
{
    Replay *replay = bind_check_replay(L);
    double effort = luaL_checknumber(L, 2), seconds = luaL_checknumber(L, 3);
    Sample *sample = bind_new_owner(L, sizeof *sample, free_sample);
    Error err;
    if (!sample_take(replay, effort, seconds, sample, &err))
        bind_raise(L, &err);
    push_sample(L, replay, sample);
    sample_free(sample);
    return 1;
}
