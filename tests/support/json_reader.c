/* json_reader.c: a Lua module through which the tests read JSON. */
#include <jansson.h>
#include <lauxlib.h>

static void push_value(lua_State *L, json_t *value, int null_index)
{
    luaL_checkstack(L, 2, "JSON is nested too deeply");
    if (json_is_object(value) || json_is_array(value))
        lua_newtable(L);
    else if (json_is_string(value))
        lua_pushlstring(L, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        lua_pushinteger(L, json_integer_value(value));
    else if (json_is_real(value))
        lua_pushnumber(L, json_real_value(value));
    else if (json_is_boolean(value))
        lua_pushboolean(L, json_is_true(value));
    else
        lua_pushvalue(L, null_index);

    /* Jansson finds no items in a value of another type. */
    for (size_t i = 0; i < json_array_size(value); i++) {
        push_value(L, json_array_get(value, i), null_index);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        push_value(L, json_object_iter_value(at), null_index);
        lua_setfield(L, -2, json_object_iter_key(at));
    }
}

/* decode(text, what stands for null) -> value */
static int decode(lua_State *L)
{
    json_error_t problem;
    json_t *value = json_loads(luaL_checkstring(L, 1), JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!value)
        return luaL_error(L, "line %d of the JSON: %s", problem.line, problem.text);
    lua_settop(L, 2);
    push_value(L, value, 2);
    json_decref(value);
    return 1;
}

int luaopen_json_reader(lua_State *L)
{
    lua_pushcfunction(L, decode);
    return 1;
}
