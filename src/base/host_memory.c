#include "base/host_memory.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SMALL_BYTES = 32 << 20, KIB = 1024 };

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* The number after `label` at the start of a line, times `unit`; 0 if there is none. */
static uint64_t read_figure(const char *path, const char *label, uint64_t unit)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    uint64_t figure = 0;
    char line[256];
    while (!figure && fgets(line, sizeof line, file))
        if (text_starts_with(line, label))
            figure = strtoull(line + strlen(label), NULL, 10) * unit;
    fclose(file);
    return figure;
}

static uint64_t read_limit(const char *path, const char *label, uint64_t unit)
{
    uint64_t limit = read_figure(path, label, unit);
    return limit ? limit : UINT64_MAX;
}

static uint64_t resident_limit(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t group = least(read_limit("/sys/fs/cgroup/memory.max", "", 1),
                           read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1));
    return least(machine, group);
}

uint64_t host_memory_limit(void)
{
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY}, data = addresses, resident = data;
    getrlimit(RLIMIT_AS, &addresses);
    getrlimit(RLIMIT_DATA, &data);
    getrlimit(RLIMIT_RSS, &resident);
    return least(least(resident_limit(), resident.rlim_cur),
                 least(addresses.rlim_cur, data.rlim_cur));
}

static uint64_t available_bytes(void)
{
    uint64_t limit = host_memory_limit(), used = read_figure("/proc/self/status", "RssAnon:", KIB);
    uint64_t available = read_limit("/proc/meminfo", "MemAvailable:", KIB);
    if (available != UINT64_MAX)
        available += read_figure("/proc/meminfo", "SwapFree:", KIB);
    return least(available, limit - least(limit, used));
}

bool host_memory_has(uint64_t bytes)
{
    return bytes < SMALL_BYTES || bytes <= available_bytes();
}

void *host_memory_resize(void *memory, size_t bytes, Error *err)
{
    void *resized = host_memory_has(bytes) ? realloc(memory, bytes ? bytes : 1) : NULL;
    if (!resized)
        error_fill(err, ERROR_OUT_OF_MEMORY, 0, "out of host memory: %s is needed",
                   text_bytes(bytes).chars);
    return resized;
}
