/* findings.c: what the device runtime found, as plain tables for lua/gridsh/launch/faults.lua.
 */
#include "bind/findings.h"

#include "runtime/mark.h"

#include <stdio.h>

enum { MAX_ASSERT_TEXT = 200 };

void bind_set_range(lua_State *L, const char *key, RuntimeRange range)
{
    if (!range.highest && !range.lowest)
        return;
    bind_push_integers(L, (uint64_t[]){~range.lowest ^ RUNTIME_BIAS, range.highest ^ RUNTIME_BIAS},
                       2);
    lua_setfield(L, -2, key);
}

static void set_position(lua_State *L, const char *key, uint64_t number, const uint64_t extents[3])
{
    uint64_t position[] = {number % extents[0], number / extents[0] % extents[1],
                           number / extents[0] / extents[1]};
    bind_push_integers(L, position, 3);
    lua_setfield(L, -2, key);
}

static void describe_variable(lua_State *L, const VariableRegion *variable)
{
    const PtxSymbol *symbol = variable->symbol;
    bind_set_string(L, "space", ptx_space_name(symbol->space));
    bind_set_boolean(L, "is_dynamic", symbol->is_extern);
    if (symbol->space == SPACE_LOCAL || symbol->name[0] == '$')
        return;
    Arena arena = {0};
    Phrase name;
    snprintf(name.chars, sizeof name.chars, "%s", signature_variable_name(symbol->name, &arena));
    arena_free(&arena);
    bind_set_string(L, "name", name.chars);
    bind_set_string(L, "symbol", symbol->name);
}

/* {number, canonical, bytes, address}, and `param`, or `space` and `name`, or `other_array` */
static void push_region(lua_State *L, const Harness *harness, uint32_t number)
{
    const RuntimeRegion *region = &harness->regions.items[number];
    const VariableRegion *variable = harness_variable(harness, number);
    lua_newtable(L);
    bind_set_integer(L, "number", number);
    bind_set_integer(L, "canonical", region->canonical);
    bind_set_integer(L, "bytes", region->size);
    bind_set_integer(L, "address", region->base);
    if (variable && region->granules)
        bind_set_integer(L, "element_bytes", 1U << region->element_shift);
    size_t slot = number - ORIGIN_FIRST_PARAM;
    slot -= slot < harness->code.param_count ? 0 : harness->code.variables.count;
    if (number >= ORIGIN_FIRST_PARAM && !variable && slot < harness->slot_count)
        bind_set_integer(L, "slot", slot + 1);
    if (variable)
        describe_variable(L, variable);
    else if (number == ORIGIN_STACK)
        bind_set_string(L, "space", "stack");
    else if (number >= ORIGIN_FIRST_PARAM &&
             number < harness_param_region(harness->code.param_count))
        bind_set_integer(L, "param", number - ORIGIN_FIRST_PARAM + 1);
    else if (harness->arrays.items[number])
        bind_set_string(L, "other_array", array_describe(harness->arrays.items[number]).chars);
}

static void set_line(lua_State *L, const char *key, const Harness *harness, uint32_t index)
{
    if (index < harness->code.lines.count && harness->code.lines.items[index])
        bind_set_integer(L, key, harness->code.lines.items[index]);
}

/* The condition of a failed assert is a string among the module's variables. */
static void set_condition(lua_State *L, const Harness *harness, DevPtr address)
{
    for (size_t i = 0; i < harness->code.variables.count; i++) {
        char text[MAX_ASSERT_TEXT + 1] = "";
        uint64_t size = harness->code.variables.items[i].size;
        if (harness->variable_addresses[i] == address &&
            backend_download(harness_context(harness)->device, text, address,
                             size < MAX_ASSERT_TEXT ? size : MAX_ASSERT_TEXT, &(Error){0}))
            bind_set_string(L, "condition", text);
    }
}

static void set_access(lua_State *L, unsigned access)
{
    bind_set_integer(L, "size", access & ACCESS_SIZE_MASK);
    bind_set_integer(L, "alignment", 1U << (access >> ACCESS_ALIGN_SHIFT & ACCESS_ALIGN_MASK));
    bind_set_boolean(L, "reads", access & ACCESS_READS);
    bind_set_boolean(L, "writes", access & ACCESS_WRITES);
    bind_set_boolean(L, "is_atomic", access & ACCESS_ATOMIC);
    bind_set_boolean(L, "is_tested", access & ACCESS_TESTED);
    bind_set_boolean(L, "is_extremum", access & ACCESS_EXTREMUM);
    bind_set_boolean(L, "is_of_shared", access & ACCESS_OF_SHARED);
    bind_set_boolean(L, "is_in_header", access & ACCESS_IN_HEADER);
}

static void set_subscript(lua_State *L, const Harness *harness, const RuntimeFinding *finding)
{
    size_t place = finding_variant(finding) >> SUBSCRIPT_SHIFT;
    if (place >= harness->code.subscripts.count)
        return;
    const Subscript *subscript = &harness->code.subscripts.items[place];
    lua_newtable(L);
    bind_set_integer(L, "number", subscript->number);
    bind_set_integer(L, "extent", subscript->extent);
    bind_set_integer(L, "item_bytes", subscript->item_bytes);
    bind_set_integer(L, "index", finding->detail);
    bind_set_range(L, "indices", finding->threads[0]);
    lua_setfield(L, -2, "subscript");
}

/* The variant of an alias is the name of the array that was written. */
static void set_overwriter(lua_State *L, const Harness *harness, const RuntimeFinding *finding)
{
    set_line(L, "write_line", harness, (uint32_t)finding->detail);
    for (uint32_t number = 0; number < harness->regions.count; number++) {
        if (harness->regions.items[number].name == finding_variant(finding)) {
            push_region(L, harness, number);
            lua_setfield(L, -2, "write_region");
        }
    }
}

static void describe_local(lua_State *L, const UnsetLocal *local)
{
    lua_pushlstring(L, local->name, local->name_length);
    bool is_result = text_equal(lua_tostring(L, -1), "gridsh_result");
    lua_setfield(L, -2, "name");
    bind_set_boolean(L, "is_result", is_result);
    if (local->line)
        bind_set_integer(L, "declared_line", local->line);
    bind_set_boolean(L, "is_scalar", local->is_scalar);
}

static void set_unset_value(lua_State *L, const Harness *harness, uint64_t example)
{
#define AS_SOURCE_NAME(id, name) [SOURCE_##id] = (name),
    static const char *const sources[8] = {MARK_SOURCES(AS_SOURCE_NAME)};
    static const char *const uses[4] = {"memory", "address", "branch"};
    static const char *const absences[4] = {"not-named", "not-there", "not-launched"};
    MarkSource source = mark_source((unsigned)example);
    unsigned detail = mark_detail((unsigned)example);
    lua_newtable(L);
    bind_set_string(L, "source", sources[source]);
    set_line(L, "line", harness, mark_line((unsigned)example));
    bind_set_string(L, "use", uses[example >> EXAMPLE_USE_SHIFT & 3]);
    set_line(L, "use_line", harness, example >> EXAMPLE_LINE_SHIFT & CONTEXT_LINE_MASK);
    if (source == SOURCE_DIVISION)
        bind_set_boolean(L, "is_remainder", detail);
    if (source == SOURCE_LOCAL && detail - 1 < harness->code.marks.locals.count)
        describe_local(L, &harness->code.marks.locals.items[detail - 1]);
    if (source == SOURCE_LANE) {
        bind_set_integer(L, "lane", detail % WARP_SIZE);
        bind_set_string(L, "absence", absences[detail >> LANE_ABSENCE_SHIFT & 3]);
    }
    lua_setfield(L, -2, "value");
}

static void set_meeting(lua_State *L, const RuntimeFinding *finding)
{
#define AS_FAULT_NAME(id, name) name,
    static const char *const faults[] = {MEETING_FAULTS(AS_FAULT_NAME)};
    lua_newtable(L);
    bind_set_string(L, "fault", faults[finding_variant(finding) % COUNT_OF(faults)]);
    bind_set_integer(L, "call_number", finding_variant(finding) / MEETING_FAULT_COUNT);
    bind_set_integer(L, "asked", finding->offset);
    bind_set_integer(L, "lane", finding->detail % WARP_SIZE);
    if (finding->detail >> MEETING_LINE_SHIFT)
        bind_set_integer(L, "lane_line", finding->detail >> MEETING_LINE_SHIFT);
    lua_setfield(L, -2, "meeting");
}

void bind_push_finding(lua_State *L, const Harness *harness, const Geometry *geometry,
                       const RuntimeFinding *finding)
{
#define AS_KIND_NAME(id, name) [FINDING_##id] = (name),
    static const char *const kinds[] = {RUNTIME_FINDINGS(AS_KIND_NAME)};
    RuntimeFindingKind kind = finding_kind(finding);
    lua_newtable(L);
    bind_set_string(L, "kind", kinds[kind]);
    bind_set_integer(L, "count", finding->count);
    bind_set_integer(L, "variant", finding_variant(finding));
    bool is_side = kind == FINDING_OTHER_SIDE || kind == FINDING_RACE;
    set_line(L, "line", harness,
             is_side ? finding->detail & CONTEXT_LINE_MASK : finding_line_index(finding));
    if (kind == FINDING_RACE)
        set_line(L, "write_line", harness, finding_line_index(finding));
    set_access(L, finding->access);
    bind_set_integer(L, "offset", finding->offset);
    bind_set_range(L, "offsets", finding->offsets);
    if (finding->rank) {
        uint64_t thread = ~finding->rank, padded = round_up(geometry_threads(geometry), WARP_SIZE);
        bind_set_integer(L, "rank", thread);
        set_position(L, "thread", thread % padded, geometry->block);
        set_position(L, "block", thread / padded, geometry->grid);
    }

    if (kind == FINDING_DIVERGENCE) {
        bind_set_boolean(L, "is_later_site", finding_region(finding));
        set_line(L, "later_line", harness, finding_variant(finding));
        return;
    }
    if (kind == FINDING_MISALIGNED || kind == FINDING_BAD_TILE)
        bind_set_integer(L, "remainder", (uint32_t)finding->detail);
    if (kind == FINDING_BAD_TILE)
        bind_set_integer(L, "tile_stride", (int32_t)(finding->detail >> 32));
    if (kind == FINDING_MISSING_WAIT) {
        set_line(L, "write_line", harness, finding->detail & CONTEXT_LINE_MASK);
        set_position(L, "copier", finding->detail >> CONTEXT_LINE_BITS, geometry->block);
    }
    if (kind == FINDING_BAD_INDEX)
        set_subscript(L, harness, finding);
    if (kind == FINDING_SHARED_ALIAS)
        set_overwriter(L, harness, finding);
    if (kind == FINDING_UNSET_VALUE)
        set_unset_value(L, harness, finding->detail);
    if (kind == FINDING_BAD_MEETING)
        set_meeting(L, finding);
    if (kind == FINDING_ASSERT)
        set_condition(L, harness, (DevPtr)finding->offset);
    push_region(L, harness, finding_region(finding));
    lua_setfield(L, -2, "region");
}

void bind_push_findings(lua_State *L, const Harness *harness, const Geometry *geometry,
                        const Findings *findings)
{
    lua_createtable(L, (int)findings->count, 0);
    for (size_t i = 0; i < findings->count; i++) {
        bind_push_finding(L, harness, geometry, &findings->items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static bool may_have_unwritten_bytes(const Harness *harness)
{
    VEC_FOR_EACH (region, &harness->regions)
        if (region->written || region->memory == MEMORY_SHARED)
            return true;
    return false;
}

void bind_push_limits(lua_State *L, const Harness *harness)
{
    const Instrumented *code = &harness->code;
    lua_newtable(L);
    bind_set_boolean(L, "has_named_barriers", code->has_named_barriers);
    bind_set_boolean(L, "has_cluster_barriers", code->has_cluster_barriers);
    bind_set_boolean(L, "has_lockstep_warps",
                     device_has_lockstep_warps(&harness_context(harness)->device->info));
    bind_set_boolean(L, "loses_copies", code->loses_copies);
    bind_set_boolean(L, "allocates", harness->state.allows_unknown);
    bind_set_boolean(L, "loses_local_marks",
                     code->marks.follows_local_memory && !harness->state.local_mark_bytes);
    bind_set_integer(L, "finding_slots", RUNTIME_FINDING_SLOTS);
    lua_newtable(L);
    for (size_t i = 0; i < code->barrier_lines.count; i++) {
        lua_pushinteger(L, code->barrier_lines.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "barrier_lines");
    if (code->shares_last_line)
        bind_set_integer(L, "last_line", code->lines.items[code->lines.count - 1]);
    if (code->doubtful_copies.count && may_have_unwritten_bytes(harness)) {
        lua_newtable(L);
        VEC_FOR_EACH (line, &code->doubtful_copies) {
            lua_pushboolean(L, true);
            lua_rawseti(L, -2, *line);
        }
        lua_setfield(L, -2, "doubtful_copies");
    }
    lua_newtable(L);
    for (size_t i = 0; i < code->blind_spots.count; i++) {
        const BlindSpot *spot = &code->blind_spots.items[i];
        lua_newtable(L);
        bind_set_string(L, "instruction", spot->instruction->spelling);
        bind_set_boolean(L, "may_write", spot->may_write);
        if (spot->instruction->line)
            bind_set_integer(L, "line", spot->instruction->line);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "blind_spots");
}
