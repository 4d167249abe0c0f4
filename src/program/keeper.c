#include "program/keeper.h"

#include "base/clock.h"
#include "compile/process.h"
#include "program/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { LOOK_NANOSECONDS = 25 * 1000 * 1000, STAT_BLOCK = 512, OPEN_FOLDERS = 16 };

/* A gridsh that is asked to stop says where it was, and removes its scratch files. */
static const double GRACE_SECONDS = 1;

static int spawn(const KeeperRequest *request, pid_t *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (request->input)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, request->input, O_RDONLY, 0);
    if (request->output) {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, request->output,
                                         O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    }
    if (request->folder)
        posix_spawn_file_actions_addchdir_np(&actions, request->folder);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (request->output ? POSIX_SPAWN_SETSID : 0));
    int problem =
        posix_spawn(command, request->words[0], &actions, &attributes, request->words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

static uint64_t disk_total; /* nftw passes no context */

static int add_to_disk_total(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)path;
    (void)place;
    if (kind != FTW_NS)
        disk_total += (uint64_t)file->st_blocks * STAT_BLOCK;
    return 0;
}

static uint64_t disk_usage(const char *folder)
{
    disk_total = 0;
    nftw(folder, add_to_disk_total, OPEN_FOLDERS, FTW_PHYS);
    return disk_total;
}

/* A child shows its parent's memory as its own until it execs, so one look is not enough. */
static const char *exceeded_size(const KeeperLimits *limits, int *looks_over_memory)
{
    if (!limits->memory_bytes && !limits->output_bytes && !limits->processes && !limits->disk_bytes)
        return NULL;
    DescendantsUsage usage = descendants_usage();
    bool is_over = usage.private_bytes + usage.shared_bytes > limits->memory_bytes;
    *looks_over_memory = is_over ? *looks_over_memory + 1 : 0;
    if (limits->processes && usage.processes > limits->processes)
        return "processes";
    if (limits->memory_bytes && *looks_over_memory > 1)
        return "memory";
    if (limits->output_bytes && usage.longest_output > limits->output_bytes)
        return "output";
    if (limits->disk_bytes && disk_usage(limits->disk_folder) > limits->disk_bytes)
        return "disk";
    return NULL;
}

/* Orphans that have ended are waited for too. */
static bool has_ended(pid_t command, int *status)
{
    int ended_status;
    for (pid_t ended; (ended = waitpid(-1, &ended_status, WNOHANG)) > 0;) {
        if (ended == command) {
            *status = ended_status;
            return true;
        }
    }
    return false;
}

/* Returns when the command has ended, or has to be killed. */
static void attend(pid_t command, const KeeperLimits *limits, KeeperOutcome *outcome)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    double start = clock_seconds(), asked_at = 0;
    for (int looks_over_memory = 0;;) {
        int received = sigtimedwait(&awaited, NULL, &(struct timespec){0, LOOK_NANOSECONDS});
        double now = clock_seconds();
        if (!asked_at)
            outcome->seconds = now - start;
        if (has_ended(command, &outcome->status) || (asked_at && now > asked_at + GRACE_SECONDS))
            return;
        const char *exceeded = exceeded_size(limits, &looks_over_memory);
        if (exceeded) {
            outcome->limit = outcome->limit ? outcome->limit : exceeded;
            return;
        }
        bool is_late = limits->seconds && now > start + limits->seconds;
        if (!asked_at && (is_late || received == SIGTERM)) {
            outcome->limit = is_late ? "time" : NULL;
            kill(command, is_late ? SIGINT : SIGTERM);
            asked_at = now;
        }
    }
}

/* Linux does not enforce RLIMIT_RSS, but gridsh sizes the emulated device by it. */
static void hand_down_limits(const KeeperLimits *limits)
{
    if (!limits->memory_bytes)
        return;
    setrlimit(RLIMIT_RSS, &(struct rlimit){limits->memory_bytes, limits->memory_bytes});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* The keeper's whole life, in which every signal is blocked. */
static void keep(const KeeperRequest *request, pid_t parent, KeeperOutcome *outcome)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        return;
    if (request->output) /* to outlive a SIGKILL of gridsh's whole group */
        setpgid(0, 0);
    for (char *const *setting = request->settings; *setting; setting++)
        putenv(*setting);
    hand_down_limits(&request->limits);
    struct termios modes;
    bool has_terminal =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &modes) == 0;

    pid_t command;
    outcome->start_problem = spawn(request, &command);
    if (outcome->start_problem)
        return;
    process_make_expendable(command);
    attend(command, &request->limits, outcome);
    if (request->output) /* one blow, which processes cannot outrun by forking */
        kill(-command, SIGKILL);
    descendants_kill();
    if (has_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp())
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

bool keeper_start(Keeper *keeper, const KeeperRequest *request, Error *err)
{
    *keeper = (Keeper){0};
    if (!descendants_can_be_listed())
        return fail(err, ERROR_UNSUPPORTED,
                    "a run cannot be limited or stopped here, since this system's /proc does not "
                    "list a process's children");
    KeeperOutcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return fail(err, ERROR_FILE, "cannot run %s: %s", request->words[0], strerror(errno));
    keeper->outcome = outcome;
    outcome->status = SIGKILL; /* unless the command ends by itself */

    sigset_t all, before;
    sigfillset(&all);
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, no child would leave a status */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), process = fork();
    if (process == 0) {
        keep(request, parent, outcome);
        _exit(EXIT_SUCCESS);
    }
    int problem = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (process < 0)
        return fail(err, ERROR_FILE, "cannot run %s: %s", request->words[0], strerror(problem));
    keeper->process = process;
    return true;
}

bool keeper_has_ended(Keeper *keeper)
{
    if (keeper->process && waitpid(keeper->process, NULL, WNOHANG) == keeper->process)
        keeper->process = 0;
    return !keeper->process;
}

void keeper_close(Keeper *keeper)
{
    if (keeper->process) {
        kill(keeper->process, SIGTERM);
        while (waitpid(keeper->process, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (keeper->outcome)
        munmap(keeper->outcome, sizeof *keeper->outcome);
    *keeper = (Keeper){0};
}
