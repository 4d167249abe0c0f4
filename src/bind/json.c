/* json.c: writing JSON, through Jansson, which keeps 64-bit integers and the order of keys. */
#include "bind/bind.h"

#include <jansson.h>
#include <math.h>

static int free_json(lua_State *L)
{
    json_decref(*(json_t **)lua_touserdata(L, 1));
    return 0;
}

/* NULL for a string that is not UTF-8, and for a value that is no scalar. */
static json_t *to_scalar(lua_State *L, int index)
{
    if (lua_isinteger(L, index))
        return json_integer(lua_tointeger(L, index));
    if (lua_type(L, index) == LUA_TNUMBER)
        return isfinite(lua_tonumber(L, index)) ? json_real(lua_tonumber(L, index)) : json_null();
    if (lua_isstring(L, index))
        return json_stringn(lua_tostring(L, index), lua_rawlen(L, index));
    if (lua_isboolean(L, index))
        return json_boolean(lua_toboolean(L, index));
    return lua_isnil(L, index) ? json_null() : NULL;
}

/* encode_json(keys, values by key, digits of a float) -> an object, on one line */
static int encode_json(lua_State *L)
{
    size_t flags = JSON_REAL_PRECISION(luaL_checkinteger(L, 3));
    json_t **object = bind_new_owner(L, sizeof(json_t *), free_json);
    *object = json_object();
    for (lua_Integer i = 1; lua_geti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
        const char *key = luaL_checkstring(L, -1);
        lua_getfield(L, 2, key);
        if (json_object_set_new(*object, key, to_scalar(L, -1)) != 0)
            bind_refuse(L, "`%s` is %s, which JSON cannot hold", key, bind_describe(L, -1).chars);
    }
    size_t length = json_dumpb(*object, NULL, 0, flags);
    luaL_Buffer text;
    json_dumpb(*object, luaL_buffinitsize(L, &text, length), length, flags);
    luaL_pushresultsize(&text, length);
    return 1;
}

const luaL_Reg bind_json_functions[] = {{"encode_json", encode_json}, {0}};
