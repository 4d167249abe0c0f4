/* kernel.c: what Lua can learn about a kernel. */
#include "bind/bind.h"
#include "compile/deadline.h"
#include "launch/cooperative.h"
#include "ptx/callers.h"
#include "ptx/counters.h"
#include "ptx/direction.h"
#include "ptx/isolate.h"

#include <math.h>

static const void *kernel_identity;

Kernel *bind_check_kernel(lua_State *L, int index)
{
    Kernel **kernel = bind_test_type(L, index, kernel_identity);
    if (!kernel)
        bind_refuse(L, "expected a kernel, got %s", bind_describe(L, index).chars);
    return *kernel;
}

static void push_params(lua_State *L, const Signature *signature)
{
    lua_createtable(L, (int)signature->param_count, 0);
    for (size_t i = 0; i < signature->param_count; i++) {
        const Param *param = &signature->params[i];
        lua_newtable(L);
        bind_set_string(L, "name", param->name);
        bind_set_string(L, "type", param->type);
        bind_set_boolean(L, "writable", param->is_pointer && !param->is_const);
        if (param->rank)
            bind_set_integer(L, "rank", param->rank);
        if (!param->is_pointer && !param->has_dtype)
            bind_set_integer(L, "struct_bytes", param->size);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* {threadIdx = {x, y, z}, ...}, with a boolean for each axis */
void bind_push_reads(lua_State *L, const PtxUsage *usage)
{
    static const char *const names[BUILTIN_COUNT] = {[THREAD_IDX] = "threadIdx",
                                                     [BLOCK_IDX] = "blockIdx",
                                                     [BLOCK_DIM] = "blockDim",
                                                     [GRID_DIM] = "gridDim"};
    lua_newtable(L);
    for (PtxBuiltin builtin = 0; builtin < BUILTIN_COUNT; builtin++) {
        lua_createtable(L, 3, 0);
        for (int axis = 0; axis < 3; axis++) {
            lua_pushboolean(L, usage->reads[builtin][axis]);
            lua_rawseti(L, -2, axis + 1);
        }
        lua_setfield(L, -2, names[builtin]);
    }
}

/* {x, y, z}: whether threads that differ only in that index do the same work */
static void set_ignored(lua_State *L, const char *name, const Kernel *kernel, PtxBuiltin index)
{
    bool is_needed = ptx_repeats_work(kernel->module->ptx, kernel->entry, index == BLOCK_IDX);
    lua_createtable(L, 3, 0);
    for (int axis = 0; axis < 3; axis++) {
        lua_pushboolean(L, is_needed && !kernel->usage.reads[index][axis]);
        lua_rawseti(L, -2, axis + 1);
    }
    lua_setfield(L, -2, name);
}

static bool was_asked_for(const Kernel *kernel)
{
    const Compiled *compiled = &kernel->module->compiled;
    return compiled->names.count &&
           text_equal(compiled->names.items[0].symbol, kernel->entry->symbol->name);
}

void bind_push_kernel(lua_State *L, Kernel *kernel, int module_index)
{
    lua_newtable(L);
    *(Kernel **)bind_new(L, sizeof(Kernel *), KERNEL_TYPE) = kernel;
    lua_pushvalue(L, module_index);
    lua_setiuservalue(L, -2, 1);
    lua_setfield(L, -2, "handle");

    bind_set_string(L, "name", kernel->signature.name);
    bind_set_string(L, "signature", kernel->signature.declaration);
    bind_set_string(L, "symbol", kernel->entry->symbol->name);
    bind_set_string(L, "file", kernel->file);
    bind_set_string(L, "base_name", kernel->signature.base_name);
    bind_set_integer(L, "line", kernel->entry->line);
    bind_set_boolean(L, "was_asked_for", was_asked_for(kernel));
    bind_set_boolean(L, "has_vector_accesses", kernel->usage.has_vector_accesses);
    bind_set_boolean(L, "prints", kernel->usage.prints);
    bind_set_boolean(L, "has_variables", kernel->usage.has_variables);
    bind_set_boolean(L, "uses_function_addresses", kernel->usage.uses_function_addresses);
    bind_set_boolean(L, "has_atomics", kernel->usage.has_atomics);
    bind_set_boolean(L, "allocates", kernel->usage.allocates);
    bind_set_boolean(L, "launches_kernels", kernel->usage.launches_kernels);
    bind_set_boolean(L, "syncs_grid", kernel->usage.syncs_grid);
    bind_set_boolean(L, "uses_textures", kernel->usage.uses_textures);
    PtxDirections directions = ptx_directions(kernel->module->ptx, kernel->entry);
    bind_set_boolean(L, "only_writes", !directions.loads_any);
    bind_set_boolean(L, "writes_along_y", directions.stores[1] > directions.stores[0]);
    bind_set_boolean(L, "reads_along_y", directions.loads[1] > directions.loads[0]);
    bind_set_boolean(L, "has_shared_tile", kernel->usage.has_shared_tile);
    bind_set_boolean(L, "has_dynamic_shared", kernel->usage.has_dynamic_shared);
    push_params(L, &kernel->signature);
    lua_setfield(L, -2, "params");
    bind_push_reads(L, &kernel->usage);
    lua_setfield(L, -2, "reads");
    lua_newtable(L);
    set_ignored(L, "threadIdx", kernel, THREAD_IDX);
    set_ignored(L, "blockIdx", kernel, BLOCK_IDX);
    lua_setfield(L, -2, "ignores");
}

/* kernel:name_parameter(number, name) -> the new signature */
static int name_parameter(lua_State *L)
{
    Kernel *kernel = bind_check_kernel(L, 1);
    size_t index = (size_t)luaL_checkinteger(L, 2) - 1;
    luaL_argcheck(L, index < kernel->signature.param_count, 2, "no such parameter");
    kernel->signature.params[index].name =
        arena_printf(&kernel->module->arena, "%s", luaL_checkstring(L, 3));
    signature_declare(&kernel->signature, &kernel->module->arena);
    lua_pushstring(L, kernel->signature.declaration);
    return 1;
}

/* kernel:load() -> the most threads that a block can have */
static int load(lua_State *L)
{
    Kernel *kernel = bind_check_kernel(L, 1);
    Error err;
    if (!kernel_load(kernel, &err) && !(bind_reclaim(L, &err) && kernel_load(kernel, &err)))
        bind_raise(L, &err);
    lua_pushinteger(L, kernel->raw.max_threads);
    return 1;
}

/* kernel:occupancy(threads, shared bytes) -> the blocks that one multiprocessor holds */
static int occupancy(lua_State *L)
{
    Kernel *kernel = bind_check_kernel(L, 1);
    Backend *device = kernel->module->context->device;
    int threads = (int)luaL_checkinteger(L, 2), blocks = 0;
    lua_Integer shared = luaL_checkinteger(L, 3);
    Error err;
    if (!kernel_load(kernel, &err))
        bind_raise(L, &err);
    bool fits = threads > 0 && threads <= kernel->raw.max_threads &&
                shared <= device->info.max_shared_bytes - kernel->raw.static_shared_bytes;
    if (fits && !device->occupancy(device, &kernel->raw, threads, (uint64_t)shared, &blocks, &err))
        bind_raise(L, &err);
    lua_pushinteger(L, blocks);
    return 1;
}

/* kernel:resident_blocks(threads, shared bytes) -> the most that a cooperative launch may have */
static int resident_blocks(lua_State *L)
{
    Kernel *kernel = bind_check_kernel(L, 1);
    uint64_t blocks;
    Error err;
    if (!kernel_load(kernel, &err) ||
        !cooperative_most_blocks(kernel, (int)luaL_checkinteger(L, 2),
                                 (uint64_t)luaL_checkinteger(L, 3), &blocks, &err))
        bind_raise(L, &err);
    lua_pushinteger(L, (lua_Integer)blocks);
    return 1;
}

/* kernel:take_texture(number, whether it is a surface): lets a handle stand for an array */
static int take_texture(lua_State *L)
{
    Signature *signature = &bind_check_kernel(L, 1)->signature;
    size_t index = (size_t)luaL_checkinteger(L, 2) - 1;
    luaL_argcheck(L,
                  index < signature->param_count && signature->params[index].size == sizeof(DevPtr),
                  2, "no such handle");
    signature->params[index].is_texture = true;
    signature->params[index].is_const = !lua_toboolean(L, 3);
    return 0;
}

/* kernel:callers(line, in unoptimised code) -> the first few lines that call the function in which
 * that line lies. Unoptimised code gives none until a check has compiled it. */
static int callers(lua_State *L)
{
    enum { MOST = 16 };
    Kernel *kernel = bind_check_kernel(L, 1);
    uint64_t line = (uint64_t)luaL_checkinteger(L, 2), lines[MOST];
    const PtxModule *ptx = lua_toboolean(L, 3) ? kernel->module->unoptimised : kernel->module->ptx;
    const PtxFunction *entry = ptx ? ptx_find_function(ptx, kernel->entry->symbol->name) : NULL;
    bind_push_integers(L, lines, entry ? ptx_callers(ptx, entry, line, lines, MOST) : 0);
    return 1;
}

static bool isolate_for_capability(const Kernel *kernel, int capability, Text *out, Error *err)
{
    CompileRequest request = kernel->module->request;
    request.capability = capability;
    request.object = OBJECT_NONE;
    Compiled compiled = {0};
    PtxModule *ptx = compile_source(&request, &compiled, err)
                         ? ptx_parse(text_string(&compiled.ptx), err)
                         : NULL;
    compiled_free(&compiled);
    if (!ptx)
        return false;
    const PtxFunction *entry = ptx_find_function(ptx, kernel->entry->symbol->name);
    if (entry)
        ptx_isolate(ptx, entry, out);
    ptx_free(ptx);
    return out->length || fail(err, ERROR_COMPILE, "the source then has no such kernel");
}

/* kernel:isolated_ptx(capability or nil, seconds or nil) -> PTX with no other kernel's code. With a
 * capability, the source is compiled again. */
static int isolated_ptx(lua_State *L)
{
    Kernel *kernel = bind_check_kernel(L, 1);
    int capability = (int)luaL_optinteger(L, 2, 0);
    Text text = {0};
    Error err;
    deadline_set(luaL_optnumber(L, 3, INFINITY));
    bool is_made = !capability || isolate_for_capability(kernel, capability, &text, &err);
    deadline_set(INFINITY);
    if (!is_made)
        bind_raise(L, &err);
    if (!capability)
        ptx_isolate(kernel->module->ptx, kernel->entry, &text);
    lua_pushlstring(L, text.chars, text.length);
    text_free(&text);
    return 1;
}

void bind_kernels(lua_State *L)
{
    static const luaL_Reg methods[] = {{"load", load},
                                       {"occupancy", occupancy},
                                       {"name_parameter", name_parameter},
                                       {"callers", callers},
                                       {"isolated_ptx", isolated_ptx},
                                       {"resident_blocks", resident_blocks},
                                       {"take_texture", take_texture},
                                       {0}};
    kernel_identity = bind_new_type(L, KERNEL_TYPE, methods);
    bind_modules(L);
}
