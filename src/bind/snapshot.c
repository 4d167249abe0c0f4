/* snapshot.c: a copy of an array, put back when it is closed. That is done in C so that Ctrl-C,
 * which stops any Lua, cannot cut it short. */
#include "bind/bind.h"

#define SNAPSHOT_TYPE "gridsh.snapshot"

typedef struct {
    size_t count;
    struct {
        Array *original, *copy;
    } pairs[];
} Snapshot;

static void copy_whole(lua_State *L, const Array *to, const Array *from)
{
    Error err;
    if (to->address && from->address &&
        !backend_copy(to->device, to->address, from->address, array_allocated_bytes(to), &err))
        bind_raise(L, &err);
}

static int restore(lua_State *L)
{
    const Snapshot *snapshot = luaL_checkudata(L, 1, SNAPSHOT_TYPE);
    for (size_t i = 0; i < snapshot->count; i++)
        copy_whole(L, snapshot->pairs[i].original, snapshot->pairs[i].copy);
    return 0;
}

static int close_snapshot(lua_State *L)
{
    const Snapshot *snapshot = luaL_checkudata(L, 1, SNAPSHOT_TYPE);
    restore(L);
    for (size_t i = 0; i < snapshot->count; i++)
        array_free(snapshot->pairs[i].copy);
    return 0;
}

/* snapshot(arrays...) -> snapshot */
static int take(lua_State *L)
{
    int count = lua_gettop(L);
    Snapshot *snapshot =
        bind_new(L, sizeof *snapshot + (size_t)count * sizeof snapshot->pairs[0], SNAPSHOT_TYPE);
    lua_newtable(L); /* keeps both arrays of each pair alive */
    for (int i = 0; i < count; i++) {
        Array *original = bind_check_array(L, i + 1);
        lua_pushvalue(L, i + 1);
        Array *copy =
            bind_push_array(L, &(Shape){1, {array_allocated_bytes(original)}}, DTYPE_U8, false);
        lua_rawset(L, -3);
        copy_whole(L, copy, original);
        snapshot->pairs[snapshot->count].original = original;
        snapshot->pairs[snapshot->count++].copy = copy;
    }
    lua_setiuservalue(L, -2, 1);
    return 1;
}

/* copy_bytes(array, a former result for it or nil) -> its bytes, padding included */
static int copy_bytes(lua_State *L)
{
    const Array *original = bind_check_array(L, 1);
    uint64_t bytes = array_allocated_bytes(original);
    lua_settop(L, 2);
    const Array *copy = lua_isnil(L, 2) ? bind_push_array(L, &(Shape){1, {bytes}}, DTYPE_U8, false)
                                        : bind_check_array(L, 2);
    luaL_argcheck(L, array_allocated_bytes(copy) == bytes, 2, "has another size");
    copy_whole(L, copy, original);
    return 1;
}

void bind_snapshots(lua_State *L)
{
    luaL_setfuncs(L, (luaL_Reg[]){{"snapshot", take}, {"copy_bytes", copy_bytes}, {0}}, 0);
    bind_new_type(L, SNAPSHOT_TYPE,
                  (luaL_Reg[]){{"restore", restore}, {"__close", close_snapshot}, {0}});
}
