/* setup.c: what is installed, for `gridsh --doctor`. Each gives nil and the reason on failure. */
#include "bind/bind.h"
#include "compile/cache.h"
#include "compile/run_nvcc.h"
#include "compile/toolkit.h"
#include "device/gpu/driver.h"

#include <libgen.h>
#include <stdlib.h>

/* driver_version() -> "13.0" */
static int driver_version(lua_State *L)
{
    Error err;
    const Driver *driver = driver_load(&err);
    if (!driver)
        return bind_push_failure(L, &err);
    lua_pushstring(L, driver_version_text(driver).chars);
    return 1;
}

/* count_gpus() -> a number above 0 */
static int count_gpus(lua_State *L)
{
    Error err;
    const Driver *driver = driver_open(&err);
    if (!driver)
        return bind_push_failure(L, &err);
    lua_pushinteger(L, driver->device_count);
    return 1;
}

/* toolkit() -> {version, root, library, headers, nvcc} */
static int toolkit(lua_State *L)
{
    Error err;
    const Toolkit *found = toolkit_open(&err);
    if (!found)
        return bind_push_failure(L, &err);
    lua_newtable(L);
    lua_pushfstring(L, "%d.%d", found->major, found->minor);
    lua_setfield(L, -2, "version");
    bind_set_string(L, "root", found->root);
    bind_set_string(L, "library", found->library);
    bind_set_string(L, "headers", *found->include_folder ? found->include_folder : NULL);
    bind_set_string(L, "nvcc", *found->nvcc ? found->nvcc : NULL);
    return 1;
}

static int compiling_seconds(lua_State *L)
{
    lua_pushnumber(L, compile_seconds());
    return 1;
}

/* try_nvcc() -> true. The cache is bypassed, since it would hide that nvcc has stopped working. */
static int try_nvcc(lua_State *L)
{
    CompileRequest request = {
        .compiler = COMPILER_NVCC,
        .source = "__global__ void nothing() {}",
        .source_name = "nothing.cu",
        .capability = 80,
    };
    Compiled compiled = {0};
    Error err;
    bool works =
        run_nvcc(&request, &compiled, &err) &&
        (compiled.ptx.length || fail(&err, ERROR_COMPILE, "%s", text_string(&compiled.log)));
    compiled_free(&compiled);
    if (!works)
        return bind_push_failure(L, &err);
    lua_pushboolean(L, true);
    return 1;
}

/* try_cache() -> its folder */
static int try_cache(lua_State *L)
{
    char folder[PATH_MAX];
    Error err;
    if (!cache_try(folder, &err))
        return bind_push_failure(L, &err);
    lua_pushstring(L, folder);
    return 1;
}

/* manual_folder() -> where `make install` or pip has put docs/ and examples/ */
static int manual_folder(lua_State *L)
{
    char program[PATH_MAX], folder[PATH_MAX];
    if (!realpath("/proc/self/exe", program) ||
        !realpath(lua_pushfstring(L, "%s/../share/doc/gridsh", dirname(program)), folder))
        return 0;
    lua_pushstring(L, folder);
    return 1;
}

const luaL_Reg bind_setup_functions[] = {
    {"driver_version", driver_version},
    {"count_gpus", count_gpus},
    {"toolkit", toolkit},
    {"compiling_seconds", compiling_seconds},
    {"try_nvcc", try_nvcc},
    {"try_cache", try_cache},
    {"manual_folder", manual_folder},
    {0},
};
