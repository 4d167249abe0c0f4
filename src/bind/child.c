/* child.c: a user's program while it runs. lua/types/gridsh/child.lua describes the methods. */
#include "program/child.h"
#include "base/interrupt.h"
#include "bind/bind.h"
#include "program/debug_info.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_TYPE "gridsh.child"

typedef struct {
    Child child;
    DebugInfo debug;
    HostVariable variable;
    ChildCall call;
} Running;

static Running *check_running(lua_State *L)
{
    return luaL_checkudata(L, 1, CHILD_TYPE);
}

static uint64_t check_word(lua_State *L, int index)
{
    return (uint64_t)luaL_checkinteger(L, index);
}

static int close_running(lua_State *L)
{
    Running *running = check_running(L);
    dwarf_end(running->debug.dwarf);
    running->debug.dwarf = NULL;
    text_free(&running->variable.name);
    child_close(&running->child);
    return 0;
}

static int start_program(lua_State *L)
{
    ChildRequest request = {.keeps_output = lua_toboolean(L, 4)};
    request.executable = luaL_checklstring(L, 1, &request.executable_bytes);
    request.input = luaL_optlstring(L, 3, NULL, &request.input_bytes);
    size_t count = (size_t)luaL_len(L, 2);
    char **words = lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        luaL_argcheck(L, lua_geti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING, 2, "not strings");
        words[i] = (char *)lua_tostring(L, -1);
    }
    words[count] = NULL;
    request.arguments = words;

    Running *running = bind_new(L, sizeof *running, CHILD_TYPE);
    Error err;
    if (!child_start(&running->child, &request, &err))
        bind_raise(L, &err);
    running->debug.dwarf = dwarf_begin(running->child.executable, DWARF_C_READ);
    return 1;
}

static void push_call(lua_State *L, const ChildCall *call)
{
    const CallHead *head = &call->head;
    bind_push_integers(L, head->numbers, CALL_NUMBERS);
    bind_set_string(L, "name", head->name);
    bind_set_boolean(L, "awaits_answer", head->awaits_answer);
    size_t frames = head->frame_count < CALL_FRAMES ? head->frame_count : CALL_FRAMES;
    lua_pushlstring(L, (const char *)head->frames, frames * sizeof(CallFrame));
    lua_setfield(L, -2, "frames");
    lua_pushlstring(L, call->bytes, call->byte_count);
    lua_setfield(L, -2, "bytes");
}

static int listen_to(lua_State *L)
{
    Running *running = check_running(L);
    ChildNews news = child_listen(&running->child, luaL_checknumber(L, 2), &running->call);
    if (news == CHILD_CALLED) {
        push_call(L, &running->call);
        return 1;
    }
    lua_pushnil(L);
    if (news == CHILD_IS_BUSY)
        return 1;
    int status = running->child.status;
    lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : 0);
    lua_pushinteger(L, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    return 3;
}

static int send_order(lua_State *L)
{
    static const char *const kinds[] = {[ORDER_ANSWER] = "answer",
                                        [ORDER_RESERVE] = "reserve",
                                        [ORDER_PROTECT] = "protect",
                                        [ORDER_PRINT] = "print",
                                        NULL};
    OrderHead order = {(uint64_t)luaL_checkoption(L, 2, NULL, kinds), {0}};
    size_t count;
    const char *bytes = luaL_optlstring(L, 3, "", &count);
    for (int i = 0; i < CALL_NUMBERS && 4 + i <= lua_gettop(L); i++)
        order.numbers[i] = (uint64_t)luaL_optinteger(L, 4 + i, 0);
    child_send(&check_running(L)->child, &order, bytes, count);
    return 0;
}

static int send_signal(lua_State *L)
{
    const Child *child = &check_running(L)->child;
    if (child->process)
        kill(child->process, lua_toboolean(L, 2) ? SIGKILL : SIGINT);
    return 0;
}

static int process_id(lua_State *L)
{
    lua_pushinteger(L, check_running(L)->child.process);
    return 1;
}

static int read_memory(lua_State *L)
{
    luaL_Buffer buffer;
    size_t count = check_word(L, 3);
    const Child *child = &check_running(L)->child;
    uint64_t address = check_word(L, 2);
    if (!child_read(child, address, luaL_buffinitsize(L, &buffer, count), count))
        return 0;
    luaL_pushresultsize(&buffer, count);
    return 1;
}

static int write_memory(lua_State *L)
{
    size_t count;
    const char *bytes = luaL_checklstring(L, 3, &count);
    lua_pushboolean(L, child_write(&check_running(L)->child, check_word(L, 2), bytes, count));
    return 1;
}

static int transfer(lua_State *L)
{
    static const char *const directions[] = {
        [TO_DEVICE] = "to device", [TO_HOST] = "to host", [WITHIN_DEVICE] = "within device", NULL};
    Direction direction = (Direction)luaL_checkoption(L, 2, NULL, directions);
    Transfer rows = {check_word(L, 3), check_word(L, 4), check_word(L, 5),
                     check_word(L, 6), check_word(L, 7), check_word(L, 8)};
    LaunchContext *context = bind_context(L);
    Backend *device = context->device;
    bool is_accessible = true;
    Error err;
    /* The driver would copy any memory that is not pinned once more. */
    if (!context->staging &&
        !device->map(device, STAGING_BYTES, &context->staging, &(DevPtr){0}, &err))
        bind_raise(L, &err);
    check_running(L)->child.staging = context->staging;
    if (direction == WITHIN_DEVICE ? !device->transfer(device, direction, &rows, &err)
                                   : !child_transfer(&check_running(L)->child, device, direction,
                                                     &rows, &is_accessible, &err))
        bind_raise(L, &err);
    lua_pushboolean(L, is_accessible);
    return 1;
}

static int read_output(lua_State *L)
{
    int file = check_running(L)->child.output;
    off_t size = file >= 0 ? lseek(file, 0, SEEK_END) : 0;
    luaL_Buffer buffer;
    char *bytes = luaL_buffinitsize(L, &buffer, (size_t)size);
    ssize_t count = size > 0 ? pread(file, bytes, (size_t)size, 0) : 0;
    luaL_pushresultsize(&buffer, count > 0 ? (size_t)count : 0);
    return 1;
}

static int set_bias(lua_State *L)
{
    check_running(L)->debug.bias = check_word(L, 2);
    return 0;
}

static int find_places(lua_State *L)
{
    HostPlace places[MOST_HOST_PLACES];
    size_t count = debug_info_places(&check_running(L)->debug, check_word(L, 2), places);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lua_newtable(L);
        bind_set_string(L, "file", places[i].file);
        bind_set_string(L, "function_name", places[i].function);
        bind_set_integer(L, "line", places[i].line);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int find_variable(lua_State *L)
{
    Running *running = check_running(L);
    HostVariable *found = &running->variable;
    size_t bytes;
    const char *packed = luaL_checklstring(L, 2, &bytes);
    CallFrame frames[CALL_FRAMES];
    bytes = bytes < sizeof frames ? bytes : sizeof frames;
    memcpy(frames, packed, bytes);
    text_free(&found->name);
    if (!debug_info_variable(&running->debug, frames, bytes / sizeof *frames, check_word(L, 3),
                             found))
        return 0;
    lua_newtable(L);
    bind_set_string(L, "name", text_string(&found->name));
    bind_set_integer(L, "start", found->start);
    bind_set_integer(L, "bytes", found->bytes);
    bind_set_integer(L, "whole_start", found->whole_start);
    bind_set_integer(L, "whole_bytes", found->whole_bytes);
    bind_set_boolean(L, "is_pointer", found->is_pointer);
    bind_set_string(L, "type_name", found->type_name);
    bind_set_integer(L, "type_bytes", found->type_bytes);
    bind_set_integer(L, "encoding", found->encoding);
    return 1;
}

/* After Ctrl-C no Lua can run, so the request is taken back here, and made again by `interrupt`. */
static int shield(lua_State *L)
{
    int status = lua_pcall(L, lua_gettop(L) - 1, 0, 0);
    bool is_interrupted = interrupt_requested();
    interrupt_clear();
    if (status != LUA_OK && !is_interrupted)
        return lua_error(L);
    lua_pushboolean(L, is_interrupted);
    lua_insert(L, 1);
    return lua_gettop(L);
}

static int interrupt(lua_State *L)
{
    const char *message = luaL_checkstring(L, 1);
    raise(SIGINT);
    bind_fail(L, ERROR_INTERRUPTED, "%s", message);
}

void bind_children(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"start_program", start_program}, {"shield", shield}, {"interrupt", interrupt}, {0}};
    static const luaL_Reg methods[] = {{"listen", listen_to},       {"order", send_order},
                                       {"signal", send_signal},     {"process_id", process_id},
                                       {"read", read_memory},       {"write", write_memory},
                                       {"transfer", transfer},      {"output", read_output},
                                       {"set_bias", set_bias},      {"places", find_places},
                                       {"variable", find_variable}, {"__close", close_running},
                                       {"__gc", close_running},     {0}};
    luaL_setfuncs(L, functions, 0);
    bind_new_type(L, CHILD_TYPE, methods);
}
