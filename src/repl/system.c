#include "repl/system.h"

#include "base/ending.h"
#include "base/interrupt.h"
#include "bind/bind.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* stamp(path) -> a string that changes when the file does, or nil if there is no file */
static int stamp(lua_State *L)
{
    struct stat file;
    if (stat(luaL_checkstring(L, 1), &file) != 0)
        return 0;
    int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
                       file.st_ctim.tv_nsec};
    lua_pushlstring(L, (const char *)facts, sizeof facts);
    return 1;
}

/* file_kind(path) -> "file", "folder" or "other", or nil if there is none. Links are followed. */
static int file_kind(lua_State *L)
{
    struct stat file;
    if (stat(luaL_checkstring(L, 1), &file) != 0)
        return 0;
    lua_pushstring(L, S_ISREG(file.st_mode) ? "file" : S_ISDIR(file.st_mode) ? "folder" : "other");
    return 1;
}

/* real_path(path) -> its full path with no links, or nil if there is no file */
static int real_path(lua_State *L)
{
    char full[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), full));
    return 1;
}

static int close_folder(lua_State *L)
{
    DIR **folder = lua_touserdata(L, 1);
    if (*folder)
        closedir(*folder);
    *folder = NULL;
    return 0;
}

/* list_folder(path) -> the names in it that do not start with a dot */
static int list_folder(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    DIR **folder = bind_new_owner(L, sizeof(DIR *), close_folder);
    lua_toclose(L, -1);
    *folder = opendir(path);
    if (!*folder)
        bind_fail(L, ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    lua_newtable(L);
    for (const struct dirent *item; (item = readdir(*folder));) {
        if (item->d_name[0] != '.') {
            lua_pushstring(L, item->d_name);
            lua_rawseti(L, -2, luaL_len(L, -2) + 1);
        }
    }
    return 1;
}

/* keep_from_children(file): the programs that gridsh starts do not inherit it */
static int keep_from_children(lua_State *L)
{
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    fcntl(fileno(stream->f), F_SETFD, FD_CLOEXEC);
    return 0;
}

/* make_private_folder(path) -> whether it is there now */
static int make_private_folder(lua_State *L)
{
    lua_pushboolean(L, mkdir(luaL_checkstring(L, 1), S_IRWXU) == 0 || errno == EEXIST);
    return 1;
}

/* run(program, arguments...) -> whether it succeeded */
static int run(lua_State *L)
{
    const char *program = luaL_checkstring(L, 1);
    int count = lua_gettop(L);
    char **words = lua_newuserdatauv(L, ((size_t)count + 1) * sizeof *words, 0);
    for (int i = 0; i < count; i++)
        words[i] = (char *)luaL_checkstring(L, i + 1);
    words[count] = NULL;

    fflush(NULL);
    pid_t child;
    int problem = posix_spawnp(&child, program, NULL, NULL, words, environ);
    if (problem)
        bind_fail(L, ERROR_FILE, "cannot run %s: %s", program, strerror(problem));
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    interrupt_clear(); /* Ctrl-C was meant for the child */
    lua_pushboolean(L, status == 0);
    return 1;
}

/* restart(options...): starts again with the same choice of device. Nothing is closed first,
 * since a GPU may be lost or still running; the driver lets go of it when the program is replaced.
 */
static int restart(lua_State *L)
{
    int wanted = bind_choice(L)->wanted;
    char device[16];
    if (wanted >= 0)
        snprintf(device, sizeof device, "%d", wanted);
    else
        snprintf(device, sizeof device, "%s", wanted == CHOICE_AUTO ? "auto" : "cpu");

    /* The link still leads to a program whose file has been removed, but gives a poor name. */
    static const char link[] = "/proc/self/exe";
    char program[PATH_MAX] = "";
    bool has_name = readlink(link, program, sizeof program - 1) > 0 && access(program, X_OK) == 0;
    char *words[16] = {has_name ? program : "gridsh", "--device", device};
    for (int i = 1; i <= lua_gettop(L) && i + 3 < (int)COUNT_OF(words); i++)
        words[i + 2] = (char *)luaL_checkstring(L, i);
    if (!ending_tidy_up())
        _exit(EXIT_FAILURE);
    execv(has_name ? program : link, words);
    bind_fail(L, ERROR_FILE, "cannot restart %s: %s", words[0], strerror(errno));
}

int system_open(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"stamp", stamp},
        {"file_kind", file_kind},
        {"real_path", real_path},
        {"list_folder", list_folder},
        {"keep_from_children", keep_from_children},
        {"make_private_folder", make_private_folder},
        {"run", run},
        {"restart", restart},
        {0},
    };
    luaL_newlib(L, functions);
    return 1;
}
