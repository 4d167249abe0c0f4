/* bind.c: the native module, the loader of embedded Lua files, and small helpers. */
#include "bind/bind.h"

#include "base/clock.h"
#include "base/embedded.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char CHOICE_KEY[] = "gridsh.choice";

void bind_push_error(lua_State *L, ErrorKind kind, int line, const char *message)
{
    size_t length = strlen(message);
    while (length && message[length - 1] == '\n')
        length--;
    lua_createtable(L, 0, 3);
    bind_set_string(L, "kind", error_kind_name(kind));
    lua_pushlstring(L, message, length);
    lua_setfield(L, -2, "message");
    if (line)
        bind_set_integer(L, "line", (uint64_t)line);
    luaL_setmetatable(L, ERROR_TYPE);
}

void bind_raise(lua_State *L, const Error *err)
{
    bind_push_error(L, err->kind, err->line, err->text);
    lua_error(L);
    abort();
}

void bind_refuse(lua_State *L, const char *format, ...)
{
    Error err = {.kind = ERROR_ARGUMENT};
    va_list args;
    va_start(args, format);
    vsnprintf(err.text, sizeof err.text, format, args);
    va_end(args);
    bind_raise(L, &err);
}

DeviceChoice *bind_choice(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, CHOICE_KEY);
    DeviceChoice *choice = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return choice;
}

void bind_charge_collector(lua_State *L, uint64_t bytes)
{
    uint64_t kibibytes = bytes / 1024;
    if (kibibytes && lua_gc(L, LUA_GCISRUNNING) == 1)
        lua_gc(L, LUA_GCSTEP, kibibytes < INT_MAX ? (int)kibibytes : INT_MAX);
}

bool bind_reclaim(lua_State *L, const Error *err)
{
    if (err->kind != ERROR_OUT_OF_MEMORY)
        return false;
    Backend *device = bind_device(L);
    device->release(device, device->spare);
    device->spare = device->spare_bytes = 0;
    lua_gc(L, LUA_GCCOLLECT);
    return true;
}

void bind_set_integer(lua_State *L, const char *key, uint64_t value)
{
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, key);
}

void bind_set_string(lua_State *L, const char *key, const char *value)
{
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void bind_set_boolean(lua_State *L, const char *key, bool value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void bind_push_integers(lua_State *L, const uint64_t *values, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, (lua_Integer)values[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

void *bind_new(lua_State *L, size_t size, const char *type)
{
    void *object = memset(lua_newuserdatauv(L, size, 1), 0, size);
    luaL_setmetatable(L, type);
    return object;
}

void bind_new_type(lua_State *L, const char *type, const luaL_Reg *methods)
{
    luaL_newmetatable(L, type);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_setfuncs(L, methods, 0);
    lua_pop(L, 1);
}

bool bind_to_number(lua_State *L, int index, Number *out)
{
    if (lua_isinteger(L, index))
        *out = (Number){NUMBER_SIGNED, .as_signed = lua_tointeger(L, index)};
    else
        *out = (Number){NUMBER_FLOAT, .as_float = lua_tonumber(L, index)};
    return lua_type(L, index) == LUA_TNUMBER;
}

void bind_push_number(lua_State *L, Number value)
{
    bool is_too_large = value.kind == NUMBER_UNSIGNED && value.as_unsigned > LUA_MAXINTEGER;
    if (value.kind == NUMBER_FLOAT || is_too_large)
        lua_pushnumber(L, number_to_double(value));
    else
        lua_pushinteger(L, value.as_signed);
}

Phrase bind_describe(lua_State *L, int index)
{
    Phrase phrase;
    char *text = phrase.chars;
    const size_t size = sizeof phrase.chars;
    const Array *array = luaL_testudata(L, index, ARRAY_TYPE);
    Number number;
    if (array)
        snprintf(text, size, "an array (%.80s)", array_describe(array).chars);
    else if (luaL_testudata(L, index, POINTER_TYPE))
        snprintf(text, size, "a pointer");
    else if (bind_to_number(L, index, &number))
        snprintf(text, size, "the number %.15g", number_to_double(number));
    else if (lua_type(L, index) == LUA_TSTRING)
        snprintf(text, size, "the string \"%.40s\"", lua_tostring(L, index));
    else if (lua_isnoneornil(L, index))
        snprintf(text, size, "nil");
    else
        snprintf(text, size, "a %s", luaL_typename(L, index));
    return phrase;
}

/* describe(value) -> string */
static int describe(lua_State *L)
{
    lua_pushstring(L, bind_describe(L, 1).chars);
    return 1;
}

/* embedded(path) -> text or nil */
static int embedded(lua_State *L)
{
    const EmbeddedFile *file = embedded_find(luaL_checkstring(L, 1));
    lua_pushstring(L, file ? file->text : NULL);
    return 1;
}

/* clock() -> seconds */
static int elapsed(lua_State *L)
{
    lua_pushnumber(L, clock_seconds());
    return 1;
}

static int open_native(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"describe", describe}, {"embedded", embedded}, {"clock", elapsed}, {0}};
    luaL_newlib(L, functions);
    bind_set_string(L, "version", GRIDSH_VERSION);
    luaL_getmetatable(L, ERROR_TYPE);
    lua_setfield(L, -2, "error_metatable");
    bind_devices(L);
    bind_setup(L);
    bind_arrays(L);
    bind_transfers(L);
    bind_kernels(L);
    bind_launches(L);
    bind_snapshots(L);
    bind_timers(L);
    bind_pictures(L);
    bind_cfuncs(L);
    return 1;
}

/* The upvalue is the file. */
static int load_embedded(lua_State *L)
{
    const EmbeddedFile *file = lua_touserdata(L, lua_upvalueindex(1));
    const char *chunk_name = lua_pushfstring(L, EMBEDDED_CHUNK_PREFIX "%s", file->path);
    if (luaL_loadbufferx(L, file->text, file->length, chunk_name, "t") != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

/* lua/gridsh/array/make.lua becomes the module "gridsh.array.make". */
static void preload_embedded(lua_State *L)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!text_starts_with(file->path, "lua/"))
            continue;
        const char *stem = file->path + strlen("lua/");
        luaL_gsub(L, lua_pushlstring(L, stem, strlen(stem) - strlen(".lua")), "/", ".");
        lua_remove(L, -2);
        lua_pushlightuserdata(L, (void *)file);
        lua_pushcclosure(L, load_embedded, 1);
        lua_settable(L, -3);
    }
}

void bind_open(lua_State *L, DeviceChoice *choice)
{
    lua_pushlightuserdata(L, choice);
    lua_rawsetp(L, LUA_REGISTRYINDEX, CHOICE_KEY);
    luaL_newmetatable(L, ERROR_TYPE);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, open_native);
    lua_setfield(L, -2, "gridsh.native");
    preload_embedded(L);
    lua_pop(L, 2);
}
