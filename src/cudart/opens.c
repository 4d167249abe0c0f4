/* opens.c: notes the files that a program uses, and is linked in only under --watch. These
 * functions replace the C library's, and hand the work on to it. C++'s streams call them too. */
#include "cudart/file_log.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

/* The headers may define these names inline, so each replacement gets its name from the assembler.
 * It is weak, since a program may have an `open` or a `remove` of its own. */
#define REPLACE(result, name, ...)                                          \
    __attribute__((weak)) result noting_##name(__VA_ARGS__) __asm__(#name); \
    result noting_##name(__VA_ARGS__)
#define ORIGINAL(name) ((__typeof__(&noting_##name))dlsym(RTLD_NEXT, #name))

static int note_and_open(int folder, const char *path, int flags, va_list rest)
{
    bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
    if (path && (folder == AT_FDCWD || *path == '/')) {
        if ((flags & O_ACCMODE) != O_WRONLY)
            file_log_note(FILE_LOG_READ, path);
        if ((flags & O_ACCMODE) != O_RDONLY || flags & O_CREAT)
            file_log_note(FILE_LOG_WRITE, path);
    }
    return (int)syscall(SYS_openat, folder, path, flags, mode);
}

#define REPLACE_OPEN(name, folder, ...)                        \
    REPLACE(int, name, __VA_ARGS__, int flags, ...)            \
    {                                                          \
        va_list rest;                                          \
        va_start(rest, flags);                                 \
        int opened = note_and_open(folder, path, flags, rest); \
        va_end(rest);                                          \
        return opened;                                         \
    }

REPLACE_OPEN(open, AT_FDCWD, const char *path)
REPLACE_OPEN(open64, AT_FDCWD, const char *path)
REPLACE_OPEN(openat, folder, int folder, const char *path)
REPLACE_OPEN(openat64, folder, int folder, const char *path)

REPLACE(FILE *, fopen, const char *path, const char *mode)
{
    file_log_note_stream(path, mode);
    return ORIGINAL(fopen)(path, mode);
}

REPLACE(FILE *, fopen64, const char *path, const char *mode)
{
    file_log_note_stream(path, mode);
    return ORIGINAL(fopen64)(path, mode);
}

REPLACE(FILE *, freopen, const char *path, const char *mode, FILE *stream)
{
    file_log_note_stream(path, mode);
    return ORIGINAL(freopen)(path, mode, stream);
}

REPLACE(int, creat, const char *path, mode_t mode)
{
    file_log_note(FILE_LOG_WRITE, path);
    return ORIGINAL(creat)(path, mode);
}

REPLACE(int, rename, const char *from, const char *to)
{
    file_log_note(FILE_LOG_WRITE, from);
    file_log_note(FILE_LOG_WRITE, to);
    return ORIGINAL(rename)(from, to);
}

REPLACE(int, remove, const char *path)
{
    file_log_note(FILE_LOG_WRITE, path);
    return ORIGINAL(remove)(path);
}

REPLACE(int, unlink, const char *path)
{
    file_log_note(FILE_LOG_WRITE, path);
    return ORIGINAL(unlink)(path);
}

REPLACE(int, system, const char *command)
{
    file_log_note_command(FILE_LOG_COMMAND_START);
    int status = ORIGINAL(system)(command);
    file_log_note_command(FILE_LOG_COMMAND_END);
    return status;
}

REPLACE(FILE *, popen, const char *command, const char *mode)
{
    file_log_note_command(FILE_LOG_COMMAND_START);
    return ORIGINAL(popen)(command, mode);
}

REPLACE(int, pclose, FILE *stream)
{
    int status = ORIGINAL(pclose)(stream);
    file_log_note_command(FILE_LOG_COMMAND_END);
    return status;
}
