/* bind.h: the `gridsh.native` module, on which lua/ builds, and what its parts share.
 * Any Lua call that allocates may longjmp, so whatever needs freeing is owned by a userdata first.
 */
#pragma once

#include "array/array.h"
#include "backend/choice.h"
#include "base/version.h"
#include "launch/call.h"

#include <lauxlib.h>
#include <lua.h>

/* Makes the native module and the embedded Lua files available to `require`.
 * `choice` must outlive the state. */
void bind_open(lua_State *L, DeviceChoice *choice);

/* How the chunk name of an embedded Lua file starts. */
#define EMBEDDED_CHUNK_PREFIX "=gridsh/"

/* Errors are tables: {kind, message, line}. */
#define ERROR_TYPE "gridsh.error"
void bind_push_error(lua_State *L, ErrorKind kind, int line, const char *message);
_Noreturn void bind_raise(lua_State *L, const Error *err);
_Noreturn void bind_refuse(lua_State *L, const char *format, ...) PRINTF_LIKE(2);

DeviceChoice *bind_choice(lua_State *L);
/* Opens the device if this is its first use. */
Backend *bind_device(lua_State *L);
/* The collector sees only a userdata's own few bytes. This makes it do the work due for more. */
void bind_charge_collector(lua_State *L, uint64_t bytes);
/* After ERROR_OUT_OF_MEMORY, collects garbage and returns true: the caller should try once more. */
bool bind_reclaim(lua_State *L, const Error *err);

/* Fields of the table on top of the stack. */
void bind_set_integer(lua_State *L, const char *key, uint64_t value);
void bind_set_string(lua_State *L, const char *key, const char *value);
void bind_set_boolean(lua_State *L, const char *key, bool value);
void bind_push_integers(lua_State *L, const uint64_t *values, size_t count);
/* Pushes a zeroed userdata of a registered type, with one user value. */
void *bind_new(lua_State *L, size_t size, const char *type);
/* Registers a type whose fields are `methods`, which may include metamethods. */
void bind_new_type(lua_State *L, const char *type, const luaL_Reg *methods);

/* How a Lua value is called in a message: "a string", "the number 2.5", "an array (3 x 4 f32)". */
Phrase bind_describe(lua_State *L, int index);
/* False if the value is not a Lua number. */
bool bind_to_number(lua_State *L, int index, Number *out);
/* A u64 past Lua's integers becomes the nearest float. */
void bind_push_number(lua_State *L, Number value);

#define ARRAY_TYPE "gridsh.array"
#define POINTER_TYPE "gridsh.pointer"

typedef struct {
    Array *array; /* kept alive by the user value; NULL in the null pointer */
    uint64_t offset;
} Pointer;

/* Raises unless the value is an array that has not been freed. */
Array *bind_check_array(lua_State *L, int index);
Array *bind_push_array(lua_State *L, const Shape *shape, DType dtype, bool pitched);
DType bind_check_dtype(lua_State *L, int index);

/* Each adds its functions to the module, which is on top of the stack. */
void bind_devices(lua_State *L);
void bind_setup(lua_State *L);
void bind_arrays(lua_State *L);
void bind_transfers(lua_State *L);
void bind_kernels(lua_State *L);
void bind_modules(lua_State *L);
void bind_launches(lua_State *L);
void bind_snapshots(lua_State *L);
void bind_timers(lua_State *L);
void bind_pictures(lua_State *L);
void bind_cfuncs(lua_State *L);

#define KERNEL_TYPE "gridsh.kernel"
Kernel *bind_check_kernel(lua_State *L, int index);
/* Pushes a table of its facts, whose `handle` keeps the module at `module_index` alive. */
void bind_push_kernel(lua_State *L, Kernel *kernel, int module_index);

#define CALL_TYPE "gridsh.call"
/* Checks the values from `first` to the top against the kernel at `kernel_index`, and pushes the
 * call, which keeps them all alive. */
Call *bind_push_call(lua_State *L, int kernel_index, int first);
/* The same checks, for the values from `first` to `last` and a call that the caller holds. */
void bind_pack_call(lua_State *L, Call *call, int first, int last);
int bind_launch_quickly(lua_State *L);
