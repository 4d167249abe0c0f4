/* replay.c: a replay of a launch, and what can be asked of it. lua/types/gridsh/replay.lua has the
 * shapes of the results. */
#include "bind/findings.h"
#include "explain/scan.h"
#include "explain/story.h"
#include "explain/thread_log.h"
#include "ptx/flow.h"
#include "ptx/fragments.h"
#include "ptx/tiles.h"

#include <stdlib.h>
#include <string.h>

#define REPLAY_TYPE "gridsh.replay"

/* The result of the latest question stays here, so that an error in Lua cannot leak it. */
typedef struct {
    Replay replay;
    WriteScan writes;
    NonFiniteScan non_finite;
    Story story;
    ThreadLog log;
    Arena names;
} Session;

static void forget_results(Session *session)
{
    free(session->writes.writes.items);
    free(session->non_finite.addresses.items);
    free(session->log.entries.items);
    story_free(&session->story);
    session->writes = (WriteScan){0};
    session->non_finite = (NonFiniteScan){0};
    session->log = (ThreadLog){0};
}

static int close_session(lua_State *L)
{
    Session *session = luaL_checkudata(L, 1, REPLAY_TYPE);
    forget_results(session);
    replay_close(&session->replay);
    arena_free(&session->names);
    return 0;
}

static Session *check_session(lua_State *L)
{
    Session *session = luaL_checkudata(L, 1, REPLAY_TYPE);
    luaL_argcheck(L, session->replay.reported, 1, "the replay has ended");
    forget_results(session);
    return session;
}

Replay *bind_check_replay(lua_State *L)
{
    return &check_session(L)->replay;
}

static uint64_t integer_field(lua_State *L, int index, const char *key)
{
    lua_getfield(L, index, key);
    uint64_t value = (uint64_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

/* The table keeps the string alive. */
static const char *string_field(lua_State *L, int index, const char *key)
{
    lua_getfield(L, index, key);
    luaL_checktype(L, -1, LUA_TSTRING);
    const char *value = lua_tostring(L, -1);
    lua_pop(L, 1);
    return value;
}

static Array *array_field(lua_State *L, int index, const char *key)
{
    lua_getfield(L, index, key);
    Array *array = bind_check_array(L, -1);
    lua_pop(L, 1);
    return array;
}

static BlockRange check_blocks(lua_State *L)
{
    luaL_checktype(L, 2, LUA_TTABLE);
    return (BlockRange){integer_field(L, 2, "first"), integer_field(L, 2, "last")};
}

static void append(lua_State *L)
{
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* Room, which the stack keeps alive, for what each item of a list becomes. */
static void *push_room(lua_State *L, int list, size_t item_bytes, size_t *count)
{
    *count = (size_t)luaL_len(L, list);
    return lua_newuserdatauv(L, *count * item_bytes, 0);
}

static void check_arrays(lua_State *L, int list, ReplayRequest *request)
{
    ReplayArray *arrays = push_room(L, list, sizeof *arrays, &request->array_count);
    for (size_t i = 0; i < request->array_count; i++, lua_pop(L, 1)) {
        lua_geti(L, list, (lua_Integer)i + 1);
        arrays[i] = (ReplayArray){array_field(L, -1, "array"), array_field(L, -1, "contents")};
        luaL_argcheck(
            L, array_allocated_bytes(arrays[i].contents) >= array_allocated_bytes(arrays[i].array),
            list, "a copy is too small");
    }
    request->arrays = arrays;
}

static void check_variables(lua_State *L, int list, ReplayRequest *request)
{
    ReplayVariable *variables = push_room(L, list, sizeof *variables, &request->variable_count);
    for (size_t i = 0; i < request->variable_count; i++, lua_pop(L, 1)) {
        lua_geti(L, list, (lua_Integer)i + 1);
        variables[i] =
            (ReplayVariable){string_field(L, -1, "symbol"), array_field(L, -1, "contents")};
    }
    request->variables = variables;
}

static void check_registers(lua_State *L, int list, ReplayRequest *request)
{
    VariableRegister *registers = push_room(L, list, sizeof *registers, &request->register_count);
    for (size_t i = 0; i < request->register_count; i++, lua_pop(L, 1)) {
        lua_geti(L, list, (lua_Integer)i + 1);
        registers[i] = (VariableRegister){string_field(L, -1, "owner"), string_field(L, -1, "name"),
                                          (uint32_t)integer_field(L, -1, "variable")};
    }
    request->registers = registers;
}

int bind_begin_replay(lua_State *L)
{
    ReplayRequest request = {luaL_checkudata(L, 1, CALL_TYPE), bind_check_geometry(L, 2),
                             luaL_checkstring(L, 3), .timeout = luaL_optnumber(L, 7, 0),
                             .reports_all = lua_toboolean(L, 8)};
    check_arrays(L, 4, &request);
    check_variables(L, 5, &request);
    check_registers(L, 6, &request);

    Session *session = bind_new(L, sizeof *session, REPLAY_TYPE);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    Error err;
    if (!replay_open(&session->replay, &request, &err))
        bind_raise(L, &err);
    return 1;
}

static void set_symbol_name(lua_State *L, Session *session, const char *key,
                            const PtxSymbol *symbol)
{
    bind_set_string(L, key, signature_demangle(symbol->name, &session->names));
}

static void add_variables(lua_State *L, Session *session, const PtxSymbols *symbols,
                          const PtxFunction *owner)
{
    const Replay *replay = &session->replay;
    VEC_FOR_EACH (each, symbols) {
        const PtxSymbol *symbol = *each;
        uint64_t address = replay->addresses[symbol->id] | replay->reported->places[symbol->id];
        if (symbol->kind != SYMBOL_VARIABLE || symbol->space == SPACE_PARAM || !address)
            continue;
        lua_newtable(L);
        set_symbol_name(L, session, "name", symbol);
        bind_set_string(L, "symbol", symbol->name);
        bind_set_string(L, "space", ptx_space_name(symbol->space));
        bind_set_integer(L, "address", address);
        bind_set_integer(L, "bytes",
                         symbol->size ? symbol->size : replay->launch.geometry.shared_bytes);
        if (owner)
            bind_set_string(L, "owner", owner->symbol->name);
        append(L);
    }
}

/* replay:variables() -> those that lie in memory */
static int list_variables(lua_State *L)
{
    Session *session = check_session(L);
    const PtxModule *module = session->replay.sites.module;
    lua_newtable(L);
    add_variables(L, session, &module->variables, NULL);
    VEC_FOR_EACH (function, &module->functions)
        add_variables(L, session, &(*function)->locals, *function);
    return 1;
}

/* replay:halted_threads() -> how many failed an assert or ran into a trap, in the last run */
static int count_halted(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)check_session(L)->replay.observer.halted_threads);
    return 1;
}

/* replay:runs_whole_grid() -> whether every run has all the blocks, in turns */
static int runs_whole_grid(lua_State *L)
{
    lua_pushboolean(L, replay_runs_whole_grid(&check_session(L)->replay));
    return 1;
}

static bool is_in_loop(const Site *site)
{
    size_t position = (size_t)(site->instruction - site->function->code.items);
    bool *stops = memory_new(site->function->code.count + 1, sizeof *stops);
    bool *reached = ptx_reach(site->function, position, stops), comes_back = reached[position];
    free(reached);
    free(stops);
    return comes_back;
}

static void describe_operands(lua_State *L, Session *session, const Site *site)
{
    const PtxInstruction *instruction = site->instruction;
    const PtxInstruction *call = instruction->op == OP_CALL ? instruction : site->closed_call;
    if (call && ptx_call(call).callee)
        set_symbol_name(L, session, "callee", ptx_call(call).callee->symbol);
    if (instruction->operand_count > 1 && instruction->operands[1].kind == OPERAND_SPECIAL)
        bind_set_string(L, "special", instruction->operands[1].name);
    int param = sites_loaded_param(&session->replay.sites, instruction);
    if (param >= 0)
        bind_set_integer(L, "param", param + 1);
}

static void describe_product(lua_State *L, const PtxProduct *product)
{
    const PtxFragment *inputs[] = {&product->a, &product->b, &product->c};
    bind_set_string(L, "type", ptx_type_name(ptx_element_type(product->d.element)));
    lua_newtable(L);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        lua_pushstring(L, ptx_type_name(ptx_element_type(inputs[i]->element)));
        append(L);
    }
    lua_setfield(L, -2, "matrix_types");
}

/* replay:site(number) -> site */
static int describe_site(lua_State *L)
{
    Session *session = check_session(L);
    lua_Integer number = luaL_checkinteger(L, 2);
    luaL_argcheck(L, (size_t)number < session->replay.sites.all.count, 2, "no such site");
    const Site *site = replay_site(&session->replay, (uint32_t)number);
    const PtxInstruction *instruction = site->instruction;
    lua_newtable(L);
    bind_set_integer(L, "number", number);
    bind_set_string(L, "spelling", instruction->spelling);
    bind_set_string(L, "owner", site->function->symbol->name);
    bind_set_integer(L, "count", instruction->vector);
    bind_set_boolean(L, "is_access", is_memory_access(instruction));
    bind_set_boolean(L, "is_scaffolding", ptx_is_scaffolding(instruction));
    bind_set_boolean(L, "is_in_loop", instruction->op == OP_BRA && is_in_loop(site));
    if (instruction->type_count) {
        bind_set_string(L, "type", ptx_type_name(instruction->types[0]));
        bind_set_string(L, "source_type",
                        ptx_type_name(instruction->types[instruction->type_count - 1]));
    }
    if (site->line)
        bind_set_integer(L, "line", site->line);
    if (site->variable)
        bind_set_integer(L, "variable", site->variable);
    describe_operands(L, session, site);
    PtxProduct product;
    if (ptx_product(instruction, &product))
        describe_product(L, &product);
    return 1;
}

static void push_write(lua_State *L, const Write *write)
{
    lua_createtable(L, 0, 4);
    bind_set_integer(L, "address", write->address);
    bind_set_integer(L, "block", write->block);
    bind_set_integer(L, "thread", write->thread);
    bind_set_integer(L, "site", write->site);
}

static void set_write(lua_State *L, const char *key, const Write *write)
{
    if (!write->address)
        return;
    push_write(L, write);
    lua_setfield(L, -2, key);
}

static void push_run(lua_State *L, const Replay *replay)
{
    lua_newtable(L);
    bind_set_integer(L, "last_block", replay->block);
    bind_set_integer(L, "work", replay->work);
    bind_set_integer(L, "skipped_accesses", replay->skipped_accesses);
    bind_set_boolean(L, "may_communicate", replay->has_global_atomics || replay->sites.has_fences);
}

/* replay:find_writes(blocks, array, address, most work, whether to list them) -> scan */
static int find_writes(lua_State *L)
{
    Session *session = check_session(L);
    const Array *array = bind_check_array(L, 3);
    WriteScan *scan = &session->writes;
    *scan = (WriteScan){.array_start = array->address,
                        .array_bytes = array_allocated_bytes(array),
                        .address = (uint64_t)luaL_checkinteger(L, 4),
                        .element_bytes = (unsigned)dtype_size(array->dtype),
                        .most_work = (uint64_t)luaL_optinteger(L, 5, 0),
                        .lists_writes = lua_toboolean(L, 6)};
    Error err;
    if (!scan_for_writes(&session->replay, check_blocks(L), scan, &err))
        bind_raise(L, &err);
    push_run(L, &session->replay);
    bind_set_integer(L, "hits", scan->hits);
    set_write(L, "first_hit", &scan->first_hit);
    set_write(L, "last_hit", &scan->last_hit);
    set_write(L, "nearest", &scan->nearest);
    lua_createtable(L, (int)scan->writes.count, 0);
    VEC_FOR_EACH (write, &scan->writes) {
        push_write(L, write);
        append(L);
    }
    lua_setfield(L, -2, "writes");
    return 1;
}

/* replay:find_non_finite(blocks, array, most work) -> scan */
static int find_non_finite(lua_State *L)
{
    Session *session = check_session(L);
    const Array *array = bind_check_array(L, 3);
    luaL_argcheck(L, dtype_kind(array->dtype) == NUMBER_FLOAT, 3, "not of floats");
    NonFiniteScan *scan = &session->non_finite;
    *scan = (NonFiniteScan){.array_start = array->address,
                            .array_bytes = array_allocated_bytes(array),
                            .type = ptx_type_named(dtype_name(array->dtype)),
                            .most_work = (uint64_t)luaL_checkinteger(L, 4)};
    Error err;
    if (!scan_for_non_finite(&session->replay, check_blocks(L), scan, &err))
        bind_raise(L, &err);
    push_run(L, &session->replay);
    bind_push_integers(L, scan->addresses.items, scan->addresses.count);
    lua_setfield(L, -2, "addresses");
    return 1;
}

static void push_node(lua_State *L, const Story *story, const Node *node)
{
#define AS_NODE_NAME(id, name) name,
    static const char *const kinds[] = {NODE_KINDS(AS_NODE_NAME)};
    lua_createtable(L, (int)node->input_count, 16);
    for (size_t i = 0; i < node->input_count; i++) {
        lua_pushinteger(L, (lua_Integer)story_input(story, node, i) + 1);
        append(L);
    }
    bind_set_string(L, "kind", kinds[node->kind]);
    bind_set_integer(L, "bytes", node->bytes);
    if (node->first_byte)
        bind_set_integer(L, "first_byte", node->first_byte);
    if (node->is_result)
        bind_set_boolean(L, "is_result", true);
    if (node->has_bits)
        bind_set_integer(L, "bits", node->bits);
    if (node->address)
        bind_set_integer(L, "address", node->address);
    if (node->line)
        bind_set_integer(L, "line", node->line);
    if (node->has_site) {
        bind_set_integer(L, "site", node->site);
        bind_set_integer(L, "block", node->block);
        bind_set_integer(L, "thread", node->thread);
        bind_set_integer(L, "event", node->event);
    }
}

/* replay:story(blocks, addresses, bytes) -> {nodes, roots, is_cut, ...} */
static int tell_story(lua_State *L)
{
    Session *session = check_session(L);
    lua_Integer bytes = luaL_checkinteger(L, 4);
    luaL_argcheck(L, bytes > 0 && bytes <= 8, 4, "not the size of an element");
    size_t count;
    uint64_t *addresses = push_room(L, 3, sizeof *addresses, &count);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_geti(L, 3, (lua_Integer)i + 1);
        addresses[i] = (uint64_t)luaL_checkinteger(L, -1);
    }
    Story *story = &session->story;
    Error err;
    if (!story_tell(&session->replay, check_blocks(L), addresses, count, (unsigned)bytes, story,
                    &err))
        bind_raise(L, &err);

    push_run(L, &session->replay);
    bind_set_boolean(L, "is_cut", story->is_cut);
    lua_createtable(L, (int)story->nodes.count, 0);
    VEC_FOR_EACH (node, &story->nodes) {
        if (node->kind == NODE_SAME)
            lua_pushboolean(L, false);
        else
            push_node(L, story, node);
        lua_rawseti(L, -2, node - story->nodes.items + 1);
    }
    lua_setfield(L, -2, "nodes");
    for (NodeId root = 0; root < count; root++)
        addresses[root] = story_resolve(story, root) + 1;
    bind_push_integers(L, addresses, count);
    lua_setfield(L, -2, "roots");
    forget_results(session);
    return 1;
}

static void push_entry(lua_State *L, const Replay *replay, const LogEntry *entry)
{
    const PtxInstruction *instruction = replay_site(replay, entry->site)->instruction;
    size_t count = is_atomic_access(instruction) ? 2 : instruction->vector;
    bind_push_integers(L, entry->bits, count < STEP_OUTPUTS ? count : STEP_OUTPUTS);
    bind_set_integer(L, "site", entry->site);
    bind_set_integer(L, "times", entry->times);
    bind_set_integer(L, "address", entry->address);
    if (entry->line)
        bind_set_integer(L, "line", entry->line);
    if (instruction->op == OP_CALL)
        bind_set_boolean(L, "is_after", entry->is_after);
}

/* replay:log(blocks, {block, thread, last_event, only_latest, only_site}) -> entries, is_cut */
static int take_log(lua_State *L)
{
    Session *session = check_session(L);
    ThreadLog *log = &session->log;
    log->block = integer_field(L, 3, "block");
    log->thread = (uint32_t)integer_field(L, 3, "thread");
    log->last_event =
        lua_getfield(L, 3, "last_event") ? (uint64_t)lua_tointeger(L, -1) : UINT64_MAX;
    log->only_site = lua_getfield(L, 3, "only_site") ? (uint32_t)lua_tointeger(L, -1) + 1 : 0;
    lua_getfield(L, 3, "only_latest");
    log->keeps_only_latest = lua_toboolean(L, -1);
    Error err;
    if (!thread_log_take(&session->replay, check_blocks(L), log, &err))
        bind_raise(L, &err);
    lua_createtable(L, (int)log->entries.count, 0);
    VEC_FOR_EACH (entry, &log->entries) {
        push_entry(L, &session->replay, entry);
        lua_rawseti(L, -2, entry - log->entries.items + 1);
    }
    lua_pushboolean(L, log->is_cut);
    return 2;
}

void bind_replays(lua_State *L)
{
    static const luaL_Reg methods[] = {{"variables", list_variables},
                                       {"site", describe_site},
                                       {"find_writes", find_writes},
                                       {"find_non_finite", find_non_finite},
                                       {"story", tell_story},
                                       {"log", take_log},
                                       {"sample", bind_sample},
                                       {"halted_threads", count_halted},
                                       {"close", close_session},
                                       {"__close", close_session},
                                       {"__gc", close_session},
                                       {"runs_whole_grid", runs_whole_grid},
                                       {0}};
    bind_new_type(L, REPLAY_TYPE, methods);
}
