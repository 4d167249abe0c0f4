/* json.c: writing and reading JSON, through Jansson, which keeps 64-bit integers and the order of
 * keys. */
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

static bool is_object(lua_State *L)
{
    bool has_keys = lua_getfield(L, -1, "keys") != LUA_TNIL;
    lua_pop(L, 1);
    return has_keys;
}

/* For the node on top of the stack. An object or a list is still empty. */
static json_t *start_node(lua_State *L)
{
    return !lua_istable(L, -1) ? to_scalar(L, -1) : is_object(L) ? json_object() : json_array();
}

/* A child joins its parent before it is filled, so that the root owns it if Lua raises an error. */
static void fill_node(lua_State *L, json_t *node)
{
    luaL_checkstack(L, 4, "the tables are nested too deeply");
    int table = lua_gettop(L);
    if (json_is_object(node)) {
        lua_getfield(L, table, "keys");
        lua_getfield(L, table, "values");
        for (lua_Integer i = 1; lua_geti(L, table + 1, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
            const char *key = luaL_checkstring(L, -1);
            lua_getfield(L, table + 2, key);
            json_t *child = start_node(L);
            if (json_object_set_new(node, key, child) != 0)
                bind_refuse(L, "`%s` is %s, which JSON cannot hold", key,
                            bind_describe(L, -1).chars);
            fill_node(L, child);
        }
    } else if (json_is_array(node)) {
        for (lua_Integer i = 1; lua_geti(L, table, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
            json_t *child = start_node(L);
            if (json_array_append_new(node, child) != 0)
                bind_refuse(L, "JSON cannot hold %s", bind_describe(L, -1).chars);
            fill_node(L, child);
        }
    }
    lua_settop(L, table);
}

/* encode_json(node, digits of a float) -> one line */
static int encode_json(lua_State *L)
{
    size_t flags = JSON_REAL_PRECISION(luaL_checkinteger(L, 2));
    json_t **object = bind_new_owner(L, sizeof(json_t *), free_json);
    lua_pushvalue(L, 1);
    *object = start_node(L);
    fill_node(L, *object);
    size_t length = json_dumpb(*object, NULL, 0, flags);
    luaL_Buffer text;
    json_dumpb(*object, luaL_buffinitsize(L, &text, length), length, flags);
    luaL_pushresultsize(&text, length);
    return 1;
}

static void push_decoded(lua_State *L, json_t *node)
{
    luaL_checkstack(L, 2, "the JSON is nested too deeply");
    if (json_is_object(node) || json_is_array(node))
        lua_newtable(L);
    else if (json_is_string(node))
        lua_pushlstring(L, json_string_value(node), json_string_length(node));
    else if (json_is_integer(node))
        lua_pushinteger(L, json_integer_value(node));
    else if (json_is_real(node))
        lua_pushnumber(L, json_real_value(node));
    else if (json_is_boolean(node))
        lua_pushboolean(L, json_is_true(node));
    else
        lua_pushnil(L);

    /* Jansson finds no items in a node of another type. */
    for (size_t i = 0; i < json_array_size(node); i++) {
        push_decoded(L, json_array_get(node, i));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at)) {
        push_decoded(L, json_object_iter_value(at));
        lua_setfield(L, -2, json_object_iter_key(at));
    }
}

/* decode_json(text) -> a table, or nil if the text is no object or list in JSON */
static int decode_json(lua_State *L)
{
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    json_t **root = bind_new_owner(L, sizeof(json_t *), free_json);
    *root = json_loadb(text, length, JSON_ALLOW_NUL, NULL);
    push_decoded(L, *root);
    return 1;
}

const luaL_Reg bind_json_functions[] = {
    {"encode_json", encode_json}, {"decode_json", decode_json}, {0}};
