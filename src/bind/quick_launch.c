/* quick_launch.c: a raw launch whose grid and block are plain numbers, done without allocating, so
 * that a loop of them in Lua runs at about the driver's own pace. Anything else, any mistake in the
 * configuration included, is left to lua/gridsh/launch/init.lua. */
#include "bind/bind.h"
#include "launch/cooperative.h"

#include <string.h>

enum { KERNEL = 1, CONFIG, RECORDS, FIRST_ARGUMENT };
enum { MOST_PARAMS = 32, MOST_PARAM_BYTES = 512 };

static bool read_size(lua_State *L, int index, uint64_t *out)
{
    *out = lua_isinteger(L, index) ? (uint64_t)lua_tointeger(L, index) : UINT64_MAX;
    return *out <= INT64_MAX;
}

/* The value is on top of the stack. A false return may leave more there. */
static bool read_dim3(lua_State *L, uint64_t sizes[3])
{
    sizes[1] = sizes[2] = 1;
    if (!lua_istable(L, -1))
        return read_size(L, -1, &sizes[0]);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        uint64_t axis;
        if (!read_size(L, -2, &axis) || axis < 1 || axis > 3 || !read_size(L, -1, &sizes[axis - 1]))
            return false;
    }
    return true;
}

static bool read_config(lua_State *L, Geometry *geometry)
{
    bool is_raw = false;
    for (lua_pushnil(L); lua_next(L, CONFIG); lua_pop(L, 1)) {
        const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        bool is_plain;
        if (strcmp(key, "raw") == 0)
            is_plain = is_raw = lua_isboolean(L, -1) && lua_toboolean(L, -1);
        else if (strcmp(key, "grid") == 0)
            is_plain = read_dim3(L, geometry->grid);
        else if (strcmp(key, "block") == 0)
            is_plain = read_dim3(L, geometry->block);
        else
            is_plain = strcmp(key, "shared") == 0 && read_size(L, -1, &geometry->shared_bytes);
        if (!is_plain)
            return false;
    }
    return is_raw && geometry->grid[0] && geometry->block[0];
}

/* Structs and lists are packed by Lua. */
static bool has_plain_arguments(lua_State *L)
{
    for (int index = lua_gettop(L); index >= FIRST_ARGUMENT; index--) {
        int type = lua_type(L, index);
        if (type != LUA_TNUMBER && type != LUA_TUSERDATA)
            return false;
    }
    return true;
}

/* RECORDS has the arrays whose written elements are tracked. A raw launch that may write to one
 * ends the tracking, and only the Lua path does that. */
static bool writes_recorded_array(lua_State *L, const Call *call)
{
    const Signature *signature = &call->kernel->signature;
    for (size_t i = 0; i < signature->param_count; i++) {
        if (!call->arrays[i] || signature->params[i].is_const)
            continue;
        int index = FIRST_ARGUMENT + (int)i;
        if (lua_touserdata(L, index) == call->arrays[i])
            lua_pushvalue(L, index);
        else
            lua_getiuservalue(L, index, 1);
        if (lua_rawget(L, RECORDS) != LUA_TNIL)
            return true;
        lua_pop(L, 1);
    }
    return false;
}

/* launch_quickly(kernel, config, records, arguments...)
 * -> nothing if it did not launch; else whether the geometry is that of the kernel's last such
 * launch */
int bind_launch_quickly(lua_State *L)
{
    Kernel *kernel = bind_check_kernel(L, KERNEL);
    Geometry geometry = {0};
    bool fits =
        kernel->signature.param_count <= MOST_PARAMS && kernel->param_bytes <= MOST_PARAM_BYTES;
    if (!fits || !lua_istable(L, CONFIG) || !read_config(L, &geometry) || !has_plain_arguments(L))
        return 0;

    Array *arrays[MOST_PARAMS];
    memset(arrays, 0, kernel->signature.param_count * sizeof(Array *));
    _Alignas(16) char bytes[MOST_PARAM_BYTES];
    memset(bytes, 0, kernel->param_bytes);
    Call call = {kernel, arrays, bytes, false};
    bind_pack_call(L, &call, FIRST_ARGUMENT, lua_gettop(L));
    if (writes_recorded_array(L, &call))
        return 0;
    Error err;
    if (!call_launch_raw(&call, &geometry, &err) ||
        !cooperative_confirm_raw(&call, &geometry, &err))
        bind_raise(L, &err);
    lua_pushboolean(L, memcmp(&geometry, &kernel->quick_geometry, sizeof geometry) == 0);
    kernel->quick_geometry = geometry;
    return 1;
}
