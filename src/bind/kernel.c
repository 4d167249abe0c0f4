/* kernel.c: compiling, and what Lua can learn about a kernel. */
#include "bind/bind.h"

#include <string.h>

#define MODULE_TYPE "gridsh.module"

/* What a module weighs on the collector, for each byte of its PTX. */
enum { WEIGHT_OF_PTX = 16 };

Kernel *bind_check_kernel(lua_State *L, int index)
{
    return *(Kernel **)luaL_checkudata(L, index, KERNEL_TYPE);
}

static int free_module(lua_State *L)
{
    kernel_module_free(luaL_checkudata(L, 1, MODULE_TYPE));
    return 0;
}

static const char *keep_string(lua_State *L, int index, KernelModule *module)
{
    size_t length;
    const char *text = luaL_checklstring(L, index, &length);
    if (strlen(text) != length)
        bind_refuse(L, "the source holds NUL bytes. If it is a UTF-16 file, save it as UTF-8");
    return arena_string(&module->arena, text, length);
}

static void keep_strings(lua_State *L, int index, KernelModule *module, Strings *out)
{
    for (lua_Integer i = 1; lua_geti(L, index, i) != LUA_TNIL; i++) {
        const char *kept = keep_string(L, -1, module);
        VEC_PUSH(out, kept);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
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
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* {threadIdx = {x, y, z}, ...}, with a boolean for each axis */
static void push_reads(lua_State *L, const PtxUsage *usage)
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

static bool was_asked_for(const Kernel *kernel)
{
    const Compiled *compiled = &kernel->module->compiled;
    return compiled->names.count &&
           text_equal(compiled->names.items[0].symbol, kernel->entry->symbol->name);
}

static void push_kernel(lua_State *L, Kernel *kernel, int module_index)
{
    lua_newtable(L);
    *(Kernel **)bind_new(L, sizeof(Kernel *), KERNEL_TYPE) = kernel;
    lua_pushvalue(L, module_index);
    lua_setiuservalue(L, -2, 1);
    lua_setfield(L, -2, "handle");

    bind_set_string(L, "name", kernel->signature.name);
    Text signature = {0};
    signature_write(&kernel->signature, &signature);
    const char *kept = arena_string(&kernel->module->arena, signature.chars, signature.length);
    text_free(&signature);
    bind_set_string(L, "signature", kept);
    bind_set_string(L, "base_name", kernel->signature.base_name);
    bind_set_integer(L, "line", (uint64_t)kernel->entry->line);
    bind_set_boolean(L, "was_asked_for", was_asked_for(kernel));
    bind_set_boolean(L, "has_vector_accesses", kernel->usage.has_vector_accesses);
    bind_set_boolean(L, "has_shared_tile", kernel->usage.has_shared_tile);
    bind_set_boolean(L, "has_dynamic_shared", kernel->usage.has_dynamic_shared);
    push_params(L, &kernel->signature);
    lua_setfield(L, -2, "params");
    push_reads(L, &kernel->usage);
    lua_setfield(L, -2, "reads");
}

/* compile(source, source name, defines, options, name expressions) -> kernels, PTX, warnings */
static int compile(lua_State *L)
{
    Backend *device = bind_device(L);
    KernelModule *module = bind_new(L, sizeof *module, MODULE_TYPE);
    int module_index = lua_gettop(L);
    module->device = device;
    module->request.source = keep_string(L, 1, module);
    module->request.source_name = keep_string(L, 2, module);
    keep_strings(L, 3, module, &module->request.defines);
    keep_strings(L, 4, module, &module->request.options);
    keep_strings(L, 5, module, &module->request.expressions);

    Error err;
    if (!kernel_module_build(module, &err)) {
        bool has_log = err.kind == ERROR_COMPILE && !module->compiled.ptx.length;
        bind_push_error(L, err.kind, err.line,
                        has_log ? text_string(&module->compiled.log) : err.text);
        return lua_error(L);
    }
    bind_charge_collector(L, WEIGHT_OF_PTX * module->compiled.ptx.length);

    lua_newtable(L);
    for (size_t i = 0; i < module->kernels.count; i++) {
        push_kernel(L, &module->kernels.items[i], module_index);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushstring(L, text_string(&module->compiled.ptx));
    lua_pushstring(L, text_string(&module->compiled.log));
    return 3;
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
    Backend *device = kernel->module->device;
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

void bind_kernels(lua_State *L)
{
    luaL_setfuncs(L, (luaL_Reg[]){{"compile", compile}, {0}}, 0);
    bind_new_type(L, MODULE_TYPE, (luaL_Reg[]){{"__gc", free_module}, {0}});
    bind_new_type(L, KERNEL_TYPE, (luaL_Reg[]){{"load", load}, {"occupancy", occupancy}, {0}});
}
