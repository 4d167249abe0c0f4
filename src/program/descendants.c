#include "program/descendants.h"

#include "base/memory.h"
#include "base/text.h"
#include "compile/files.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A walk has to end even while processes multiply. */
enum { MOST_LISTED = 4096, KIB = 1024 };

typedef VEC(pid_t) Processes;

/* Each thread has its own list of children. */
static void add_children(Processes *found, pid_t parent)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task", parent);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (const struct dirent *thread; (thread = readdir(threads));) {
        Text list = {0};
        snprintf(path, sizeof path, "/proc/%d/task/%s/children", parent, thread->d_name);
        if (thread->d_name[0] != '.' && files_read(path, &list) && list.length) {
            char *next = list.chars;
            for (long child; (child = strtol(next, &next, 10)) > 0;)
                VEC_PUSH(found, (pid_t)child);
        }
        text_free(&list);
    }
    closedir(threads);
}

bool descendants_can_be_listed(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", getpid(), getpid());
    return access(path, R_OK) == 0;
}

static Processes list_descendants(void)
{
    Processes found = {0};
    add_children(&found, getpid());
    for (size_t i = 0; i < found.count && found.count < MOST_LISTED; i++)
        add_children(&found, found.items[i]);
    return found;
}

static uint64_t bytes_after(const Text *status, const char *label)
{
    const char *line = strstr(text_string(status), label);
    return line ? strtoull(line + strlen(label), NULL, 10) * KIB : 0;
}

static void add_usage(DescendantsUsage *usage, pid_t process)
{
    char path[PATH_MAX];
    Text status = {0};
    snprintf(path, sizeof path, "/proc/%d/status", process);
    files_read(path, &status);
    uint64_t shared = bytes_after(&status, "\nRssShmem:");
    usage->private_bytes += bytes_after(&status, "\nVmRSS:") + bytes_after(&status, "\nVmSwap:") -
                            bytes_after(&status, "\nRssFile:") - shared;
    if (shared > usage->shared_bytes)
        usage->shared_bytes = shared;
    text_free(&status);

    struct stat output;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", process, STDOUT_FILENO);
    if (stat(path, &output) == 0 && (uint64_t)output.st_size > usage->longest_output)
        usage->longest_output = (uint64_t)output.st_size;
}

DescendantsUsage descendants_usage(void)
{
    Processes all = list_descendants();
    DescendantsUsage usage = {.processes = all.count};
    VEC_FOR_EACH (process, &all)
        add_usage(&usage, *process);
    free(all.items);
    return usage;
}

void descendants_kill(void)
{
    for (;;) {
        Processes all = list_descendants();
        size_t killed = 0;
        VEC_FOR_EACH (process, &all)
            killed += kill(*process, SIGKILL) == 0;
        free(all.items);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        if (!killed) /* any that are left belong to another user */
            return;
        poll(NULL, 0, 1);
    }
}
