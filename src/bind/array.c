/* array.c: arrays and pointers as Lua values. Their methods are in lua/gridsh/api/. */
#include "bind/bind.h"

static const void *array_identity;

Array *bind_test_array(lua_State *L, int index)
{
    return bind_test_type(L, index, array_identity);
}

Array *bind_check_array(lua_State *L, int index)
{
    Array *array = bind_test_array(L, index);
    if (!array)
        bind_refuse(L, "expected an array, got %s", bind_describe(L, index).chars);
    if (!array->address)
        bind_refuse(L, "this array (%s) has been freed", array_describe(array).chars);
    return array;
}

DType bind_check_dtype(lua_State *L, int index)
{
    DType dtype;
    Error err;
    if (lua_type(L, index) != LUA_TSTRING)
        bind_refuse(L, "a type is a string such as \"f32\", not %s", bind_describe(L, index).chars);
    if (!dtype_parse(lua_tostring(L, index), &dtype, &err))
        bind_raise(L, &err);
    return dtype;
}

/* A `pitch` other than 0 overrides the plan's. */
static Array *push_array(lua_State *L, const Shape *shape, DType dtype, bool pitched,
                         uint64_t pitch)
{
    LaunchContext *context = bind_context(L);
    Array *array = bind_new(L, sizeof *array, ARRAY_TYPE);
    Error err;
    if (!array_plan(array, context->device, shape, dtype, pitched, &err))
        bind_raise(L, &err);
    if (pitch > array->pitch)
        array->pitch = pitch;
    bind_charge_collector(L, array_allocated_bytes(array));
    if (!array_allocate(array, &context->arrays, &err) &&
        !(bind_reclaim(L, &err) && array_allocate(array, &context->arrays, &err)))
        bind_raise(L, &err);
    return array;
}

Array *bind_push_array(lua_State *L, const Shape *shape, DType dtype, bool pitched)
{
    return push_array(L, shape, dtype, pitched, 0);
}

Shape bind_check_shape(lua_State *L, int index)
{
    Shape shape = {.rank = (int)luaL_len(L, index)};
    for (int axis = 0; axis < shape.rank && axis < MAX_RANK; axis++) {
        lua_geti(L, index, axis + 1);
        shape.extents[axis] = (uint64_t)luaL_checkinteger(L, -1);
        lua_pop(L, 1);
    }
    return shape;
}

/* allocate(extents, dtype, whether to pad the rows, or their exact pitch) -> array */
static int allocate(lua_State *L)
{
    Shape shape = bind_check_shape(L, 1);
    uint64_t pitch = (uint64_t)lua_tointeger(L, 3);
    push_array(L, &shape, bind_check_dtype(L, 2), !pitch && lua_toboolean(L, 3), pitch);
    return 1;
}

/* allocate_mapped(extents, dtype) -> array */
static int allocate_mapped(lua_State *L)
{
    Shape shape = bind_check_shape(L, 1);
    DType dtype = bind_check_dtype(L, 2);
    Array *array = bind_new(L, sizeof *array, ARRAY_TYPE);
    Error err;
    if (!array_plan(array, bind_device(L), &shape, dtype, false, &err) || !array_map(array, &err))
        bind_raise(L, &err);
    return 1;
}

/* read_mapped(array, count) -> its first bytes as a string, once the device is idle */
static int read_mapped(lua_State *L)
{
    const Array *array = bind_check_array(L, 1);
    size_t count = (size_t)luaL_checkinteger(L, 2);
    luaL_argcheck(L, array->mapped && count <= array_allocated_bytes(array), 2, "not mapped");
    Error err;
    if (!array->device->sync(array->device, &err))
        bind_raise(L, &err);
    lua_pushlstring(L, array->mapped, count);
    return 1;
}

/* take_reply(array, count) -> the bytes after the first word, once a kernel has set that word.
 * Clears the word. */
static int take_reply(lua_State *L)
{
    const Array *array = bind_check_array(L, 1);
    size_t count = (size_t)luaL_checkinteger(L, 2);
    uint64_t *flag = array->mapped;
    luaL_argcheck(L, flag && count <= array_allocated_bytes(array) - sizeof *flag, 2, "not mapped");
    Backend *device = array->device;
    Error err;
    if (device->await_flag && !device->await_flag(device, flag, &err))
        bind_raise(L, &err);
    *flag = 0;
    lua_pushlstring(L, (const char *)(flag + 1), count);
    return 1;
}

/* Also __gc, so it may run twice. */
static int release(lua_State *L)
{
    array_free(luaL_checkudata(L, 1, ARRAY_TYPE));
    return 0;
}

/* is_array(value) -> whether it is one, whether it is still allocated */
static int is_array(lua_State *L)
{
    const Array *array = bind_test_array(L, 1);
    lua_pushboolean(L, array != NULL);
    lua_pushboolean(L, array && array->address);
    return 2;
}

static bool push_count(lua_State *L, const Array *array, const char *key)
{
    Layout layout = shape_layout(&array->shape);
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"size", shape_size(&array->shape)}, {"bytes", array->rows * array->row_bytes},
        {"height", layout.height},           {"width", layout.width},
        {"channels", layout.channels},       {"pitch", array->pitch},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (text_equal(key, counts[i].key)) {
            lua_pushinteger(L, (lua_Integer)counts[i].value);
            return true;
        }
    }
    return false;
}

/* __index. The upvalues are the table of methods, and the metatable of shapes. */
static int field(lua_State *L)
{
    const Array *array = luaL_checkudata(L, 1, ARRAY_TYPE);
    const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
    if (text_equal(key, "shape")) {
        bind_push_integers(L, array->shape.extents, (size_t)array->shape.rank);
        lua_pushvalue(L, lua_upvalueindex(2));
        lua_setmetatable(L, -2);
    } else if (text_equal(key, "dtype")) {
        lua_pushstring(L, dtype_name(array->dtype));
    } else if (!push_count(L, array, key)) {
        lua_gettable(L, lua_upvalueindex(1));
    }
    return 1;
}

/* pointer(array, byte offset) -> pointer */
static int pointer(lua_State *L)
{
    Array *array = bind_check_array(L, 1);
    uint64_t offset = (uint64_t)luaL_checkinteger(L, 2);
    *(Pointer *)bind_new(L, sizeof(Pointer), POINTER_TYPE) = (Pointer){array, offset, false};
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

static int pointer_to_string(lua_State *L)
{
    const Pointer *self = luaL_checkudata(L, 1, POINTER_TYPE);
    if (self->array)
        lua_pushfstring(L, "pointer to element %I of %s",
                        (lua_Integer)(self->offset / dtype_size(self->array->dtype)),
                        array_describe(self->array).chars);
    else if (self->offset)
        lua_pushfstring(L, "pointer to %p", (void *)(uintptr_t)self->offset);
    else
        lua_pushliteral(L, "null pointer");
    return 1;
}

/* address(array or pointer) -> its address on the device, or nil if it is neither */
static int address(lua_State *L)
{
    const Pointer *given = luaL_testudata(L, 1, POINTER_TYPE);
    Pointer pointer = given ? *given : (Pointer){.array = bind_test_array(L, 1)};
    if (!given && !pointer.array)
        return 0;
    DevPtr address = (pointer.array ? pointer.array->address : 0) + pointer.offset;
    lua_pushinteger(L, (lua_Integer)address);
    return 1;
}

/* Pushes a new table, which is also the field `key` of the module at `module`. */
static void push_shared_table(lua_State *L, int module, const char *key)
{
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, module, key);
}

void bind_arrays(lua_State *L)
{
    static const luaL_Reg functions[] = {{"allocate", allocate},
                                         {"allocate_mapped", allocate_mapped},
                                         {"read_mapped", read_mapped},
                                         {"take_reply", take_reply},
                                         {"free", release},
                                         {"is_array", is_array},
                                         {"pointer", pointer},
                                         {"address", address},
                                         {0}};
    int module = lua_gettop(L);
    luaL_setfuncs(L, functions, 0);

    array_identity = bind_new_type(L, ARRAY_TYPE, (luaL_Reg[]){{"__gc", release}, {0}});
    luaL_getmetatable(L, ARRAY_TYPE);
    push_shared_table(L, module, "array_methods");
    push_shared_table(L, module, "shape_metatable");
    lua_pushcclosure(L, field, 2);
    lua_setfield(L, -2, "__index");
    lua_setfield(L, module, "array_metatable");

    bind_new_type(L, POINTER_TYPE, (luaL_Reg[]){{"__tostring", pointer_to_string}, {0}});
    bind_new(L, sizeof(Pointer), POINTER_TYPE);
    lua_setfield(L, module, "null");
}
