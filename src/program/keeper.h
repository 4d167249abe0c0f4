/* keeper.h: running a command under limits, and ending all that it starts. A process of its own,
 * the keeper, stands between gridsh and the command. It inherits the command's orphans, so none can
 * slip away, and it ends them even if gridsh is killed. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* A limit of 0 is none. Each covers the command with all its descendants. */
typedef struct {
    double seconds;
    uint64_t memory_bytes; /* in use, since CUDA and the emulator reserve far more than they use */
    uint64_t output_bytes; /* in a file that is some process's standard output */
    uint64_t disk_bytes;   /* under `disk_folder` */
    uint64_t processes;
    const char *disk_folder;
} KeeperLimits;

typedef struct {
    char *const *words;    /* the program's path first, and NULL last */
    char *const *settings; /* "NAME=value", added to the environment; NULL last */
    const char *folder;    /* to work in; NULL for gridsh's own, as with the next two */
    const char *input;
    /* The file for both outputs. With one, the command has a session of its own. With none, it
     * stays in gridsh's process group, and so has the terminal and its Ctrl-C and Ctrl-Z. */
    const char *output;
    KeeperLimits limits;
} KeeperRequest;

typedef struct {
    int status;        /* as from waitpid */
    int start_problem; /* an errno, or 0 */
    const char *limit; /* "time", "memory", "output", "disk" or "processes", if one stopped it */
    double seconds;
} KeeperOutcome;

typedef struct {
    pid_t process;          /* 0 once it has been waited for */
    KeeperOutcome *outcome; /* in memory that the keeper shares; whole once it has ended */
} Keeper;

/* The caller closes the keeper after a failure too. */
bool keeper_start(Keeper *keeper, const KeeperRequest *request, Error *err);
bool keeper_has_ended(Keeper *keeper);
/* Ends whatever still runs, and waits for that. */
void keeper_close(Keeper *keeper);
