/* device.c: the device and its memory. */
#include "bind/bind.h"
#include "device/emulator/emulator.h"
#include "device/gpu/gpu.h"

#include <stdio.h>

static Backend *open_quietly(lua_State *L)
{
    Error err;
    Backend *device = choice_open(bind_choice(L), &err);
    if (!device)
        bind_raise(L, &err);
    return device;
}

Backend *bind_device(lua_State *L)
{
    DeviceChoice *choice = bind_choice(L);
    if (choice->backend)
        return choice->backend;
    Backend *device = open_quietly(L);
    if (choice->no_gpu.text[0])
        fprintf(stderr, "gridsh: running on the PTX emulator: %s\n", choice->no_gpu.text);
    return device;
}

static void set_triple(lua_State *L, const char *key, const int values[3])
{
    bind_push_integers(
        L, (uint64_t[]){(uint64_t)values[0], (uint64_t)values[1], (uint64_t)values[2]}, 3);
    lua_setfield(L, -2, key);
}

static void push_info(lua_State *L, const DeviceInfo *info)
{
    lua_newtable(L);
    bind_set_string(L, "name", info->name);
    bind_set_string(L, "backend", info->is_emulator ? "cpu" : "cuda");
    if (!info->is_emulator)
        bind_set_integer(L, "index", info->index);
    lua_pushfstring(L, "%d.%d", info->capability / 10, info->capability % 10);
    lua_setfield(L, -2, "capability");
    bind_set_integer(L, "multiprocessors", info->multiprocessors);
    bind_set_integer(L, "memory", info->memory_bytes);
    bind_set_integer(L, "warp_size", WARP_SIZE);
    bind_set_integer(L, "max_threads", info->max_threads);
    bind_set_integer(L, "max_shared", info->max_shared_bytes);
    bind_set_integer(L, "max_resident_threads", info->threads_per_multiprocessor);
    bind_set_integer(L, "max_resident_blocks", info->blocks_per_multiprocessor);
    bind_set_integer(L, "max_resident_registers", info->registers_per_multiprocessor);
    bind_set_integer(L, "max_resident_shared", info->shared_bytes_per_multiprocessor);
    bind_set_integer(L, "reserved_shared", info->reserved_shared_bytes);
    if (info->watchdog_seconds > 0) {
        lua_pushnumber(L, info->watchdog_seconds);
        lua_setfield(L, -2, "watchdog");
    }
    bind_set_integer(L, "l2_cache", info->cache_bytes);
    set_triple(L, "max_block", info->max_block);
    set_triple(L, "max_grid", info->max_grid);
}

/* device(quietly) -> info. A quiet caller reports `reason` itself. */
static int device(lua_State *L)
{
    push_info(L, &(lua_toboolean(L, 1) ? open_quietly(L) : bind_device(L))->info);
    const char *reason = bind_choice(L)->no_gpu.text;
    if (*reason)
        bind_set_string(L, "reason", reason);
    return 1;
}

/* devices() -> {info}: the GPUs, then the emulator */
static int devices(lua_State *L)
{
    Error err;
    DeviceInfo info;
    int count = gpu_count(&err);
    lua_createtable(L, count + 1, 0);
    for (int i = 0; i <= count; i++) {
        if (i == count)
            info = emulator_describe();
        else if (!gpu_describe(i, &info, &err))
            bind_raise(L, &err);
        push_info(L, &info);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* memory() -> free, total, the bytes that arrays hold, the number of arrays */
static int memory(lua_State *L)
{
    const LaunchContext *context = bind_context(L);
    Backend *backend = context->device;
    uint64_t available, used = 0, count = 0;
    Error err;
    if (!backend->free_bytes(backend, &available, &err))
        bind_raise(L, &err);
    for (Array *array = LIST_FIRST(&context->arrays); array; array = LIST_NEXT(array, link)) {
        used += array_allocated_bytes(array);
        count++;
    }
    lua_pushinteger(L, (lua_Integer)available);
    lua_pushinteger(L, (lua_Integer)backend->info.memory_bytes);
    lua_pushinteger(L, (lua_Integer)used);
    lua_pushinteger(L, (lua_Integer)count);
    return 4;
}

static struct {
    bool (*alloc)(Backend *, uint64_t bytes, DevPtr *out, Error *err);
    uint64_t least_free;
} watch;

static bool watched_alloc(Backend *backend, uint64_t bytes, DevPtr *out, Error *err)
{
    uint64_t available;
    if (!watch.alloc(backend, bytes, out, err))
        return false;
    if (backend->free_bytes(backend, &available, &(Error){0}) && available < watch.least_free)
        watch.least_free = available;
    return true;
}

/* peak_memory(work) -> how far the device's free memory falls while `work` runs */
static int peak_memory(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    Backend *backend = bind_device(L);
    luaL_argcheck(L, backend->alloc != watched_alloc, 1, "memory is being watched already");
    uint64_t free_before;
    Error err;
    if (!backend->free_bytes(backend, &free_before, &err))
        bind_raise(L, &err);
    watch.least_free = free_before;
    watch.alloc = backend->alloc;
    backend->alloc = watched_alloc;
    int status = lua_pcall(L, 0, 0, 0);
    backend->alloc = watch.alloc;
    if (status != LUA_OK)
        return lua_error(L);
    lua_pushinteger(L, (lua_Integer)(free_before - watch.least_free));
    return 1;
}

static int synchronise(lua_State *L)
{
    Backend *backend = bind_device(L);
    Error err;
    if (!backend->sync(backend, &err))
        bind_raise(L, &err);
    return 0;
}

/* Waits for a device that is open, so that a script cannot end without hearing of a fault. */
static int finish(lua_State *L)
{
    return bind_choice(L)->backend ? synchronise(L) : 0;
}

const luaL_Reg bind_device_functions[] = {
    {"device", device},
    {"devices", devices},
    {"memory", memory},
    {"peak_memory", peak_memory},
    {"sync", synchronise},
    {"finish", finish},
    {0},
};
