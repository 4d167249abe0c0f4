/* file_log.h: how a run under --watch tells of the files that it uses. gridsh and the user's
 * program both append records to one log, which lua/gridsh/shell/watch/watched_files.lua reads. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

typedef enum {
    FILE_LOG_READ = 'r',
    FILE_LOG_WRITE = 'w',
    FILE_LOG_SCRATCH = 's',       /* a folder of gridsh's own, whose files come and go */
    FILE_LOG_COMMAND_START = '(', /* of another program, which does not tell what it writes */
    FILE_LOG_COMMAND_END = ')',
} FileLogKind;

/* NULL unless this is a watched run. */
static inline const char *file_log_path(void)
{
    return getenv("GRIDSH_WATCH_LOG");
}

/* A record is its kind, four numbers and a full path with its zero byte. The numbers are a file's
 * stamp, or zeros if it is missing. For a command, the last two are the time. */
static inline void file_log_append(FileLogKind kind, int64_t stamp[4], const char *path)
{
    char letter = (char)kind, folder[PATH_MAX] = "";
    if (*path && *path != '/' && !getcwd(folder, sizeof folder))
        return;
    struct iovec parts[] = {{&letter, 1},
                            {stamp, 4 * sizeof *stamp},
                            {folder, strlen(folder)},
                            {(void *)"/", *folder != '\0'},
                            {(void *)path, strlen(path) + 1}};
    /* In a program, `open` is the function that has called this one. */
    int log = (int)syscall(SYS_openat, AT_FDCWD, file_log_path(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log >= 0) {
        (void)!writev(log, parts, sizeof parts / sizeof *parts);
        close(log);
    }
}

/* Call this before the file is used, so that a save in between is not missed. */
static inline void file_log_note(FileLogKind kind, const char *path)
{
    if (!file_log_path() || !path || !*path)
        return;
    int saved = errno;
    struct stat file = {0};
    if (stat(path, &file) != 0 || S_ISREG(file.st_mode)) {
        int64_t stamp[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
                           file.st_ctim.tv_nsec};
        file_log_append(kind, stamp, path);
    }
    errno = saved;
}

/* `mode` is as for fopen. */
static inline void file_log_note_stream(const char *path, const char *mode)
{
    if (*mode == 'r' || (*mode == 'a' && strchr(mode, '+')))
        file_log_note(FILE_LOG_READ, path);
    if (*mode != 'r' || strchr(mode, '+'))
        file_log_note(FILE_LOG_WRITE, path);
}

static inline void file_log_note_scratch(const char *folder)
{
    if (file_log_path())
        file_log_append(FILE_LOG_SCRATCH, (int64_t[4]){0}, folder);
}

/* Files get their times from the coarse clock, which lags. A call of clock_gettime would pass for
 * the program's own. */
static inline void file_log_note_command(FileLogKind kind)
{
    if (!file_log_path())
        return;
    int saved = errno;
    struct timespec now = {0};
    syscall(SYS_clock_gettime,
            kind == FILE_LOG_COMMAND_START ? CLOCK_REALTIME_COARSE : CLOCK_REALTIME, &now);
    file_log_append(kind, (int64_t[]){0, 0, now.tv_sec, now.tv_nsec}, "");
    errno = saved;
}
