/* findings.c: what the device runtime found, as plain tables. lua/gridsh/check/ puts it into words.
 */
#include "bind/findings.h"

#include <stdio.h>

enum { MAX_ASSERT_TEXT = 200 };

static void set_signed(lua_State *L, const char *key, int64_t value)
{
    bind_set_integer(L, key, (uint64_t)value);
}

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
        set_signed(L, key, harness->code.lines.items[index]);
}

/* The condition of a failed assert is a string among the module's variables. */
static void set_condition(lua_State *L, const Harness *harness, DevPtr address)
{
    for (size_t i = 0; i < harness->code.variables.count; i++) {
        char text[MAX_ASSERT_TEXT + 1] = "";
        uint64_t size = harness->code.variables.items[i].size;
        if (harness->variable_addresses[i] == address &&
            backend_download(harness->kernel->module->device, text, address,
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
    set_line(L, "line", harness,
             kind == FINDING_RIVAL ? finding->detail : finding_line_index(finding));
    set_access(L, finding->access);
    set_signed(L, "offset", finding->offset);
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
    if (kind == FINDING_MISALIGNED)
        bind_set_integer(L, "remainder", finding->detail);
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

void bind_push_limits(lua_State *L, const Harness *harness)
{
    const Instrumented *code = &harness->code;
    lua_newtable(L);
    bind_set_boolean(L, "has_partial_barriers", code->has_partial_barriers);
    bind_set_boolean(L, "allocates", harness->state.allows_unknown);
    bind_set_integer(L, "finding_slots", RUNTIME_FINDING_SLOTS);
    lua_newtable(L);
    for (size_t i = 0; i < code->barrier_lines.count; i++) {
        lua_pushinteger(L, code->barrier_lines.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "barrier_lines");
    lua_newtable(L);
    for (size_t i = 0; i < code->blind_spots.count; i++) {
        const BlindSpot *spot = &code->blind_spots.items[i];
        lua_newtable(L);
        bind_set_string(L, "instruction", spot->instruction->spelling);
        bind_set_boolean(L, "may_write", spot->may_write);
        if (spot->instruction->line)
            set_signed(L, "line", spot->instruction->line);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "blind_spots");
}
