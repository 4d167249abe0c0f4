#include "repl/file_notes.h"

#include "bind/bind.h"
#include "cudart/file_log.h"

/* With no call frame between, the original's errors keep its name and the user's line. */
static int call_original(lua_State *L)
{
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static int note_and_read(lua_State *L)
{
    file_log_note(FILE_LOG_READ, lua_tostring(L, 1));
    return call_original(L);
}

/* os.rename has two paths. */
static int note_and_write(lua_State *L)
{
    file_log_note(FILE_LOG_WRITE, lua_tostring(L, 1));
    file_log_note(FILE_LOG_WRITE, lua_tostring(L, 2));
    return call_original(L);
}

static int note_and_open(lua_State *L)
{
    file_log_note_stream(lua_tostring(L, 1), luaL_optstring(L, 2, "r"));
    return call_original(L);
}

static int note_and_execute(lua_State *L)
{
    luaL_optstring(L, 1, NULL);
    file_log_note_command(FILE_LOG_COMMAND_START);
    int results = call_original(L);
    file_log_note_command(FILE_LOG_COMMAND_END);
    return results;
}

static lua_CFunction close_pipe;

static int close_pipe_and_note(lua_State *L)
{
    int results = close_pipe(L);
    file_log_note_command(FILE_LOG_COMMAND_END);
    return results;
}

static int note_and_open_pipe(lua_State *L)
{
    file_log_note_command(FILE_LOG_COMMAND_START);
    int results = call_original(L);
    luaL_Stream *stream = luaL_testudata(L, -1, LUA_FILEHANDLE);
    if (stream) {
        close_pipe = stream->closef;
        stream->closef = close_pipe_and_note;
    }
    return results;
}

/* A searcher that finds nothing. It notes every file that `require` may take for the module. */
static int note_module(lua_State *L)
{
    const char *name = luaL_gsub(L, luaL_checkstring(L, 1), ".", LUA_DIRSEP);
    if (lua_getfield(L, lua_upvalueindex(1), "path") != LUA_TSTRING)
        return 0;
    for (const char *rest = luaL_gsub(L, lua_tostring(L, -1), "?", name); *rest;) {
        size_t length = strcspn(rest, ";");
        file_log_note(FILE_LOG_READ, lua_pushlstring(L, rest, length));
        lua_pop(L, 1);
        rest += length + (rest[length] == ';');
    }
    return 0;
}

/* It goes after the first, which finds gridsh's own modules. */
static void add_searcher(lua_State *L)
{
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i > 1; i--) {
        lua_geti(L, -1, i);
        lua_seti(L, -2, i + 1);
    }
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, note_module, 1);
    lua_seti(L, -2, 2);
    lua_pop(L, 2);
}

void file_notes_start(lua_State *L)
{
    if (!file_log_path())
        return;
    bind_wrap(L, LUA_GNAME, "dofile", note_and_read);
    bind_wrap(L, LUA_GNAME, "loadfile", note_and_read);
    bind_wrap(L, "io", "lines", note_and_read);
    bind_wrap(L, "io", "input", note_and_read);
    bind_wrap(L, "io", "output", note_and_write);
    bind_wrap(L, "io", "open", note_and_open);
    bind_wrap(L, "io", "popen", note_and_open_pipe);
    bind_wrap(L, "os", "remove", note_and_write);
    bind_wrap(L, "os", "rename", note_and_write);
    bind_wrap(L, "os", "execute", note_and_execute);
    add_searcher(L);
}
